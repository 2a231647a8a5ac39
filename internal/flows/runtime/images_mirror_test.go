package runtime_test

import (
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/plan"
)

const mirror = "https://mirror.test:5000"

func registryTable(lines string) flowtest.Builder {
	return flowtest.Changed(nodetest.KubeadmWorker, pauseMissing(time.Second), func(n *nodetest.Node) {
		n.Append(nodetest.ContainerdConfig, `[plugins."io.containerd.grpc.v1.cri".registry]`+"\n"+lines)
	})
}

func TestAMirrorGoesWhereTheRuntimeReadsIt(t *testing.T) {
	t.Parallel()
	const hostEntry, registries = `[host."` + mirror + `"]`, "/etc/rancher/k3s/registries.yaml"
	for name, c := range map[string]struct {
		build flowtest.Builder
		// files maps each file that changes to a text it then holds.
		files map[string]string
		order string
	}{
		"containerd with no config_path": {registryTable(
			"  config_path = \"\"\n[plugins.\"io.containerd.grpc.v1.cri\".registry.mirrors]"), map[string]string{
			"/etc/containerd/certs.d/registry.test/hosts.toml": hostEntry,
			nodetest.ContainerdConfig:                          `config_path = "/etc/containerd/certs.d"`,
		}, "systemctl --no-block restart containerd.service"},
		"containerd with one": {
			registryTable(`  config_path = "/etc/hosts.d:/etc/docker/certs.d"`),
			map[string]string{"/etc/hosts.d/registry.test/hosts.toml": hostEntry}, "",
		},
		"containerd with mirrors in its own file": {registryTable("[plugins.\"io.containerd.grpc.v1.cri\".registry.mirrors.\"registry.test\"]\n  endpoint = [\"https://old.test\"]"),
			map[string]string{nodetest.ContainerdConfig: `["https://old.test", "` + mirror + `"]`},
			"systemctl --no-block restart containerd.service"},
		"containerd with TLS settings there": {registryTable(
			"[plugins.\"io.containerd.grpc.v1.cri\".registry.configs.\"harbor.test\".tls]\n  ca_file = \"/ca.crt\""),
			map[string]string{nodetest.ContainerdConfig: `endpoint = ["` + mirror + `"]`},
			"systemctl --no-block restart containerd.service"},
		"Docker": {
			flowtest.With(nodetest.RKE1Worker, dockerLacksPause),
			map[string]string{nodetest.DaemonJSON: `"registry-mirrors": ["` + mirror + `"]`},
			"systemctl reload docker.service",
		},
		"k3s": {
			flowtest.With(nodetest.K3sAgent, k3sLacksPause), map[string]string{registries: mirror},
			"systemctl --no-block restart k3s-agent.service",
		},
		"k3s under Rancher": {flowtest.Changed(nodetest.K3sAgent, k3sLacksPause,
			flowtest.Writes(registries, `{"configs":{},"mirrors":null}`)),
			map[string]string{registries: `{"registry.test": {"endpoint": ["` + mirror + `"]}}`},
			"systemctl --no-block restart k3s-agent.service"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, before := c.build(t), make(map[string]string)
			for file := range c.files {
				before[file] = n.Read(file)
			}
			n.PullsOnce(func() bool {
				for file, text := range c.files {
					if !strings.Contains(n.Read(file), text) {
						return false
					}
				}
				return true
			}, flowtest.WantedPause, "rancher/mirrored-pause:3.6")
			repairs := n.Repairs(map[string]string{ids.AnswerMirror: mirror + "/"})
			repairs.Fix(ids.ImagePullFailed, "", "add-mirror")
			if last := append([]string{""}, n.Orders()...); last[len(last)-1] != c.order {
				t.Errorf("it ran %q, want last %q", n.Orders(), c.order)
			}
			repairs.Undo()
			for file, text := range before {
				if now := n.Read(file); now != text {
					t.Errorf("after the undo %s holds %q, want %q", file, now, text)
				}
			}
		})
	}
}

func TestAMirrorThatWouldBreakTheRuntimeIsRefused(t *testing.T) {
	t.Parallel()
	n := flowtest.Changed(registryTable(`  config_path = "/etc/hosts.d"`),
		flowtest.Writes("/etc/hosts.d/registry.test/hosts.toml", `[host."`+mirror+`"]`))(t)
	for answer, want := range map[string]string{
		"": ids.AnswerMirror, mirror: "refuse.mirror-listed", "http://[fd00::5]:5000": "",
		"mirror.test": "refuse.not-a-mirror", mirror + "/v2/hub": "refuse.not-a-mirror",
		"https://ops:hush@mirror.test": "refuse.not-a-mirror", `https://a"]`: "refuse.not-a-mirror",
	} {
		got := flowtest.Obstacle(t, n, map[string]string{ids.AnswerMirror: answer}, ids.ImagePullFailed, "add-mirror")
		if got != want {
			t.Errorf("%q: got %q, want %q", answer, got, want)
		}
	}
	n = flowtest.Changed(nodetest.RKE1Worker, dockerLacksPause, func(n *nodetest.Node) {
		n.DropIn("docker.service", "mirror.conf",
			"ExecStart=\nExecStart=/usr/bin/dockerd --registry-mirror=https://old.test")
	})(t)
	flowtest.WantNoFix(t, n, ids.ImagePullFailed)
}

func TestAMirrorKeepsTheRegistrysCertificatesInUse(t *testing.T) {
	t.Parallel()
	const own, second, shared = "/etc/hosts.d/registry.test/", "/etc/docker/certs.d/registry.test/", "/etc/hosts.d/_default/"
	const entry = `[host."` + mirror + `"]` + "\n" + `  capabilities = ["pull", "resolve"]` + "\n"
	for name, c := range map[string]struct {
		files []string
		// want is the file that is edited, and all that it then holds; or else the refusal.
		want string
	}{
		"a CA and a client's pair": {[]string{own + "ca.crt", own + "me.cert", own + "me.key", own + "notes.txt"},
			own + `hosts.toml ca = ["` + own + `ca.crt"]` + "\n" + `client = [["` +
				own + `me.cert", "` + own + `me.key"]]` + "\n" + entry},
		"a CA that a hosts.toml already hides": {
			[]string{own + "ca.crt", own + "hosts.toml"}, own + "hosts.toml # mine\n" + entry,
		},
		"a CA in the second part of the path": {
			[]string{second + "ca.crt"}, second + `hosts.toml ca = ["` + second + `ca.crt"]` + "\n" + entry,
		},
		"a CA for every registry": {
			[]string{shared + "ca.crt", second + "ca.crt"},
			own + `hosts.toml ca = ["` + shared + `ca.crt"]` + "\n" + entry,
		},
		"another registry's CA": {
			[]string{"/etc/hosts.d/other.test/ca.crt"}, own + "hosts.toml " + entry,
		},
		"a hosts.toml that every registry uses": {[]string{shared + "hosts.toml"}, "refuse.default-hosts"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := registryTable(`  config_path = "/etc/hosts.d:/etc/docker/certs.d"`)(t)
			for _, file := range c.files {
				n.Write(file, "# mine\n")
			}
			p, err := n.Session(map[string]string{ids.AnswerMirror: mirror}).
				Plan(t.Context(), diagnosis.Finding{Cause: ids.ImagePullFailed}, "add-mirror")
			got := flowtest.Refusal(err)
			if err == nil {
				after, _ := plan.As[*plan.Edit](p.Steps[0]).After()
				got = plan.As[*plan.Edit](p.Steps[0]).File.Path + " " + after
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
