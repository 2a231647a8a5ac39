package joincmd

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"golang.org/x/text/width"
)

var (
	typography = strings.NewReplacer("\r\n", "\n", "\r", "\n", "“", `"`, "”", `"`, "‘", "'", "’", "'",
		"\u00a0", " ", "\u200b", "", "\ufeff", "")
	// Editors turn two hyphens into a dash.
	longDash = regexp.MustCompile(`(^|\s)[–—]-?([a-z])`)
	// The next line may carry the shell's second prompt.
	continuation = regexp.MustCompile(`\\[ \t]*\n(?:\s*\n)?(?:> )?`)
	// A chat window joins the lines and leaves their backslashes; a web page may drop the backslashes.
	strayBackslash = regexp.MustCompile(`[ \t]\\[ \t]`)
	orphanedFlag   = regexp.MustCompile(`\n[ \t>]*(--[a-z])`)
	// A word that is itself a command line: the argument of sh -c or ssh, or INSTALL_K3S_EXEC.
	nestedCommand = regexp.MustCompile(`\s--[a-z]|_URL=.*\s|^\w+_EXEC=`)
	// What stands in for a value: a shell variable, a manual's <token>, or a mask.
	placeholder = regexp.MustCompile(`^(?:\$[({A-Za-z_]|<|\{\{|\*+$)|\[redacted\]`)
)

// words is a command line, split as a shell would and with nothing expanded.
type words []string

func commandLines(text string) []words {
	text = typography.Replace(width.Fold.String(text))
	text = longDash.ReplaceAllString(text, "$1--$2")
	text = continuation.ReplaceAllString(text, "")
	text = strayBackslash.ReplaceAllString(text, "  ")
	text = orphanedFlag.ReplaceAllString(text, " $1")
	var lines []words
	for line := range strings.Lines(text) {
		lines = append(lines, split(line, true))
	}
	return lines
}

func split(line string, outermost bool) words {
	parts, err := shellquote.Split(line)
	if err != nil { // prose, or a paste cut short
		parts = strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(line))
	}
	var all words
	for _, part := range parts {
		if outermost && nestedCommand.MatchString(part) {
			if name, value, _ := strings.Cut(part, "="); strings.HasSuffix(name, "_EXEC") {
				all, part = append(all, name+"="), value
			}
			all = append(all, split(part, false)...)
			continue
		}
		all = append(all, strings.Trim(part, ";`"))
	}
	return all
}

// values lists what is given to a flag, a variable or a YAML key (written with its colon).
func (w words) values(name string) []string {
	var values []string
	for i, word := range w {
		value, joined := strings.CutPrefix(word, name+"=")
		if word == name && i+1 < len(w) && !strings.HasPrefix(w[i+1], "--") {
			value, joined = w[i+1], true
		}
		if joined && value != "" && !placeholder.MatchString(value) {
			values = append(values, value)
		}
	}
	return values
}

// value is the last one given to the first of those names that has any.
func (w words) value(names ...string) string {
	for _, name := range names {
		if values := w.values(name); len(values) > 0 {
			return values[len(values)-1]
		}
	}
	return ""
}

// after is what follows the first word that holds part.
func (w words) after(part string) (words, bool) {
	i := slices.IndexFunc(w, func(word string) bool { return strings.Contains(word, part) })
	return w[i+1:], i >= 0
}

func (w words) mentions(part string) bool {
	_, found := w.after(part)
	return found
}
