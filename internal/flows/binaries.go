package flows

import (
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const confdPath = "/usr/bin/confd"

// firstGoodRKETools is the first rke-tools whose arm64 image holds a 64-bit confd.
const firstGoodRKETools = "v0.1.91"

const binariesCheck CheckID = "binaries-fit"

var _ = runtimeSubject.AddCheck(Check{
	ID:  binariesCheck,
	Run: checkBinaries,
})

const BinaryWrongArch CauseID = "binary-wrong-arch"

var _ = runtimeSubject.AddCause(Cause{
	ID:         BinaryWrongArch,
	Symptom:    Join,
	Layer:      RuntimeLayer,
	Check:      binariesCheck,
	Explains:   []CauseID{ServerUnreachable},
	Remedies:   []Remedy{{ID: "write-proxy-config", Plan: writeProxyConfig, LeavesWarning: true}},
	Signatures: binaryWrongArchLines,
	Inspect:    []string{"uname", "-m"},
	Guide: func(env Env, _ Finding) []Instruction {
		if env.Node.Layout.APIProxy == "" {
			return []Instruction{advise(msg.New("guide.reinstall-binary", "arch", env.Node.Arch))}
		}
		upgrade := advise(msg.New("guide.upgrade-rke-tools", "version", firstGoodRKETools))
		if env.Node.Layout.WithoutRancher {
			upgrade = advise(msg.New("guide.upgrade-with-rke", "version", firstGoodRKETools), "rke", "up")
		}
		return []Instruction{upgrade, advise(msg.New("guide.no-retag"))}
	},
})

var execFormatLines = binaryWrongArchLines.Only("exec-format-error")

var binaryWrongArchLines = lines{
	// A workload's image of the wrong architecture is not a fault of the node.
	suggests("exec-format-error", "exec format error", "cannot execute binary file").with(
		"confd", "/kubelet", "kubeadm", "kube-proxy", "kube-apiserver", "kube-scheduler", "kube-controller", "hyperkube", "/etcd", "/pause", "bin/runc",
		"bin/containerd", "bin/dockerd", "bin/k3s", "bin/rke2", "k3s.service", "kubelet.service", "rancher-system-agent", "/opt/cni/bin", "flanneld", "rke-tools").
		unless("/var/lib/kubelet/pods"),
	suggests("rke-helper-format-error", "exec format error").with("on host [", "following ports", "container logs:"),
	hints("entrypoint-format-error", `exec user process caused "exec format error"`, "exec user process caused: exec format error"),
}

func checkBinaries(env Env) (Result, error) {
	switch {
	case env.Node.Layout.APIProxy != "":
		return checkConfd(env)
	case env.Node.Kubelet.Binary == "":
		return notApplicable(), nil
	}
	at := facts.Location{Path: env.Node.Kubelet.Binary}
	binary, err := facts.BinaryAt.Ask(env, at)
	// A kubelet that told its version runs, whatever it was built for.
	if err != nil || !isForeign(env, binary) || env.Node.Version != "" {
		return passed(raw("kubelet " + binary.Arch)), err
	}
	return failed(archDetail(env, "kubelet", binary), found(BinaryWrongArch, Confirmed, archEvidence(env, at, binary))), nil
}

func isForeign(env Env, binary facts.Binary) bool {
	return binary.Arch != "" && binary.Arch != env.Node.Arch
}

func archDetail(env Env, name string, binary facts.Binary) msg.Message {
	return msg.New("detail.wrong-arch", "name", name, "bits", itoa(binary.Bits), "arch", binary.Arch, "host", env.Node.Arch)
}

func archEvidence(env Env, at facts.Location, binary facts.Binary) Evidence {
	return Evidence{
		Text:   msg.New("evidence.elf", "bits", itoa(binary.Bits), "arch", binary.Arch, "machine", itoa(binary.Machine), "host", env.Node.Arch),
		Source: at.String(),
	}
}

// checkConfd judges a foreign confd by its work: some kernels run 32-bit programs, and some do not.
func checkConfd(env Env) (Result, error) {
	proxy, exists, err := apiProxy(env)
	if err != nil || !exists {
		return notApplicable(), err
	}
	at := facts.Location{Container: proxy.Name, Path: confdPath}
	binary, err := facts.BinaryAt.Ask(env, at)
	if facts.Is(err, facts.Missing) {
		return notApplicable(), nil // an image that does without confd
	} else if err != nil || !isForeign(env, binary) {
		return passed(raw("confd " + binary.Arch)), err
	}
	configAt := facts.Location{Container: proxy.Name, Path: nginxConfig}
	config, err := facts.FileAt.Ask(env, configAt)
	if err != nil {
		return Result{}, err
	}
	finding := found(BinaryWrongArch, Confirmed, archEvidence(env, at, binary))
	said := Quote(env, execFormatLines, AnyTime, facts.LogSource{Service: facts.Service{Container: proxy.Name}})
	complained := said != nil
	finding.Evidence = append(finding.Evidence, said...)
	forwards := slices.ContainsFunc(upstreams(proxy), func(address string) bool { return strings.Contains(config.Text, address) })
	switch {
	case forwards && complained:
		finding.Evidence = append(finding.Evidence, Evidence{Text: msg.New("evidence.proxy-patched"), Source: configAt.String()})
		return warned(archDetail(env, "confd", binary), finding), nil
	case forwards:
		return passed(msg.New("detail.foreign-but-runs", "arch", binary.Arch)), nil
	case !proxy.Process.Running && !complained:
		return Result{Status: CouldNotCheck, Problem: &facts.Problem{Reason: facts.Down, Subject: proxy.Name, Detail: proxy.Process.State}}, nil
	}
	finding.Evidence = append(finding.Evidence, Evidence{
		Text:   msg.New("evidence.proxy-empty", "image", proxy.Image, "hosts", strings.Join(proxy.ControlPlaneHosts, ", ")),
		Source: configAt.String(),
	})
	return failed(archDetail(env, "confd", binary), finding), nil
}
