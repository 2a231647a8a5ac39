package fixes

import (
	"testing"
	"time"

	"k8s-wizard/internal/plan"
)

func TestAKubeconfigIsNeverPointedAtAPairThatDoesNotLoad(t *testing.T) {
	const kubeconfig, embedded = "/etc/kubelet.conf", "users:\n- user:\n    client-certificate-data: YQ==\n    client-key-data: Yg==\n"
	f := newFixture(t)
	f.write(kubeconfig, embedded)
	f.write("/pki/current.pem", "half written")
	engine := f.engine()
	engine.StepTimeout = 10 * time.Millisecond
	record, err := engine.Apply(t.Context(), planOf(plan.Step{Action: &plan.Rotate{Kubeconfig: kubeconfig, Pair: "/pki/current.pem"}}), quiet())
	f.must(err)
	f.wantState(record, Failed)
	f.wantRefusal(record.Failure, "refuse.not-rotated")
	f.wantFile(kubeconfig, embedded)
}
