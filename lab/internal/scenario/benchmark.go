package scenario

import (
	"fmt"
	"time"

	"k8s-wizard/lab/internal/image"
)

const (
	// One run of kubectl takes from half to twice its mean, so ten rounds leave the ratio to chance.
	benchmarkRounds = 30
	mostTimes       = 3.0
	mostMegabytes   = 100.0
)

var benchmark = Scenario{
	Name:    "benchmark",
	Summary: "a diagnosis of every flow against one kubectl get pods -A",
	Node:    image.Kubeadm,
	tags:    []Tag{Slow},
	stage: func(r *run) {
		awaitHealth(r)
		// For its first two minutes a kubelet may be in a crash loop, and the wizard looks harder.
		r.await("the kubelet has been up for over two minutes", "kubelet_settled")
		// So it does at a journal that has been busy in the last ten minutes.
		r.do("clear the journal of the boot", "journalctl --rotate; sleep 2; journalctl --vacuum-time=1s")
	},
	exercise: func(r *run) {
		var wizard, kubectl costs
		r.attempt("run", fmt.Sprintf("both in turn, once to warm up and then %d times", benchmarkRounds), func() error {
			for range 1 + benchmarkRounds {
				if err := kubectl.measure(r, "kubectl get pods -A"); err != nil {
					return err
				}
				if err := wizard.measure(r, r.command("diagnose")); err != nil {
					return err
				}
			}
			return nil
		})
		if r.err != nil {
			return
		}
		ratio := wizard.mean().Seconds() / kubectl.mean().Seconds()
		r.independently(
			func(r *run) {
				r.expect(fmt.Sprintf("the wizard takes %.2f times as long (means %s and %s), at most %.0f",
					ratio, wizard.mean(), kubectl.mean(), mostTimes), ratio <= mostTimes)
			},
			func(r *run) {
				r.expect(fmt.Sprintf("its peak RSS is %.0f MB (kubectl's %.0f), under %.0f",
					wizard.megabytes, kubectl.megabytes, mostMegabytes), wizard.megabytes < mostMegabytes)
			},
		)
	},
}

var webhookBenchmark = Scenario{
	Name:    "webhook-benchmark",
	Summary: "the webhook flow over 50 webhooks, without and with 5,000 other pods in their namespace",
	Node:    image.Kubeadm134,
	stage: func(r *run) {
		r.do("add 48 webhooks, each with a Service of its own", "add_service hook-{1..48}; add_webhooks many configmaps hook-{1..48}")
		r.await("they all answer", "kubectl create configmap probe --dry-run=server")
	},
	exercise: func(r *run) {
		const rounds, mostTimes = 3, 2.0
		timed := func() (c costs) {
			r.attempt("run", fmt.Sprintf("the flow, once to warm up and then %d times", rounds), func() (err error) {
				for i := 0; i <= rounds && err == nil; i++ {
					err = c.measure(r, r.command("diagnose", "--symptom", "webhook"))
				}
				return err
			})
			return c
		}
		without := timed()
		r.do("create 5,000 pods", "add_idle_pods 5000")
		with := timed()
		if r.err == nil {
			ratio := with.mean().Seconds() / without.mean().Seconds()
			r.expect(fmt.Sprintf("it takes %.2f times as long with them (means %s and %s), at most %.0f", ratio, with.mean(), without.mean(), mostTimes), ratio <= mostTimes)
		}
	},
}

// costs are the wall times of a command's runs and the most memory that any of them took.
type costs struct {
	times     []time.Duration
	megabytes float64
}

func (c *costs) measure(r *run, command string) error {
	output, err := r.shell("./measure " + command)
	if err != nil {
		return err
	}
	var milliseconds, kibibytes int
	if _, err := fmt.Sscan(output, &milliseconds, &kibibytes); err != nil {
		return fmt.Errorf("read %q: %w", output, err)
	}
	c.times = append(c.times, time.Duration(milliseconds)*time.Millisecond)
	c.megabytes = max(c.megabytes, float64(kibibytes)*1024/1e6)
	return nil
}

// mean leaves out the first run, which filled the caches. The control plane works in
// bursts, which most short runs miss and no long one does, so medians would not compare.
func (c *costs) mean() time.Duration {
	var sum time.Duration
	for _, took := range c.times[1:] {
		sum += took
	}
	return (sum / time.Duration(len(c.times)-1)).Round(time.Millisecond)
}
