package transcript

import (
	"regexp"
	"slices"
	"strings"

	"k8s-wizard/internal/redact"
	"k8s-wizard/internal/view"
)

// clean is what all of a post's text passes through, so a secret that only
// shows once a sentence is put together still does not reach the forum.
func clean(text string) string { return view.Printable(redact.Secrets(text)) }

var markup = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`,
	"<", "&lt;", ">", "&gt;", "&", "&amp;", "~", `\~`, "#", `\#`, "|", `\|`, "$", `\$`)

var (
	// blockOpener is what begins a list or a rule, at the start of a line.
	blockOpener = regexp.MustCompile(`^(?:(\d+)([.)](?: |$))|([-+=]))`)
	asciiWord   = regexp.MustCompile(`[!-~]+`)
	// live is what a site would act on however it is escaped: it notifies a @name, links an issue or
	// an address, of which a new user may post two, and turns -- into a dash and :x: into an emoji.
	live = regexp.MustCompile(`@|#\d|://|--\w|:\w+:|\w\.(?:com|net|org|io|cn|co|info|edu|gov)\b|www\.`)
)

// prose escapes text, and sets as code the words that escaping cannot tame.
func prose(text string) string {
	text = asciiWord.ReplaceAllStringFunc(strings.TrimSpace(clean(text)), func(word string) string {
		if !live.MatchString(word) {
			return markup.Replace(word)
		}
		opened := strings.TrimLeft(word, `("`)
		code := strings.TrimRight(opened, `)".,;`)
		return word[:len(word)-len(opened)] + inlineCode(code) + opened[len(code):]
	})
	return blockOpener.ReplaceAllString(text, `$1\$2$3`)
}

// fence is a run of backticks that text cannot close.
func fence(text string, least int) string {
	run := 0
	for _, b := range []byte(text) {
		if run++; b != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

func inlineCode(text string) string {
	text = clean(text)
	if ticks := fence(text, 1); len(ticks) > 1 {
		return ticks + " " + text + " " + ticks
	}
	return "`" + text + "`"
}

// blockKind is the fence's language for a line that must stay verbatim, else empty.
func blockKind(l view.Line) string {
	switch {
	case l.Status != "", l.Style == view.Quote:
		return "text"
	case l.Style == view.Command:
		return "sh"
	case l.Style.Verbatim():
		return "diff"
	}
	return ""
}

func markdown(lines []view.Line) string {
	var out strings.Builder
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		if kind := blockKind(line); kind != "" {
			end := i + 1
			for end < len(lines) && blockKind(lines[end]) == kind {
				end++
			}
			indent := ""
			if i > 0 && lines[i-1].Bullet != "" {
				// keeps the block inside its item, so the numbering goes on
				indent = strings.Repeat(" ", len(lines[i-1].Bullet)+1)
			}
			out.WriteString(fenced(kind, lines[i:end], indent))
			i = end - 1
			continue
		}
		text := prose(line.Text)
		if text == "" && line.Bullet == "" {
			continue
		}
		if line.Style == view.Heading || line.Style == view.Bad ||
			line.Style == view.Good || line.Style == view.Caution {
			text = "**" + text + "**"
		}
		if line.Aside != "" {
			text += " " + inlineCode(line.Aside)
		}
		out.WriteString(strings.TrimLeft(line.Bullet+" "+text, " ") + "\n")
		if line.Bullet == "" || i+1 == len(lines) || lines[i+1].Bullet == "" {
			out.WriteString("\n")
		}
	}
	return out.String()
}

func fenced(kind string, lines []view.Line, indent string) string {
	var rows []string
	for _, line := range lines {
		line.Indent, line.Text, line.Aside = 0, clean(line.Text), clean(line.Aside)
		if line.Status == "" {
			rows = append(rows, line.Text)
		} else {
			rows = append(rows, view.Layout([]view.Line{line}, 0, view.Unpainted)...)
		}
	}
	ticks := fence(strings.Join(rows, "\n"), 3)
	return indent + strings.Join(slices.Concat([]string{ticks + kind}, rows, []string{ticks}), "\n"+indent) + "\n\n"
}
