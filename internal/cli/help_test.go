package cli

import (
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/view"
	"k8s-wizard/locales"
)

func newRoot() *cobra.Command {
	return (&app{view: view.View{Language: locales.English}}).rootCommand()
}

func TestEveryHelpHasExamplesAndFitsTheScreen(t *testing.T) {
	n, root := nodetest.New(t), newRoot()
	for language, heading := range map[string]string{"en": "Examples:\n  # ", "zh-CN": "示例：\n  # "} {
		for _, cmd := range append(root.Commands(), root) {
			path := strings.Fields(cmd.CommandPath())[1:]
			help := run(t, n, append(path, "--help", "--lang", language)...).exits(exitOK, heading)
			for line := range strings.Lines(help.stdout) {
				if ansi.StringWidth(line) > 80 {
					t.Errorf("%s: wider than 80 columns: %s", cmd.Name(), line)
				}
			}
		}
	}
}

func TestEveryExampleIsACommandLineThatParses(t *testing.T) {
	for name, list := range examples {
		for _, e := range list {
			line, _, _ := strings.Cut(e.args, ">")
			cmd, args, err := newRoot().Find(strings.Fields(line))
			if err == nil {
				err = cmd.ParseFlags(args)
			}
			if err == nil {
				err = cmd.ValidateArgs(cmd.Flags().Args())
			}
			if err != nil || (cmd.Name() != name && name != "wizard") {
				t.Errorf("the example %q of %s: %v", e.args, name, err)
			}
		}
	}
}

func TestCompletionOffersWhatTheCommandTakes(t *testing.T) {
	n := nodetest.New(t)
	for _, c := range []struct{ typed, offered, withheld string }{
		{"", "diagnose", "swap-enabled"},
		{"fix", "swap-enabled", "out-of-memory"},
		{"causes", "out-of-memory", "diagnose"},
		{"fix swap-enabled --remedy", "tolerate-swap", "switch-kubelet"},
		{"fix swap-enabled", ":4", "swap-enabled"},
		{"demo", "cgroup-driver", "swap-enabled"},
		{"diagnose --symptom", "webhook", "json"},
		{"diagnose --lang", "zh-CN", "json"},
		{"export --template", "forum-rke2", "text"},
		{"explain", ":0", ":4"}, // the shell's file names
	} {
		var offers []string
		for line := range strings.Lines(run(t, n, slices.Concat([]string{"__complete"}, strings.Fields(c.typed), []string{""})...).exits(exitOK).stdout) {
			offers = append(offers, strings.Fields(line)[0])
		}
		if !slices.Contains(offers, c.offered) || slices.Contains(offers, c.withheld) {
			t.Errorf("after %q: %v, want %s and not %s", c.typed, offers, c.offered, c.withheld)
		}
	}
	if len(n.Calls()) > 0 {
		t.Errorf("completion ran %v", n.Calls())
	}
}

func TestCompletionScripts(t *testing.T) {
	n := nodetest.New(t)
	for _, shell := range shells {
		run(t, n, "completion", shell).exits(exitOK, "# "+shell+" completion")
	}
	run(t, n, "completion", "csh").exits(exitUsage, "bash, zsh, fish")
	bash := exec.CommandContext(t.Context(), "bash", "-c", "source /dev/stdin && complete -p wizard")
	bash.Stdin = strings.NewReader(run(t, n, "completion", "bash").stdout)
	if output, err := bash.CombinedOutput(); err != nil {
		t.Errorf("bash does not take the script: %v: %s", err, output)
	}
}

func TestVersionNamesTheCommit(t *testing.T) {
	run(t, nodetest.New(t), "--version").exits(exitOK, "wizard ", "(commit ")
	stamped := &debug.BuildInfo{Main: debug.Module{Version: "v1.2.3"}, Settings: []debug.BuildSetting{
		{Key: "vcs.revision", Value: "0123456789abcdef0123"}, {Key: "vcs.modified", Value: "true"},
	}}
	for want, build := range map[string]*debug.BuildInfo{"wizard 1.2.3 (commit 0123456789ab+dirty,": stamped, "wizard ? (commit ?,": {}} {
		if got := describeBuild(build, "?"); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
