package change

import (
	"context"
	"errors"
	"io/fs"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/plan"
)

// Shows looks for a sign. A command that is missing or hangs is an error, not a no.
func (m Machine) Shows(ctx context.Context, sign plan.Sign) (bool, error) {
	var text []byte
	var err error
	switch {
	case len(sign.Args) > 0:
		if text, err = m.Run(ctx, sign.Args[0], sign.Args[1:]...); err != nil && !facts.Is(err, facts.Failed) {
			return false, err
		}
		return (err == nil && sign.In(string(text))) != sign.Not, nil
	case sign.Words == "":
		_, err = m.Stat(sign.File)
	default:
		text, err = m.ReadFile(sign.File)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, facts.ProblemOf(sign.File, err)
	}
	return (err == nil && sign.In(string(text))) != sign.Not, nil
}
