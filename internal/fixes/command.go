package fixes

import (
	"context"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// canRun lets no plan begin that would stop at a program which is not installed.
func (e *Engine) canRun(command plan.Run) error {
	if err := command.Check(); err != nil {
		return msg.Fail("refuse.forbidden").With(err.Error())
	}
	return e.installed(command.Args[0])
}

func (e *Engine) installed(program string) error {
	if _, found := e.Machine.FindCommand(program); !found {
		return &facts.Problem{Reason: facts.Missing, Subject: program}
	}
	return nil
}

func (r *run) command(ctx context.Context, i int, command plan.Run) error {
	entry := &r.record.Steps[i]
	if command.Done != nil {
		// What was so already is not this fix's doing, nor its undo's to take away.
		done, err := r.Machine.Shows(ctx, *command.Done)
		if entry.NoEffect = done; done || err != nil {
			return err
		}
	}
	for _, path := range command.Keep {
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
	output, err := r.Machine.Run(ctx, command.Args[0], command.Args[1:]...)
	if err == nil && command.Evidence {
		err = r.saveEvidence(i, output)
	}
	return err
}
