package probes

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

// command is a program's arguments: as it runs now, and as it would start next.
type command struct {
	// running is nil when no process is alive.
	running    []conf.Word
	configured []conf.Word
	// environment is what the next start would have. It stays in this package: it holds tokens.
	environment variables
	started     time.Time
	// problem is why configured could not be worked out.
	problem *facts.Problem
}

func (c command) effective() []conf.Word {
	if c.running != nil {
		return c.running
	}
	return c.configured
}

func (c command) flag(name string) string { return flagValue(texts(c.effective()), name) }

// unitCommand reads a unit's command from its process and from its files.
func (run *Run) unitCommand(unit node.Unit) command {
	var c command
	if process, alive := run.Host.Process(unit.PID); alive {
		c = run.processCommand(process)
	}
	files, problem := run.Host.UnitFiles(unit)
	if problem != nil {
		c.problem = problem
		return c
	}
	if len(files) == 0 {
		c.problem = &facts.Problem{Reason: facts.Missing, Subject: "ExecStart"}
		return c
	}
	words, err := conf.ServiceCommand(files, run.Host.ReadFile)
	if err != nil {
		c.problem = facts.Because(facts.Malformed, unit.Files[0], err)
	}
	c.configured = words
	c.environment, _ = run.unitVariables(unit) // fails only where the command did
	return c
}

// variables is an environment, each value with its place where that is known.
type variables map[string]facts.Setting

// unitVariables are those of a unit's next start.
func (run *Run) unitVariables(unit node.Unit) (variables, error) {
	files, problem := run.Host.UnitFiles(unit)
	if problem != nil {
		return nil, problem
	}
	written, err := conf.ServiceVariables(files, run.Host.ReadFile)
	all := make(variables)
	for name, word := range written {
		format := conf.Env
		if slices.Contains(unit.Files, word.Path) {
			format = conf.UnitEnv
		}
		all[name] = facts.Setting{
			Value: word.Text, Path: word.Path, Line: word.Line, Format: format, Key: []string{name},
		}
	}
	return all, err
}

func (run *Run) processCommand(process node.Process) command {
	return command{running: words(process.Args), started: time.Now().Add(process.SinceBoot - run.Host.Uptime())}
}

// option is one setting of a program: its flags, which outrank its key in files.
type option struct {
	flags  []string
	format conf.Format
	// keys are the names it has had in the file, the current one first.
	keys [][]string
	// files lists the configuration files that those arguments load, lowest precedence first.
	files    func(args []string) []string
	fallback string
}

// setting is the value the program runs with, and the place that decides it at the next start.
func (run *Run) setting(c command, o option) facts.Setting {
	if c.running == nil && c.problem != nil {
		return facts.Setting{Problem: c.problem}
	}
	now := run.resolve(c.effective(), o)
	if c.running == nil || now.Problem != nil {
		return now
	}
	if c.configured != nil {
		if next := run.resolve(c.configured, o); next.Problem == nil {
			if next.Value != now.Value {
				next.Written, next.Value = next.Value, now.Value
			}
			now = next
		}
	}
	// A process's arguments can be read back; what it took from a file cannot.
	if info, err := run.Host.Stat(now.Path); err == nil && now.Line > 0 && now.Format != conf.Flags {
		now.EditedSinceStart = info.ModTime().After(c.started.Add(time.Second))
	}
	return now
}

func (run *Run) resolve(arguments []conf.Word, o option) facts.Setting {
	fromFiles := run.fromFiles(o.files(texts(arguments)), o)
	for _, flag := range o.flags {
		s, given := flagSetting(arguments, flag)
		if !given {
			continue
		}
		if fromFiles.Line > 0 && fromFiles.Value != s.Value {
			s.Overrides = &fromFiles
		}
		return s
	}
	return fromFiles
}

func (run *Run) fromFiles(paths []string, o option) facts.Setting {
	s := facts.Setting{Value: o.fallback, Format: o.format, Key: o.keys[0]}
	for _, path := range paths {
		s.Path = cmp.Or(s.Path, path)
		content, err := run.Host.ReadFile(path)
		if err != nil {
			return facts.Setting{Problem: facts.ProblemOf(path, err)}
		}
		for _, key := range o.keys {
			value, found, err := conf.Lookup(o.format, content, key...)
			if err != nil {
				return facts.Setting{Problem: facts.Because(facts.Malformed, path, err)}
			}
			if found {
				s.Value, s.Path, s.Line, s.Key = cmp.Or(value.Text, o.fallback), path, value.Line, key
				break
			}
		}
	}
	return s
}

// flagSetting is the last use of a flag, and where that is written.
func flagSetting(arguments []conf.Word, flag string) (facts.Setting, bool) {
	value, i, given := conf.Flag(texts(arguments), flag)
	if !given {
		return facts.Setting{}, false
	}
	return facts.Setting{
		Value: value, Path: arguments[i].Path, Line: arguments[i].Line, Format: conf.Flags, Key: []string{flag},
	}, true
}

func flagValue(args []string, name string) string {
	value, _, _ := conf.Flag(args, name)
	return value
}

func words(args []string) []conf.Word {
	list := make([]conf.Word, len(args))
	for i, arg := range args {
		list[i].Text = arg
	}
	return list
}

func texts(arguments []conf.Word) []string {
	list := make([]string, len(arguments))
	for i, word := range arguments {
		list[i] = word.Text
	}
	return list
}

// unitFiles reads a unit and its drop-ins. The problem is with the first that cannot be read.

// yamlOrJSON tells JSON from YAML, which reads both: an edit must keep Rancher's files JSON.
func yamlOrJSON(content []byte) conf.Format {
	if bytes.HasPrefix(bytes.TrimSpace(content), []byte("{")) {
		if _, _, err := conf.Lookup(conf.JSON, content, "kind"); err == nil {
			return conf.JSON
		}
	}
	return conf.YAML
}
