package flows_test

import (
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
)

const (
	wantedPause = "registry.test/pause:3.6"
	localPause  = "mirror.test/library/pause:3.9"
	noSandbox   = `"Failed to create sandbox for pod" err="failed to get sandbox image \"` + wantedPause + `\": failed to pull image \"` + wantedPause + `\": i/o timeout"`
	noCNIImage  = `"Error syncing pod" err="failed to \"StartContainer\" with ImagePullBackOff: \"Back-off pulling image \\\"calico/node:v3.26.1\\\"\""`
)

func pauseMissing(ago time.Duration) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.Replace(nodetest.ContainerdConfig, "version = 2\n", "version = 2\n\n[plugins.\"io.containerd.grpc.v1.cri\"]\n  sandbox_image = \""+wantedPause+"\"\n")
		n.Journal(nodetest.KubeletUnit, ago, noSandbox)
	}
}

func hasImage(name string) func(*nodetest.Node) { return func(n *nodetest.Node) { n.AddImage(name) } }

func dockerLacksPause(n *nodetest.Node) {
	n.Docker.Log("kubelet", time.Second, `"CreatePodSandbox for pod failed" err="failed pulling image \"rancher/mirrored-pause:3.6\": x509: unknown authority"`)
}

func placeholderUnpulled(n *nodetest.Node) {
	n.Docker.Log("kubelet", time.Second, strings.Replace(noCNIImage, "calico/node:v3.26.1", wantedPause, 1))
}

func k3sLacksPause(n *nodetest.Node) { n.Journal("k3s-agent.service", time.Second, noSandbox) }

func imageScenarios(all map[flows.CauseID]coverage) {
	const fires = "fault; confirmed image-pull-failed"
	unpulled := with(nodetest.KubeadmWorker, pauseMissing(time.Second))
	cniUnpulled := with(nodetest.KubeadmWorker, func(n *nodetest.Node) { n.Journal(nodetest.KubeletUnit, time.Second, noCNIImage) })
	all[flows.ImagePullFailed] = coverage{fires: []scenario{
		{"containerd's pause image", unpulled, "", fires},
		{"on a containerd that has only CRI v1alpha2", onWorker(onlyAlpha, kubeletIs("v1.22.17", "--container-runtime=remote "+criEndpoint), pauseMissing(time.Second)), "", fires},
		{"Docker's pause image", with(nodetest.RKE1Worker, dockerLacksPause), "", fires},
		{"its name comes late in a long line", with(nodetest.KubeadmWorker, func(n *nodetest.Node) {
			n.Journal(nodetest.KubeletUnit, time.Second, `"CreatePodSandbox" for `+strings.Repeat("a-long-name-", 60)+noSandbox)
		}), "", fires},
		{"k3s's pause image", with(nodetest.K3sAgent, k3sLacksPause), "", fires},
	}, nearMisses: []scenario{
		{"it has arrived since", with(unpulled, hasImage(wantedPause)), "", "healthy"},
		{"it is there by its long name", with(cniUnpulled, hasImage("docker.io/calico/node:v3.26.1")), "", "healthy"},
		{"the node works without it", cniUnpulled, "", "healthy; warning image-pull-failed"},
		{"a placeholder pod's own pause image", with(nodetest.RKE1Worker, placeholderUnpulled), "", "healthy; warning image-pull-failed"},
		{"hours ago", with(nodetest.KubeadmWorker, pauseMissing(3*time.Hour)), "", "healthy"},
	}}
}

func TestALocalPauseImageIsUsed(t *testing.T) {
	t.Parallel()
	n := changed(nodetest.KubeadmWorker, pauseMissing(time.Second), hasImage(localPause))(t)
	fixesFile(t, n, flows.ImagePullFailed, "use-local-pause", nodetest.ContainerdConfig, `sandbox_image = "`+localPause+`"`)

	const config, generated = "/etc/rancher/k3s/config.yaml", "/var/lib/rancher/k3s/agent/etc/containerd/config.toml"
	n = changed(nodetest.K3sAgent, k3sLacksPause, hasImage(localPause))(t)
	n.OnStart("k3s-agent.service", func() {
		if n.Read(config) != "" {
			n.Append(generated, "[plugins.\"io.containerd.grpc.v1.cri\"]\n  sandbox_image = \""+localPause+"\"")
		}
	})
	fixesFile(t, n, flows.ImagePullFailed, "use-local-pause", config, localPause)
}

func TestOnlyAnArchiveThatHoldsTheImageIsImported(t *testing.T) {
	t.Parallel()
	for program, c := range map[string]struct {
		build       builder
		image, want string
	}{
		"ctr": {with(nodetest.KubeadmWorker, pauseMissing(time.Second)), wantedPause,
			"ctr --address /run/containerd/containerd.sock --namespace k8s.io images import /opt/offline/b.tar"},
		"docker": {with(nodetest.RKE1Worker, dockerLacksPause), "docker.io/rancher/mirrored-pause:3.6",
			"docker --host unix:///var/run/docker.sock load --input /opt/offline/b.tar"},
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			n := c.build(t)
			n.Importer(program)
			n.Write("/root/a.tar", nodetest.ImageArchive("registry.test/other:1"))
			if options := finding(t, n.Diagnose(flows.NotSure, ""), flows.ImagePullFailed).Options; len(options) != 1 || options[0].Remedy != "add-mirror" {
				t.Errorf("it offers %+v", options)
			}
			n.Write("/opt/offline/b.tar", nodetest.ImageArchive(c.image))
			n.Repairs(nil).Fix(flows.ImagePullFailed, "", "import-image")
			if orders := n.Orders(); len(orders) != 1 || orders[0] != c.want {
				t.Errorf("it ran %q", orders)
			}
		})
	}
}
