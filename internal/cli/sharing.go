package cli

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/redact"
	"k8s-wizard/internal/transcript"
	"k8s-wizard/internal/view"
)

// sharing holds the flags of the commands whose output leaves the node.
type sharing struct {
	output         string
	keepIdentities bool
	hidden         []string
}

func (a *app) sharingFlags(cmd *cobra.Command) *sharing {
	s := &sharing{}
	cmd.Flags().StringVarP(&s.output, "output", "o", "", a.say(msg.New("flag.output")))
	cmd.Flags().BoolVar(&s.keepIdentities, "keep-identities", false, a.say(msg.New("flag.keep-identities")))
	cmd.Flags().StringArrayVar(&s.hidden, "hide", nil, a.say(msg.New("flag.hide")))
	return s
}

func (s *sharing) toStdout() bool { return slices.Contains([]string{"", "-"}, s.output) }

func (a *app) privacy(s *sharing) (redact.Options, error) {
	for _, word := range s.hidden {
		if utf8.RuneCountInString(strings.TrimSpace(word)) < redact.ShortestWord || strings.Contains(word, "\n") {
			return redact.Options{}, msg.Fail("error.hide-word", "word", word)
		}
	}
	options := redact.Options{KeepIdentities: s.keepIdentities, Words: s.hidden}
	if filepath.IsAbs(a.state()) { // without a home, the key would land in the working directory
		options.Key = a.store().PseudonymKey()
	}
	return options, nil
}

// deliver writes to a new file, or with no name to stdout.
func (a *app) deliver(s *sharing, content []byte) error {
	if !s.toStdout() {
		return transcript.Save(s.output, content)
	}
	_, err := a.Stdout.Write(content)
	return err
}

func (a *app) login() transcript.Login { return transcript.CurrentLogin(a.Getenv, a.Host.Hostname) }

// saved names files, and says how to fetch them.
func (a *app) saved(paths ...string) []view.Line {
	var lines []view.Line
	for i, path := range paths {
		paths[i] = absolute(path)
		lines = append(lines, a.view.Line(view.Plain, msg.New("export.saved-as", "path", paths[i])))
	}
	if len(paths) > 0 {
		lines = append(lines, a.login().Fetch(a.view, paths...)...)
	}
	return lines
}
