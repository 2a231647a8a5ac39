package flows

import (
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const kubeletConfigCheck CheckID = "kubelet-config"

var _ = kubeletSubject.AddCheck(Check{
	ID:         kubeletConfigCheck,
	Run:        checkKubeletConfig,
	Reads:      []CheckID{kubeletRunningCheck, podsCheck},
	Grouped:    true,
	NeedsAgent: true,
})

const KubeletConfigMissing CauseID = "kubelet-config-missing"

var _ = kubeletSubject.AddCause(Cause{
	ID:         KubeletConfigMissing,
	Symptom:    Join,
	Layer:      ControlPlaneLayer,
	Check:      kubeletConfigCheck,
	Traits:     []Trait{StopsKubelet},
	Expected:   joinIsBlocked,
	Explains:   []CauseID{ControlPlaneDown, ServerUnreachable},
	Signatures: kubeletConfigMissingLines,
	Guide:      guideToKubeletFiles,
})

var kubeletConfigMissingLines = lines{
	proves("kubelet-config-absent", "failed to read kubelet config file", "failed to load Kubelet config file").with(absent),
	// A pager cuts the line off before it gives the reason, which is nearly always this one.
	suggests("kubelet-config-unread", "failed to read kubelet config file", "failed to load Kubelet config file").
		unless(absent, "decode", "permission denied", "is a directory", "was empty", "yaml: line", "unmarshal"),
	proves("kubelet-kubeconfig-absent", "unable to load bootstrap kubeconfig", "invalid kubeconfig", "kubelet.conf: no such file").with(absent).by(byKubelet...),
	suggests("kubelet-kubeconfig-unusable", "unable to load bootstrap kubeconfig", "failed to run Kubelet: invalid kubeconfig").unless(absent).by(byKubelet...),
	suggests("kubelet-ca-absent", "unable to load client CA file /etc/kubernetes/pki/ca.crt").unless("does not contain", "permission denied").by(byKubelet...),
}.until(kubeletStarted, kubeadmDone)

func checkKubeletConfig(env Env) (Result, error) {
	readable := func(env Env) (Result, error) {
		// A kubelet that is up may have been given other files than its next start would get.
		if problem := env.Node.Kubelet.Problem; problem != nil {
			return Result{}, problem
		}
		return nothingWrong(nil)
	}
	return allOf(env, raw(env.Node.Version), checkFilesExist, checkConfigAccepted, checkResolvConf, checkCSIMigration, readable), nil
}

func kubeletInputs(env Env) (facts.KubeletStart, error) {
	return facts.KubeletInputs.Ask(env, facts.None{})
}

func neverJoined(env Env) bool {
	start, _ := kubeletInputs(env)
	return start.NeverJoined
}

func checkFilesExist(env Env) (Result, error) {
	start, err := kubeletInputs(env)
	if len(start.Absent) == 0 {
		return nothingWrong(err)
	}
	var evidence []Evidence
	for _, file := range start.Absent {
		evidence = append(evidence, Evidence{Text: msg.New("evidence.kubelet-file-absent", "path", file)})
	}
	detail := msg.New("detail.missing", "names", start.Absent[0])
	if start.NeverJoined {
		detail, evidence = msg.New("detail.never-joined"), append(evidence, Evidence{Text: msg.New("evidence.never-joined")})
	}
	return refusedAtStart(env, detail, KubeletConfigMissing, kubeletConfigMissingLines, evidence...), nil
}

func guideToKubeletFiles(env Env, _ Finding) []Instruction {
	start, _ := kubeletInputs(env)
	restore := msg.New("guide.restore-kubelet-files", "names", strings.Join(start.Absent, ", "))
	switch {
	case start.NeverJoined || len(start.Absent) == 0:
		return []Instruction{
			advise(msg.New("guide.get-join-command"), "kubeadm", "token", "create", "--print-join-command"),
			advise(msg.New("guide.test-join"), "wizard", "--symptom", string(Join)),
		}
	case env.Node.Distribution == facts.RKE1:
		return []Instruction{advise(restore), advise(msg.New("guide.rke1-redeploy"))}
	case env.Node.Distribution != facts.Kubeadm:
		return []Instruction{advise(restore)}
	case slices.Contains(start.Absent, env.Node.Layout.Kubeconfig):
		return []Instruction{advise(restore), advise(msg.New("guide.new-kubelet-conf", "path", env.Node.Layout.Kubeconfig),
			"kubeadm", "kubeconfig", "user", "--org", "system:nodes", "--client-name", "system:node:"+env.Node.Kubelet.NodeName)}
	}
	return []Instruction{advise(restore), advise(msg.New("guide.fetch-kubelet-config"), "kubeadm", "upgrade", "node", "phase", "kubelet-config")}
}
