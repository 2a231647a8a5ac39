package fixes

import (
	"k8s-wizard/internal/plan"
)

func (e *Engine) canTruncate(t plan.Truncate) error {
	log, err := e.Machine.OpenLog(t)
	if err != nil {
		return err
	}
	return log.Close()
}

func (r *run) truncate(i int, t plan.Truncate) error {
	log, err := r.Machine.OpenLog(t)
	if err != nil {
		return err
	}
	defer log.Close()
	tail, err := log.Tail()
	if err != nil {
		return err
	}
	if err := r.saveEvidence(i, tail); err != nil {
		return err
	}
	if err := r.begin(i); err != nil {
		return err
	}
	return log.Empty()
}
