// Package locales holds every sentence a user reads, in English and Simplified Chinese.
package locales

import (
	"embed"
	"strings"
	"sync"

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

// Render fails on an unknown ID or a missing argument. There is no fallback to the other language.
func (l Language) Render(m msg.Message) (string, error) {
	if m.IsZero() {
		return "", nil
	}
	return catalogs[l]().render(m)
}

var catalogs = map[Language]func() *catalog{
	English: sync.OnceValue(func() *catalog { return newCatalog(catalogues, English) }),
	Chinese: sync.OnceValue(func() *catalog { return newCatalog(catalogues, Chinese) }),
}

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
