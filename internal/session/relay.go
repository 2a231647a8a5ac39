package session

import (
	"context"

	"github.com/sourcegraph/conc"

	"k8s-wizard/internal/plan"
)

// ApplyWatched is Apply for an observer that writes to a terminal. A connection that has stalled
// blocks such a write for minutes, so the observer runs beside the fix and may miss states between.
func (s *Session) ApplyWatched(ctx context.Context, p plan.Plan, observe func(Repair)) (Repair, error) {
	latest := make(chan Repair, 1)
	var watching conc.WaitGroup
	watching.Go(func() {
		for repair := range latest {
			observe(repair)
		}
	})
	defer watching.Wait()
	defer close(latest)
	return s.Apply(ctx, p, func(repair Repair) {
		select {
		case <-latest:
		default:
		}
		latest <- repair
	})
}
