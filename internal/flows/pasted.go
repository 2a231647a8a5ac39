package flows

import (
	"regexp"

	"k8s-wizard/internal/msg"
)

const pastedErrorCheck CheckID = "pasted-error"

// This check passes once the text is read. What that points to is weighed against the live checks when the walk concludes.
var _ = pastedSubject.AddCheck(Check{
	ID:                pastedErrorCheck,
	Run:               readPastedError,
	Schedule:          InEveryWalk,
	WithoutKubernetes: true,
	WithoutKubelet:    true,
})

// webhookDenial is the error of a webhook that works.
var webhookDenial = regexp.MustCompile(`admission webhook \\?"([^"\\\s]+)\\?" denied the request`)

func readPastedError(env Env) (Result, error) {
	text := env.Answers[AnswerError]
	if text == "" {
		return notApplicable(), nil
	}
	logged, err := env.Catalog.Read(text)
	if err != nil {
		return Result{}, err
	}
	var findings []Finding
	for _, a := range logged {
		f := a.reported(env)
		f.Evidence = []Evidence{{Text: msg.New("evidence.pasted"), Quote: a.sightings[0].Text, OnlyQuote: true}}
		findings = append(findings, f)
	}
	if findings != nil {
		return reportedResult(findings), nil
	}
	if denied := webhookDenial.FindStringSubmatch(text); denied != nil {
		return passed(msg.New("detail.paste-denied", "name", denied[1])), nil
	}
	return couldNotCheck(msg.New("detail.paste-unknown")), nil
}
