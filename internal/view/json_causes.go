package view

import (
	"k8s-wizard/internal/flows"
)

// CausesJSON is what causes prints.
type CausesJSON struct {
	Schema int         `json:"schema"`
	Causes []causeJSON `json:"causes"`
}

type causeJSON struct {
	ID          flows.CauseID `json:"id"`
	Title       string        `json:"title"`
	Explanation string        `json:"explanation"`
	NextStep    nextStepJSON  `json:"next_step"`
	// Live is set when diagnose can prove it on a node, and Logs when explain can read it in a log.
	Live     bool            `json:"live"`
	Logs     bool            `json:"logs"`
	Symptom  flows.Symptom   `json:"symptom"`
	Explains []flows.CauseID `json:"explains"`
	Remedies []remedyJSON    `json:"remedies"`
}

// CausesJSON is the catalogue in the public format.
func (v View) CausesJSON(causes []*flows.Cause) CausesJSON {
	return CausesJSON{Schema: Schema, Causes: convert(causes, func(c *flows.Cause) causeJSON {
		return causeJSON{
			ID: c.ID, Title: v.Say(c.ID.Title()), Explanation: v.Say(c.ID.Explanation()), Symptom: c.Symptom,
			NextStep: v.nextStepJSON(c.Advice()), Live: c.Check != "", Logs: c.ShowsInLogs(),
			Explains: append([]flows.CauseID{}, c.Explains...),
			Remedies: convert(c.Remedies, func(r flows.Remedy) remedyJSON { return remedyJSON{ID: r.ID, Title: v.Say(flows.RemedyTitle(r.ID))} }),
		}
	})}
}
