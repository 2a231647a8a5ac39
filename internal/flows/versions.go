package flows

import (
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const versionCheck CheckID = "versions-fit"

var _ = joinSubject.AddCheck(Check{
	ID:                versionCheck,
	Run:               checkVersions,
	Advisory:          true,
	WithoutKubernetes: true,
	NeedsAgent:        true,
})

const VersionSkew CauseID = "version-skew"

var _ = joinSubject.AddCause(Cause{
	ID:         VersionSkew,
	Symptom:    Join,
	Layer:      AccessLayer,
	Check:      versionCheck,
	Explains:   []CauseID{CSINodeInitTimeout},
	Signatures: versionSkewLines,
	Inspect:    []string{"kubectl", "get", "nodes"},
	Guide: func(env Env, f Finding) []Instruction {
		server, _, err := serverVersion(env)
		if f.Reported || err != nil {
			return nil
		}
		install := msg.New("guide.version-packages", "version", server)
		if isSupervised(env.Node) {
			install = msg.New("guide.version-supervisor", "version", server, "program", string(env.Node.Distribution))
		} else if env.Node.Distribution == facts.RKE1 {
			install = msg.New("guide.version-rke1", "version", server)
		}
		return []Instruction{advise(install), advise(msg.New("guide.version-upgrade-order"))}
	},
})

var versionSkewLines = lines{
	suggests("csinode-api-absent", "the server could not find the requested resource").with("CSINode", "*v1.CSIDriver", "*v1beta1.CSIDriver", "*v1.RuntimeClass", "*v1beta1.RuntimeClass", "node lease"),
	proves("kubelet-too-new", "the kubelet version is higher than the control plane version").unless("[WARNING"),
	proves("kubeadm-skew", "this version of kubeadm only supports deploying clusters with the control plane version", "is lower than kubeadm can support",
		"kubeadm can upgrade only 1 minor version at a time", "is at least one minor release higher than the kubeadm minor release",
		"There are kubelets in this cluster that are too old", "your configuration file uses an old API spec"),
	suggests("kubelet-configmap-of-other-version", `"kubelet-config-1.`).with("is forbidden", "not found"),
	// The client that Docker turns away need not be the node's.
	suggests("docker-api-skew", "is too old. Minimum supported API version", "is too new. Maximum supported API version", "docker API version is older than", "client is newer than server"),
	suggests("rke-docker-unsupported", "Unsupported Docker version found").with("FATA", "level=fatal", "Failed").until(rkeDone),
	hints("kubeadm-skew-warning", "[WARNING KubeletVersion]", "[WARNING KubernetesVersion]"),
}.until(kubeadmDone)

// serverVersion prefers the cluster that a pasted kubeadm command would join.
func serverVersion(env Env) (version string, joining bool, err error) {
	if pasted, _, _ := pastedApproach(env); pasted.Version != "" {
		return pasted.Version, true, nil
	}
	if env.Node.Distribution == facts.NoKubernetes {
		return "", false, nil
	}
	greeting, err := facts.APIVersion.Ask(env, facts.Credentials{Kubeconfig: env.Node.Layout.Kubeconfig})
	if facts.Is(err, facts.Missing) {
		err = nil // there is no cluster yet to compare with
	}
	return greeting.Version, false, err
}

func checkVersions(env Env) (Result, error) {
	server, joining, err := serverVersion(env)
	theirs, known := facts.Minor(server)
	if err != nil || !known {
		return notApplicable(), err
	}
	f := Finding{Cause: VersionSkew, Confidence: Likely, Warning: true, blocksJoin: joining}
	mine, compared := facts.Minor(env.Node.Version)
	if compared && (mine > theirs || theirs-mine > kubeletLag(mine)) {
		f.Evidence = []Evidence{versionEvidence("kubelet", env.Node.Version, server, mine > theirs)}
		if said := joinComplaint(env, env.Node.Layout.KubeletLog, versionSkewLines); said != nil && !joining && outOfTouch(env) {
			f.Confidence, f.Warning, f.Evidence = Confirmed, false, append(f.Evidence, said...)
		}
	}
	if joining {
		kubeadm, err := facts.KubeadmVersion.Ask(env, facts.None{})
		if err != nil {
			return Result{}, err
		}
		tool, installed := facts.Minor(kubeadm)
		if compared = compared || installed; installed && (tool < theirs || tool > theirs+1) {
			f.Evidence = append(f.Evidence, versionEvidence("kubeadm", kubeadm, server, tool > theirs))
			f.Warning = tool < theirs // it refuses only a cluster that is too old for it
		}
	}
	switch {
	case !compared && joining:
		return notApplicable(), nil
	case !compared:
		return Result{}, &facts.Problem{Reason: facts.Failed, Subject: "kubelet --version"}
	case len(f.Evidence) == 0:
		return passed(raw("kube-apiserver " + server)), nil
	case f.Warning:
		return warned(f.Evidence[0].Text, f), nil
	}
	return failed(f.Evidence[0].Text, f), nil
}

// kubeletLag is how many minor versions a kubelet may be behind its API server.
func kubeletLag(minor int) int {
	if minor < 25 {
		return 2
	}
	return 3
}

func versionEvidence(program, version, server string, newer bool) Evidence {
	if newer {
		return Evidence{Text: msg.New("evidence.version-newer", "program", program, "version", version, "server", server), Source: "GET /version"}
	}
	return Evidence{Text: msg.New("evidence.version-older", "program", program, "version", version, "server", server), Source: "GET /version"}
}
