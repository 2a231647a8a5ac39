// Package locales holds every sentence a user reads, in English and Simplified Chinese.
package locales

import (
	"embed"
	"errors"
	"io/fs"
	"strings"
	"sync"

	"github.com/nicksnyder/go-i18n/v2/i18n"
	"github.com/nicksnyder/go-i18n/v2/i18n/template"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/language"

	"k8s-wizard/internal/msg"
)

//go:embed *.yaml
var catalogues embed.FS

// Language is a catalogue's BCP 47 tag.
type Language string

const (
	English Language = "en"
	Chinese Language = "zh-CN"
)

// Languages lists both.
func Languages() []Language { return []Language{English, Chinese} }

// Other is the language to switch to.
func (l Language) Other() Language {
	if l == Chinese {
		return English
	}
	return Chinese
}

// Parse accepts a tag or a locale name, such as zh, zh-CN or en_US.UTF-8.
func Parse(name string) (Language, bool) {
	code := strings.ToLower(name)
	if end := strings.IndexAny(code, "-_.@"); end >= 0 {
		code = code[:end]
	}
	switch code {
	case "zh":
		return Chinese, true
	case "en":
		return English, true
	}
	return English, false
}

// FromEnvironment follows the locale, except where Chinese could not be shown:
// the Linux console has no glyphs for it, and a GBK terminal would garble UTF-8.
func FromEnvironment(getenv func(string) string) Language {
	for _, variable := range []string{"LC_ALL", "LC_MESSAGES", "LANG"} {
		if locale := getenv(variable); locale != "" {
			if getenv("TERM") == "linux" || strings.Contains(strings.ToLower(locale), ".gb") {
				return English
			}
			chosen, _ := Parse(locale)
			return chosen
		}
	}
	return English
}

// A catalogue has one message to a line, and no fallback to the other language. Only the lines
// that are said get parsed: all of them would take a tenth of a diagnosis.
var indexes = map[Language]func() map[string]string{
	English: sync.OnceValue(English.index),
	Chinese: sync.OnceValue(Chinese.index),
}

func (l Language) index() map[string]string {
	lines := make(map[string]string)
	files, _ := fs.Glob(catalogues, "*."+string(l)+".yaml") // they are embedded, so neither this nor reading fails
	for _, file := range files {
		content, _ := catalogues.ReadFile(file)
		for line := range strings.Lines(string(content)) {
			id, text, _ := strings.Cut(line, ": ")
			lines[id] = text
		}
	}
	return lines
}

// text is a message's template.
func (l Language) text(id string) (text string, err error) {
	if err := yaml.Unmarshal([]byte(indexes[l]()[id]), &text); err != nil || text == "" {
		return "", errors.Join(errors.New("no message "+id), err)
	}
	return text, nil
}

// Render fails on an unknown ID or a missing argument.
func (l Language) Render(m msg.Message) (string, error) {
	if m.IsZero() {
		return "", nil
	}
	text, err := l.text(m.ID)
	if err != nil {
		return "", err
	}
	args := m.Args
	if args == nil {
		args = map[string]string{}
	}
	return i18n.NewLocalizer(bundles[l], string(l)).Localize(&i18n.LocalizeConfig{
		DefaultMessage: &i18n.Message{ID: m.ID, Other: text}, TemplateData: args, TemplateParser: &template.TextParser{Option: "missingkey=error"},
	})
}

var bundles = map[Language]*i18n.Bundle{English: i18n.NewBundle(language.English), Chinese: i18n.NewBundle(language.MustParse(string(Chinese)))}

// Untranslated opens the text of a message that could not be rendered.
const Untranslated = "[[untranslated "

// Say renders a message. One that it cannot render, as from a newer wizard's
// session, still shows its ID and arguments.
func (l Language) Say(m msg.Message) string {
	text, err := l.Render(m)
	if err == nil {
		return text
	}
	text = Untranslated + m.ID
	for name, value := range m.Args {
		text += " " + name + "=" + value
	}
	return text + "]]"
}
