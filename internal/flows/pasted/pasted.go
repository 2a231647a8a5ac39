package pasted

import (
	"regexp"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/msg"
)

// This check passes once the text is read.
// What that points to is weighed against the live checks when the walk concludes.
var _ = Subject.AddCheck(diagnosis.Check{
	ID:                ids.PastedErrorCheck,
	Run:               readPastedError,
	Schedule:          diagnosis.InEveryWalk,
	WithoutKubernetes: true,
	WithoutKubelet:    true,
})

// webhookDenial is the error of a webhook that works.
var webhookDenial = regexp.MustCompile(`admission webhook \\?"([^"\\\s]+)\\?" denied the request`)

func readPastedError(env diagnosis.Env) (diagnosis.Result, error) {
	text := env.Answers[ids.AnswerError]
	if text == "" {
		return diagnosis.Skip(), nil
	}
	logged, err := env.Catalog.Read(text)
	if err != nil {
		return diagnosis.Result{}, err
	}
	var findings []diagnosis.Finding
	for _, a := range logged {
		f := a.Reported(env)
		f.Evidence = []diagnosis.Evidence{{Text: msg.New("evidence.pasted"), Quote: a.Matches[0].Text, OnlyQuote: true}}
		findings = append(findings, f)
	}
	if findings != nil {
		return diagnosis.PassWithReported(findings), nil
	}
	if denied := webhookDenial.FindStringSubmatch(text); denied != nil {
		return diagnosis.Pass(msg.New("detail.paste-denied", "name", denied[1])), nil
	}
	return diagnosis.CannotCheck(msg.New("detail.paste-unknown")), nil
}
