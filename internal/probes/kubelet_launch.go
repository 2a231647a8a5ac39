package probes

import (
	"path"
	"slices"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

const kubeletArg = "kubelet-arg"

// kubeletLaunch is what the kubelet would be given at its next start. Detection works it out.
type kubeletLaunch struct {
	// flags are in order, so the last of a name counts.
	flags []facts.NamedSetting
	// files are its configuration, lowest precedence first.
	files []string
	// implied are the values that RKE2 or k3s choose, by flag. Flags and files outrank them.
	implied map[string]facts.Setting
	// newFlag is where a flag would be added.
	newFlag    facts.Setting
	supervised bool
	// turnsSwapOff is set when its unit runs swapoff before each start.
	turnsSwapOff bool
	problem      *facts.Problem
}

// nextLaunch waits for detection, which is the only writer of run.launch.
func (run *Run) nextLaunch() (kubeletLaunch, error) {
	if _, err := facts.ThisNode.Ask(run, facts.None{}); err != nil {
		return kubeletLaunch{}, err
	}
	return run.launch, nil
}

func (k kubeletLaunch) flag(name string) (facts.Setting, bool) {
	for _, flag := range slices.Backward(k.flags) {
		if flag.Name == name {
			return flag.Setting, true
		}
	}
	return facts.Setting{}, false
}

func (k kubeletLaunch) value(name string) string {
	flag, _ := k.flag(name)
	return flag.Value
}

// commandLaunch trusts the unit's words only if they are the kubelet's own, and not a wrapper's.
func (run *Run) commandLaunch(c command) kubeletLaunch {
	arguments := c.configured
	if !slices.ContainsFunc(arguments[:min(2, len(arguments))],
		func(w conf.Word) bool { return path.Base(w.Text) == "kubelet" }) {
		arguments = c.running
	}
	if arguments == nil {
		if c.problem != nil {
			return kubeletLaunch{problem: c.problem}
		}
		return kubeletLaunch{problem: &facts.Problem{Reason: facts.Missing, Subject: "kubelet"}}
	}
	k := kubeletLaunch{flags: placedFlags(arguments), files: run.kubeletFiles(texts(arguments))}
	if len(k.flags) > 0 {
		last := k.flags[len(k.flags)-1]
		k.newFlag = facts.Setting{Path: last.Path, Format: conf.Flags, Beside: last.Line}
	}
	return k
}

func placedFlags(arguments []conf.Word) []facts.NamedSetting {
	var flags []facts.NamedSetting
	args := texts(arguments)
	for i, word := range arguments {
		if name, _, _ := strings.Cut(word.Text, "="); strings.HasPrefix(name, "--") {
			value := flagValue(args[i:i+1], name)
			if word.Text == name && i+1 < len(args) && !strings.HasPrefix(args[i+1], "--") {
				value = flagValue(args[i:i+2], name)
			}
			place := facts.Setting{
				Value: value, Path: word.Path, Line: word.Line, Format: conf.Flags, Key: []string{name},
			}
			flags = append(flags, facts.NamedSetting{Name: name, Setting: place})
		}
	}
	return flags
}

// kubeletFiles lists the configuration that those arguments load, lowest precedence first.
func (run *Run) kubeletFiles(args []string) []string {
	var files []string
	if config := flagValue(args, "--config"); config != "" {
		files = append(files, config)
	}
	return append(files, run.kubeletDropIns(flagValue(args, "--config-dir"))...)
}

// kubeletDropIns walks a directory in the kubelet's order, subdirectories included.
func (run *Run) kubeletDropIns(dir string) []string {
	if dir == "" {
		return nil
	}
	var files []string
	entries, _ := run.Host.ReadDir(dir) // kubeletInputs reports a directory that is not there
	for _, entry := range entries {
		if file := path.Join(dir, entry.Name()); entry.IsDir() {
			files = append(files, run.kubeletDropIns(file)...)
		} else if path.Ext(file) == ".conf" {
			files = append(files, file)
		}
	}
	return files
}
