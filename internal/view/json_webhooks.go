package view

import (
	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
)

type stationJSON struct {
	ID     string           `json:"id"`
	Status diagnosis.Status `json:"status"`
	Title  string           `json:"title"`
	Detail string           `json:"detail,omitempty"`
}

type webhookJSON struct {
	Name          string           `json:"name"`
	Kind          string           `json:"kind"`
	Configuration string           `json:"configuration"`
	Target        string           `json:"target"`
	Status        diagnosis.Status `json:"status"`
	FailsOpen     bool             `json:"fails_open"`
	Matches       []string         `json:"matches"`
	Path          []stationJSON    `json:"path"`
}

func (v View) stationJSON(s diagnosis.Station) stationJSON {
	return stationJSON{ID: s.ID, Status: s.Status, Title: v.Say(s.Title()), Detail: v.Say(s.Detail)}
}

func (v View) webhooksJSON(callees []diagnosis.Callee) []webhookJSON {
	all := []webhookJSON{}
	for _, c := range callees {
		all = append(all, convert(c.Webhooks, func(h facts.Webhook) webhookJSON {
			return webhookJSON{
				Name: h.Name, Kind: webhookKind(h), Configuration: h.Configuration, Target: c.Target, Status: c.Status,
				FailsOpen: h.FailsOpen, Matches: append([]string{}, h.Matches...), Path: convert(c.Path, v.stationJSON),
			}
		})...)
	}
	return all
}

func webhookKind(h facts.Webhook) string {
	switch {
	case h.Conversion:
		return "conversion"
	case h.Aggregated:
		return "aggregated-api"
	case h.Mutating:
		return "mutating"
	}
	return "validating"
}
