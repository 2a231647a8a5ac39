package fixes

import (
	"context"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

type runStep struct{ *plan.Run }

func (s runStep) rehearse(_ context.Context, r rehearsal) error {
	if err := s.Check(); err != nil {
		return msg.Fail("refuse.forbidden").With(err.Error())
	}
	return r.installed(s.Args[0])
}

func (s runStep) apply(ctx context.Context, r *run, i int) error {
	ctx, cancel := r.stepContext(ctx)
	defer cancel()
	entry := &r.record.Steps[i]
	if s.Done != nil {
		// What was so already is not this fix's doing, nor its undo's to take away.
		done, err := r.Machine.Shows(ctx, *s.Done)
		if entry.NoEffect = done; done || err != nil {
			return err
		}
	}
	for _, path := range s.Keep {
		files, err := r.Machine.FilesIn(path)
		if err != nil {
			return err
		}
		if err := r.keep(ctx, i, files); err != nil {
			return err
		}
	}
	if err := r.begin(i); err != nil {
		return err
	}
	output, err := r.Machine.Run(ctx, s.Args[0], s.Args[1:]...)
	if err == nil && s.Evidence {
		err = r.saveEvidence(i, output)
	}
	return err
}

func (s runStep) inEffect(ctx context.Context, e *Engine, _ Entry) (bool, error) {
	if s.Undo == nil || s.Done == nil {
		return assumeActed()
	}
	return e.Machine.Shows(ctx, *s.Done)
}

func (s runStep) repeatable() bool { return s.Undo == nil }

// installed lets no plan begin that would stop at a program which is not there.
func (e *Engine) installed(program string) error {
	if _, found := e.Machine.FindCommand(program); !found {
		return &facts.Problem{Reason: facts.Missing, Subject: program}
	}
	return nil
}
