package probes

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

func init() {
	register(facts.KubeletSetting, (*Run).kubeletSetting)
	register(facts.KubeletInputs, (*Run).kubeletInputs)
	register(facts.InTreeVolumes, (*Run).inTreeVolumes)
	register(facts.KubeletFlag, (*Run).kubeletFlag)
}

// kubeletSetting gives an option that is set nowhere the place where it would be added.
func (run *Run) kubeletSetting(_ context.Context, o facts.KubeletOption) (facts.Setting, error) {
	k, err := run.nextLaunch()
	if err != nil {
		return facts.Setting{}, err
	} else if k.problem != nil {
		return facts.Setting{}, k.problem
	}
	if flag, given := k.flag(o.Flag); given {
		return flag, nil
	}
	s := k.newFlag
	if s.Value = o.Default; k.supervised {
		s.Item = strings.TrimPrefix(o.Flag, "--")
	} else {
		s.Key = []string{o.Flag}
	}
	if implied, chosen := k.implied[o.Flag]; implied.Key != nil || implied.Path != "" {
		s = implied
	} else if chosen {
		s.Value = implied.Value
	}
	for i, file := range k.files {
		if len(o.Key) == 0 {
			break
		}
		content, err := run.Host.ReadFile(file)
		if err != nil {
			return facts.Setting{}, facts.ProblemOf(file, err)
		}
		switch value, found, err := conf.Lookup(conf.YAML, content, o.Key...); {
		case err != nil:
			return facts.Setting{}, facts.Because(facts.Malformed, file, err)
		case found:
			s = facts.Setting{Value: value.Text, Path: file, Line: value.Line, Format: yamlOrJSON(content), Key: o.Key}
		case i == 0 && !k.supervised:
			s = facts.Setting{Value: s.Value, Path: file, Format: yamlOrJSON(content), Key: o.Key}
		}
	}
	return s, nil
}

func (run *Run) kubeletInputs(_ context.Context, _ facts.None) (facts.KubeletStart, error) {
	var start facts.KubeletStart
	k, err := run.nextLaunch()
	if err != nil {
		return start, err
	}
	if k.problem != nil {
		// RKE2's or k3s's own file may be the one that does not parse.
		if content, err := run.Host.ReadFile(k.problem.Subject); err == nil && k.supervised {
			if _, broken := syntaxError(k.problem.Subject, content); broken != nil {
				return facts.KubeletStart{Broken: []facts.BrokenFile{*broken}}, nil
			}
		}
		return start, k.problem
	}
	for _, file := range k.files {
		if err := run.readKubeletFile(file, &start); err != nil {
			return start, err
		}
	}
	if dir := k.value("--config-dir"); dir != "" && run.isAbsent(dir) {
		start.Absent = append(start.Absent, dir)
	}
	for _, flag := range k.flags {
		if flag.Name == "--feature-gates" {
			start.Gates = append(start.Gates, gatesIn(flag.Setting)...)
		}
		flag.Value = ""
		start.Flags = append(start.Flags, flag)
	}
	n, err := facts.ThisNode.Ask(run, facts.None{})
	if err != nil {
		return start, err
	}
	// A supervisor writes the kubeconfig itself, and without the flag a kubelet runs alone on purpose.
	if !k.supervised && k.value("--kubeconfig") != "" && run.isAbsent(n.Layout.Kubeconfig) {
		start.Absent = append(start.Absent, n.Layout.Kubeconfig)
		certificates := cmp.Or(k.value("--cert-dir"), "/var/lib/kubelet/pki")
		start.NeverJoined = n.Distribution == facts.Kubeadm && len(run.Host.Glob(certificates+"/kubelet-client*")) == 0
	}
	return start, nil
}

func (run *Run) readKubeletFile(file string, start *facts.KubeletStart) error {
	content, err := run.Host.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		start.Absent = append(start.Absent, file)
		return nil
	} else if err != nil {
		return facts.ProblemOf(file, err)
	}
	kind, broken := syntaxError(file, content)
	version, _, _ := conf.Lookup(conf.YAML, content, "apiVersion")
	if broken == nil && (kind != "KubeletConfiguration" || version.Text == "") {
		broken = &facts.BrokenFile{Path: file}
	}
	if broken != nil {
		start.Broken = append(start.Broken, *broken)
	}
	for _, name := range conf.Keys(conf.YAML, content, "featureGates") {
		key := []string{"featureGates", name}
		value, _, _ := conf.Lookup(conf.YAML, content, key...)
		place := facts.Setting{Value: value.Text, Path: file, Line: value.Line, Format: yamlOrJSON(content), Key: key}
		start.Gates = append(start.Gates, facts.NamedSetting{Name: name, Setting: place})
	}
	return nil
}

func syntaxError(file string, content []byte) (kind string, broken *facts.BrokenFile) {
	value, _, err := conf.Lookup(conf.YAML, content, "kind")
	if parse, failed := errors.AsType[*conf.ParseError](err); failed {
		return "", &facts.BrokenFile{Path: file, Line: parse.Line, Error: parse.Reason}
	}
	return value.Text, nil
}

func gatesIn(flag facts.Setting) []facts.NamedSetting {
	var gates []facts.NamedSetting
	for pair := range strings.SplitSeq(flag.Value, ",") {
		if name, value, isPair := strings.Cut(pair, "="); isPair {
			gate := facts.NamedSetting{Name: strings.TrimSpace(name), Setting: flag}
			gate.Value = strings.TrimSpace(value)
			gates = append(gates, gate)
		}
	}
	return gates
}

func (run *Run) inTreeVolumes(ctx context.Context, _ facts.None) ([]string, error) {
	root, err := run.kubeletSetting(ctx, facts.KubeletOption{Flag: "--root-dir", Default: "/var/lib/kubelet"})
	if err != nil {
		return nil, err
	}
	pods := path.Join(root.Value, "pods")
	if _, err := run.listOptional(pods); err != nil {
		return nil, err
	}
	var volumes []string
	for _, plugin := range inTreePlugins {
		volumes = append(volumes, run.Host.Glob(path.Join(pods, "*/volumes/kubernetes.io~"+plugin, "*"))...)
	}
	return volumes, nil
}

// kubeletFlag finds a flag of a kubelet that has a unit of its own.
func (run *Run) kubeletFlag(ctx context.Context, flag string) (facts.Setting, error) {
	unit, err := run.unit(ctx, kubeletUnit)
	if err != nil {
		return facts.Setting{}, err
	}
	setting := run.setting(run.unitCommand(unit), option{
		flags: []string{flag}, keys: [][]string{nil}, files: func([]string) []string { return nil },
	})
	if setting.Problem != nil {
		return facts.Setting{}, setting.Problem
	}
	return setting, nil
}
