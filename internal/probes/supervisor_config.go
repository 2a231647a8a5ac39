package probes

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

func init() { register(facts.SupervisorKey, (*Run).supervisorKey) }

// supervisorConfig is RKE2's or k3s's options: flags, then files, then the environment.
type supervisorConfig struct {
	args        []string
	words       []conf.Word
	main        string
	files       []conf.File
	environment variables
	prefix      string
	problem     *facts.Problem
}

func (run *Run) supervisorConfig(s supervisor, c command) *supervisorConfig {
	// The running process hides its arguments from ps, so the unit is the one to ask.
	config := &supervisorConfig{
		args: texts(c.configured), words: slices.Clone(c.configured),
		environment: c.environment, prefix: strings.ToUpper(s.name()) + "_",
	}
	if c.problem != nil && c.problem.Reason != facts.Missing {
		config.problem = c.problem
	}
	long := map[string]string{
		"-c": "--config", "-d": "--data-dir", "-s": "--server",
		"-o": "--write-kubeconfig", "-l": "--log", "-i": "--node-ip",
	}
	for i, arg := range config.args {
		if name, _, _ := strings.Cut(arg, "="); long[name] != "" {
			config.args[i] = long[name] + arg[len(name):]
			config.words[i].Text = config.args[i]
		}
	}
	main := cmp.Or(config.variable("config-file"),
		flagValue(config.args, "--config"), "/etc/rancher/"+s.name()+"/config.yaml")
	config.main = main
	dropIns := slices.Concat(run.Host.Glob(main+".d/*.yaml"), run.Host.Glob(main+".d/*.yml"))
	slices.Sort(dropIns)
	for _, file := range append([]string{main}, dropIns...) {
		content, err := run.Host.ReadFile(file)
		if err == nil {
			if _, _, err = conf.Lookup(conf.YAML, content, "data-dir"); err != nil {
				err = facts.Because(facts.Malformed, file, err)
			}
		}
		if err == nil {
			config.files = append(config.files, conf.File{Path: file, Content: content})
		} else if problem := facts.ProblemOf(file, err); problem.Reason != facts.Missing {
			config.problem = problem
		}
	}
	return config
}

// supervisorVariables follow RKE2_ or K3S_. Most options have none, and a variable named after one is ignored.
var supervisorVariables = map[string]string{
	"config-file": "CONFIG_FILE", "data-dir": "DATA_DIR", "server": "URL", "token": "TOKEN", "token-file": "TOKEN_FILE",
	"agent-token": "AGENT_TOKEN", "agent-token-file": "AGENT_TOKEN_FILE",
	"node-name": "NODE_NAME", "resolv-conf": "RESOLV_CONF",
	"selinux": "SELINUX", "write-kubeconfig": "KUBECONFIG_OUTPUT",
	"cluster-init": "CLUSTER_INIT", "cluster-reset": "CLUSTER_RESET",
	"datastore-endpoint": "DATASTORE_ENDPOINT", "supervisor-port": "SUPERVISOR_PORT",
}

var rke2Variables = map[string]string{"profile": "RKE2_CIS_PROFILE", "pause-image": "RKE2_PAUSE_IMAGE"}

func (c *supervisorConfig) variable(key string) string {
	if name := rke2Variables[key]; strings.HasPrefix(name, c.prefix) {
		return c.environment[name].Value
	} else if name := supervisorVariables[key]; name != "" {
		return c.environment[c.prefix+name].Value
	}
	return ""
}

// placed follows the files' own rule: a key replaces what came before, and key+ appends.
func (c *supervisorConfig) placed(key string) []facts.Setting {
	var values []facts.Setting
	for _, file := range c.files {
		for _, name := range []string{key, key + "+"} {
			elements, _ := conf.Elements(conf.YAML, file.Content, name)
			if name == key && len(elements) > 0 {
				values = nil
			}
			for _, element := range elements {
				values = append(values, facts.Setting{
					Value: element.Text, Path: file.Path, Line: element.Line,
					Format: yamlOrJSON(file.Content), Key: []string{name},
				})
			}
		}
	}
	for i, word := range c.words {
		name, value, joined := strings.Cut(word.Text, "=")
		if name != "--"+key {
			continue
		}
		if !joined {
			value = "true"
			// A component's argument may well begin with dashes.
			if i+1 < len(c.words) && (strings.HasSuffix(key, "-arg") || !strings.HasPrefix(c.words[i+1].Text, "-")) {
				value = c.words[i+1].Text
			}
		}
		values = append(values, facts.Setting{
			Value: value, Path: word.Path, Line: word.Line, Format: conf.Flags, Key: []string{name},
		})
	}
	return values
}

func (c *supervisorConfig) list(key string) []string {
	var values []string
	for _, place := range c.placed(key) {
		values = append(values, place.Value)
	}
	return values
}

func (c *supervisorConfig) value(key string) string {
	if values := c.list(key); len(values) > 0 {
		return values[len(values)-1]
	}
	return c.variable(key)
}

// flagsFor lists the extra flags of a component, which may be written without their dashes.
func (c *supervisorConfig) flagsFor(component string) []string {
	flags := c.list(component + "-arg")
	for i, flag := range flags {
		flags[i] = "--" + strings.TrimLeft(flag, "-")
	}
	return flags
}

func (c *supervisorConfig) isSet(key string) bool { return isOn(c.value(key)) }

// supervisorKey finds an option of RKE2 or k3s. It has a place only if a file decides it alone.
func (run *Run) supervisorKey(ctx context.Context, key string) (facts.Setting, error) {
	n, err := facts.ThisNode.Ask(run, facts.None{})
	s, supervised := supervisorOf(n)
	if err != nil || !supervised {
		return facts.Setting{}, err
	}
	unit, err := run.unit(ctx, s.unit)
	if err != nil {
		return facts.Setting{}, err
	}
	config := run.supervisorConfig(s, run.unitCommand(unit))
	if config.problem != nil {
		return facts.Setting{}, config.problem
	}
	setting := facts.Setting{
		Value: cmp.Or(strings.Join(config.list(key), ","), config.variable(key)), Format: conf.YAML, Key: []string{key},
	}
	for _, file := range config.files {
		if value, found, _ := conf.Lookup(conf.YAML, file.Content, key); found && value.Text == setting.Value {
			setting.Path, setting.Line = file.Path, value.Line
		}
	}
	if _, _, flagged := conf.Flag(config.args, "--"+key); flagged {
		setting.Path, setting.Line = "", 0
	}
	return setting, nil
}
