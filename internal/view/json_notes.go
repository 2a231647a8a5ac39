package view

import "k8s-wizard/internal/diagnosis"

type noteJSON struct {
	Kind    diagnosis.NoteKind `json:"kind"`
	Text    string             `json:"text"`
	Source  string             `json:"source,omitempty"`
	Detail  string             `json:"detail,omitempty"`
	Command []string           `json:"command,omitempty"`
}

func (v View) noteJSON(n diagnosis.Note) noteJSON {
	return noteJSON{Kind: n.Kind, Text: v.Say(n.Text), Source: n.Source, Detail: n.Detail, Command: n.Command}
}
