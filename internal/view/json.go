package view

import (
	"strings"

	"k8s-wizard/internal/msg"
)

// Schema is the version of the JSON that commands print. The types in the json files are that
// public format; the types they are filled from may change freely.
const Schema = 1

// errorJSON has a code for programs, and a message for people.
type errorJSON struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Detail  string `json:"detail,omitempty"`
}

func (v View) errorJSON(err *msg.Error) *errorJSON {
	if err == nil {
		return nil
	}
	_, code, _ := strings.Cut(err.Message.ID, ".")
	return &errorJSON{Code: code, Message: v.Say(err.Message), Detail: err.Detail}
}

// convert maps a list; an empty one is [] in JSON, never null.
func convert[From, To any](items []From, one func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = one(item)
	}
	return converted
}
