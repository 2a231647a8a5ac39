package probes

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sourcegraph/conc"
	coordinationv1 "k8s.io/api/coordination/v1"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/kube"
	"k8s-wizard/internal/node"
)

func init() { register(facts.NodeObject, (*Run).nodeObject) }

func (run *Run) nodeObject(ctx context.Context, query facts.NodeQuery) (facts.Registration, error) {
	api, err := run.api(ctx, query.Credentials)
	if err != nil {
		return facts.Registration{}, err
	}
	asked := time.Now()
	var lease coordinationv1.Lease
	var leaseErr error
	var reading conc.WaitGroup
	reading.Go(func() {
		lease, leaseErr = node.Fetch[coordinationv1.Lease](ctx,
			api, "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/"+query.Name, nil)
	})
	object, err := node.Fetch[kube.Node](ctx, api, "/api/v1/nodes/"+query.Name, nil)
	reading.Wait()
	if node.IsNotFound(err) {
		return facts.Registration{}, nil
	} else if err != nil {
		return facts.Registration{}, err
	}
	registration := facts.Registration{Found: true}
	boot, _ := run.Host.ReadFile("/proc/sys/kernel/random/boot_id") // unread, it leaves the addresses to decide
	if object.Status.NodeInfo.BootID != strings.TrimSpace(string(boot)) {
		registration.Namesake = addressesOf(object)
	} else if len(boot) > 0 {
		registration.Version = object.Status.NodeInfo.KubeletVersion
	}
	for _, condition := range object.Status.Conditions {
		if condition.Type != kube.NodeReady {
			continue
		}
		if registration.Ready = condition.Status == kube.ConditionTrue; !registration.Ready {
			registration.NotReady, registration.NotReadyFor = condition.Message, heldFor(condition)
		}
	}
	if leaseErr != nil && !node.IsNotFound(leaseErr) {
		return facts.Registration{}, leaseErr
	}
	// The kubelet stamps its lease with this machine's clock, so skew does not matter.
	// It may have renewed it while a slow answer was on its way, so that time does not count.
	if renewed := lease.Spec.RenewTime; renewed != nil {
		registration.Heartbeat = new(asAge(asked.Sub(renewed.Time)))
	}
	return registration, nil
}

// heldFor is zero for a condition that does not say since when it holds.
func heldFor(condition kube.Condition) time.Duration {
	if condition.LastTransitionTime.IsZero() {
		return 0
	}
	return ago(condition.LastTransitionTime.Time)
}

// ownRegistration asks about the Node that a kubeconfig's certificate names, if it names one.
func (run *Run) ownRegistration(kubeconfig string) (facts.Registration, error) {
	name, issued := strings.CutPrefix(run.Host.ClientName(kubeconfig), "system:node:")
	if !issued {
		return facts.Registration{}, nil
	}
	return facts.NodeObject.Ask(run,
		facts.NodeQuery{Credentials: facts.Credentials{Kubeconfig: kubeconfig}, Name: name})
}

// reportedVersion is what the running kubelet told the cluster, provided that its file is still
// the one on disk. Starting a second kubelet to ask it costs a third of a healthy node's diagnosis.
func (run *Run) reportedVersion(ctx context.Context, unit node.Unit, binary, kubeconfig string) string {
	// A kubelet posts its status as it starts, so one that has run this long and holds its lease has done so.
	const settled, lease = 2 * time.Minute, 40 * time.Second
	if run.age(unit.SinceBoot) < settled || !run.Host.SameFile(fmt.Sprintf("/proc/%d/exe", unit.PID), binary) {
		return ""
	}
	answer := make(chan facts.Registration, 1)
	go func() {
		registration, _ := run.ownRegistration(kubeconfig)
		answer <- registration
	}()
	ctx, cancel := run.part(ctx, 0.1)
	defer cancel()
	select {
	case registration := <-answer:
		if registration.Ready && valueOr(registration.Heartbeat, lease) < lease {
			return string(versionPattern.Find([]byte(registration.Version)))
		}
	case <-ctx.Done():
	}
	return ""
}

func addressesOf(object kube.Node) []string {
	var addresses []string
	for _, address := range object.Status.Addresses {
		if address.Type == kube.NodeInternalIP || address.Type == kube.NodeExternalIP {
			addresses = append(addresses, address.Address)
		}
	}
	return addresses
}
