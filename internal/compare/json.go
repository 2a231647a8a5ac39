package compare

import (
	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/view"
)

// JSON is what compare prints.
type JSON struct {
	Schema int `json:"schema"`
	// Broken and Healthy are what diagnose prints of each.
	Broken      view.ReportJSON     `json:"broken"`
	Healthy     view.ReportJSON     `json:"healthy"`
	Causes      []diagnosis.CauseID `json:"causes"`
	Checks      []string            `json:"checks"`
	Differences []differenceJSON    `json:"differences"`
}

type differenceJSON struct {
	Relevance Relevance `json:"relevance"`
	Title     string    `json:"title"`
	Fact      string    `json:"fact"`
	Query     string    `json:"query"`
	Path      string    `json:"path"`
	Broken    []string  `json:"broken"`
	Healthy   []string  `json:"healthy"`
}

// JSON is the comparison in the public format, minor differences included.
func (c Comparison) JSON(v view.View) JSON {
	document := JSON{
		Schema: view.Schema, Broken: v.ReportJSON(c.Broken), Healthy: v.ReportJSON(c.Healthy),
		Causes: []diagnosis.CauseID{}, Checks: []string{}, Differences: []differenceJSON{},
	}
	for _, f := range c.Findings {
		document.Causes = append(document.Causes, f.Cause)
	}
	for _, d := range c.Checks {
		document.Checks = append(document.Checks, d.Broken.Check)
	}
	for _, d := range c.Differences {
		document.Differences = append(document.Differences,
			differenceJSON{
				d.Relevance, d.title(v), d.Kind, d.Query, d.Path,
				append([]string{}, d.Broken...), append([]string{}, d.Healthy...),
			})
	}
	return document
}
