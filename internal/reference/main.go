// Command reference writes the pages of docs that come from the code: the causes and the trees.
package main

import (
	"log"
	"os"
	"path/filepath"
	"strings"

	"k8s-wizard/internal/msg"
	"k8s-wizard/locales"
)

//go:generate go run .

const docs = "../../docs"

func main() {
	for name, text := range pages() {
		if err := os.WriteFile(filepath.Join(docs, name), []byte(text), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// pages gives the text of each, by file name.
func pages() map[string]string {
	all := make(map[string]string)
	for _, language := range locales.Languages() {
		all[fileName("causes", language)] = causesPage(language)
		all[fileName("trees", language)] = treesPage(language)
	}
	return all
}

func fileName(topic string, language locales.Language) string {
	if language == locales.English {
		return topic + ".md"
	}
	return topic + "." + string(language) + ".md"
}

// page is Markdown in one language.
type page struct {
	strings.Builder
	locales.Language
}

func newPage(language locales.Language, topic string, title, about msg.Message) *page {
	p, other := &page{Language: language}, language.Other()
	p.line("# ", p.Say(title), "\n")
	p.line("[", other.Say(msg.New("reference.language")), "](", fileName(topic, other), ")\n")
	p.line(p.Say(about), "\n", p.Say(msg.New("reference.generated")))
	return p
}

func (p *page) line(parts ...string) { p.WriteString(strings.Join(parts, "") + "\n") }

// prose says a message that was written for a terminal, where no character is markup.
func (p *page) prose(m msg.Message) string { return markup.Replace(p.Say(m)) }

var markup = strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "[", `\[`)
