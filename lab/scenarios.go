package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s-wizard/lab/internal/scenario"
)

const scenarioTimeout = 30 * time.Minute

func (l *lab) runScenarios(ctx context.Context) error {
	passes, err := l.openResults()
	if err != nil {
		return err
	}
	var (
		times  []time.Duration
		failed []string
		left   int
	)
	began := time.Now()
	for _, s := range l.scenarios {
		took, passed := passes.lookup(s.Name)
		switch {
		case l.withoutFix && len(s.Fixes) == 0:
			continue
		case passed && !l.fresh:
			fmt.Printf("PASS %s (%s, in an earlier run of this binary)\n", s.Name, took)
		case l.batch > 0 && time.Since(began) > l.batch:
			left++
			continue
		default:
			if took, passed, err = l.runScenario(ctx, s, passes); err != nil {
				return err
			}
		}
		if passed {
			times = append(times, took)
		} else {
			failed = append(failed, s.Name)
		}
	}
	fmt.Println(summary(times, len(failed)))
	if len(failed) > 0 {
		err = errors.New("failed: " + strings.Join(failed, " "))
	}
	if left > 0 {
		err = errors.Join(err, fmt.Errorf("the batch is over, with %d scenarios left; the same command resumes", left))
	}
	return err
}

// runScenario returns an error only when the run as a whole cannot go on.
func (l *lab) runScenario(ctx context.Context, s scenario.Scenario, passes results) (took time.Duration, passed bool, err error) {
	if err := l.baseline.Check(); err != nil {
		return 0, false, fmt.Errorf("stopped before %s: %w", s.Name, err)
	}
	if err := errors.Join(l.build(ctx, s), passes.forget(s.Name)); err != nil {
		return 0, false, err
	}
	evidence := filepath.Join(l.cache.Dir, "failures", s.Name)
	if err := errors.Join(os.RemoveAll(evidence), os.MkdirAll(evidence, 0o700)); err != nil {
		return 0, false, err
	}
	var steps bytes.Buffer
	out := io.MultiWriter(os.Stdout, &steps)
	fmt.Fprintf(out, "=== %s on %s: %s\n", s.Name, s.Node.Name, s.Summary)
	start := time.Now()
	failure := l.onBench(ctx, s, out, func(bench scenario.Bench) error {
		err := l.play(ctx, s, bench)
		if err != nil && ctx.Err() == nil {
			return errors.Join(err, s.KeepEvidence(ctx, bench, evidence))
		}
		return err
	})
	took = time.Since(start).Round(time.Second)
	switch {
	case ctx.Err() != nil:
		return took, false, errors.Join(errors.New("interrupted; the same command resumes"), os.RemoveAll(evidence))
	case failure != nil:
		fmt.Fprintf(out, "\n%v\nFAIL %s (%s); its logs and bundle are in %s\n", failure, s.Name, took, evidence)
		return took, false, os.WriteFile(filepath.Join(evidence, "steps.txt"), steps.Bytes(), 0o600)
	default:
		fmt.Printf("PASS %s (%s)\n", s.Name, took)
		return took, true, errors.Join(os.RemoveAll(evidence), passes.remember(s.Name, took))
	}
}

func (l *lab) play(ctx context.Context, s scenario.Scenario, bench scenario.Bench) error {
	ctx, cancel := context.WithTimeout(ctx, scenarioTimeout)
	defer cancel()
	if err := s.Stage(ctx, bench); err != nil {
		return err
	}
	err := s.Exercise(ctx, bench)
	switch {
	case !l.withoutFix:
		return err
	case errors.Is(err, scenario.ErrStillBroken):
		return nil
	default:
		return errors.Join(errors.New("without its fix, the operator's job should have gone on failing"), err)
	}
}
