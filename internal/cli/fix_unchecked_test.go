package cli

import (
	"net/http"
	"strings"
	"testing"

	"k8s-wizard/internal/nodetest"
)

func TestFixNeverCallsAFaultAbsentThatItCouldNotLookFor(t *testing.T) {
	overloaded := func(w http.ResponseWriter, _ *http.Request) {
		nodetest.Refuse(w, http.StatusInternalServerError, "overloaded")
	}
	for name, c := range map[string]struct {
		cause string
		stage func(*nodetest.Node)
	}{
		"its own check": {"webhook-no-endpoints", func(n *nodetest.Node) { n.API.Handle(http.MethodGet, nodetest.WebhookServicePath, overloaded) }},
		"the check before it, beside another fault": {"webhook-no-endpoints", func(n *nodetest.Node) {
			n.API.Handle(http.MethodGet, strings.TrimSuffix(nodetest.WebhookConfiguration, "/gate"), overloaded)
			n.Stop(nodetest.ContainerdUnit)
		}},
		"a part of its check, beside a part that fails": {"kernel-defaults-protected", func(n *nodetest.Node) {
			n.Append(nodetest.KubeletConfig, "protectKernelDefaults: true")
			n.Remove("/proc/sys/vm/overcommit_memory")
			n.Mkdir("/proc/sys/vm/overcommit_memory")
			n.SwapOn("/swap.img", "file", 0)
			n.Stop(nodetest.KubeletUnit)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			n := nodetest.KubeadmControlPlane(t)
			n.AddWebhook().Scale(0)
			c.stage(n)
			if r := run(t, n, "fix", c.cause, "--yes").exits(exitNoVerdict, "Could not check for "+c.cause); strings.Contains(r.stdout, "not found") {
				t.Errorf("%s", r)
			}
			if state := run(t, n, "fix", c.cause, "--yes", "--format", "json").exits(exitNoVerdict).json().State; state != "could-not-check" {
				t.Errorf("the state is %q", state)
			}
		})
	}
}

func TestFixNamesALastResortAndDoesNotTakeIt(t *testing.T) {
	n := nodetest.KubeadmControlPlane(t)
	n.AddWebhook().Wait("ImagePullBackOff")
	run(t, n, "fix", "webhook-no-endpoints", "--yes").exits(exitFault, "--remedy relax-policy", "Nothing was changed")
}
