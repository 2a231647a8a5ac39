package flows

import (
	"path"
	"strconv"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// kubeletOption is the value at the kubelet's next start. Until kubeadm has written its file, that is the default.
func kubeletOption(env Env, option facts.KubeletOption) (facts.Setting, error) {
	setting, err := facts.KubeletSetting.Ask(env, option)
	if facts.Is(err, facts.Missing) && env.Node.Distribution == facts.Kubeadm {
		return facts.Setting{Value: option.Default}, nil
	}
	return setting, err
}

func isTrue(s facts.Setting) bool {
	on, _ := strconv.ParseBool(s.Value)
	return on
}

func optionEvidence(option facts.KubeletOption, s facts.Setting) Evidence {
	name := option.Key[0]
	if s.Line == 0 && s.Value == option.Default {
		return Evidence{Text: msg.New("evidence.option-default", "name", name, "value", s.Value), Source: s.Path}
	}
	return Evidence{Text: msg.New("evidence.option", "name", name, "value", s.Value), Source: s.Place()}
}

// setKubeletOption edits an option where it is set, or adds it where it belongs.
func setKubeletOption(env Env, s facts.Setting, value string) ([]plan.Step, error) {
	if s.Path == "" || s.Key == nil {
		return nil, errDoesNotApply
	}
	put := conf.Change{Op: conf.Put, Format: s.Format, Key: s.Key, Item: s.Item, Value: value}
	if s.Format == conf.Flags {
		put.Line = max(s.Line, s.Beside)
	}
	return changeFiles(env, map[string][]conf.Change{s.Path: {put}})
}

// overwrittenBy says what would write one of those files of the kubelet's anew.
func overwrittenBy(env Env, steps []plan.Step) msg.Message {
	for _, step := range steps {
		for _, file := range step.ChangedFiles() {
			switch {
			case path.Base(file) == "50-rancher.yaml":
				return msg.New("lasting.rancher-plan")
			case env.Node.Distribution == facts.Kubeadm && file == "/var/lib/kubelet/config.yaml":
				return msg.New("lasting.kubelet-configmap")
			case env.Node.Distribution == facts.OtherKubelet:
				return msg.New("lasting.installer-file", "path", file)
			}
		}
	}
	return msg.Message{}
}

// throughRancher is the only way to change the flags of RKE1's kubelet.
func throughRancher(env Env, change msg.Message) []Instruction {
	if env.Node.Distribution != facts.RKE1 {
		return []Instruction{advise(change)}
	}
	return []Instruction{advise(change), advise(msg.New("guide.rke1-kubelet-args"))}
}

func kubeletMinor(env Env) int {
	minor, _ := facts.Minor(env.Node.Version)
	return minor
}
