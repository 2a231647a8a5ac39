package locales

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"k8s-wizard/internal/msg"
)

// entriesOf reads every file of a language.
func entriesOf(t *testing.T, language Language) map[string]entry {
	t.Helper()
	all := make(map[string]entry)
	for _, file := range newCatalog(catalogues, language).unparsed {
		entries, err := parseFile(file.content)
		if err != nil {
			t.Fatalf("%s: %v", file.name, err)
		}
		for id, e := range entries {
			if _, twice := all[id]; twice {
				t.Errorf("%s: %s is defined in two files", language, id)
			}
			all[id] = e
		}
	}
	return all
}

// catalogue has each message's text: of a plural, the form for many.
func catalogue(t *testing.T, language Language) map[string]string {
	t.Helper()
	texts := make(map[string]string)
	for id, e := range entriesOf(t, language) {
		texts[id] = e.Other
	}
	return texts
}

func TestEveryMessageIsWhole(t *testing.T) {
	for _, language := range Languages() {
		for id, e := range entriesOf(t, language) {
			takes := placeholders(e.Other)
			switch {
			case e.Other == "":
				t.Errorf("%s: %s has no text", language, id)
			case e.One == "":
			case language == Chinese:
				t.Errorf("%s has a singular, which Chinese never picks", id)
			case !slices.Contains(takes, cmp.Or(e.Plural, "count")):
				t.Errorf("%s has a singular, and no argument that picks it", id)
			case slices.ContainsFunc(placeholders(e.One), func(name string) bool { return !slices.Contains(takes, name) }):
				t.Errorf("the singular of %s takes more than %v", id, takes)
			}
		}
	}
}

var placeholder = regexp.MustCompile(`\{\{\.(\w+)\}\}`)

func placeholders(text string) []string {
	var names []string
	for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestCataloguesAreLevel(t *testing.T) {
	english, chinese := catalogue(t, English), catalogue(t, Chinese)
	for id, text := range english {
		translated, found := chinese[id]
		if !found {
			t.Errorf("%s is missing from zh-CN", id)
		} else if a, b := placeholders(text), placeholders(translated); !slices.Equal(a, b) {
			t.Errorf("%s takes %v in en and %v in zh-CN", id, a, b)
		}
		isSentence := len(strings.Fields(placeholder.ReplaceAllString(translated, ""))) > 3
		if isSentence && !strings.ContainsFunc(translated, func(r rune) bool { return unicode.Is(unicode.Han, r) }) {
			t.Errorf("%s is not translated: %q", id, translated)
		}
	}
	for id := range chinese {
		if _, found := english[id]; !found {
			t.Errorf("%s is missing from en", id)
		}
	}
}

func TestAMissingArgumentOrMessageShows(t *testing.T) {
	for _, m := range []msg.Message{msg.New("detail.up-for"), msg.New("no.such.message", "port", "6443")} {
		for _, language := range Languages() {
			if text := language.Say(m); !strings.HasPrefix(text, Untranslated+m.ID) {
				t.Errorf("%s says %q for %v", language, text, m)
			}
		}
	}
}

func TestAnArgumentIsNeverATemplate(t *testing.T) {
	const hostile = `{{.text}} <b>&`
	if got := English.Say(msg.New("raw", "text", hostile)); got != hostile {
		t.Errorf("got %q", got)
	}
}

func TestLanguageFollowsTheLocale(t *testing.T) {
	for _, tc := range []struct {
		env  map[string]string
		want Language
	}{
		{nil, English},
		{map[string]string{"LANG": "zh_CN.UTF-8"}, Chinese},
		{map[string]string{"LANG": "zh"}, Chinese},
		{map[string]string{"LANG": "zh_CN.UTF-8", "LC_MESSAGES": "en_US.UTF-8"}, English},
		{map[string]string{"LC_MESSAGES": "en_US", "LC_ALL": "zh_SG.utf8"}, Chinese},
		{map[string]string{"LANG": "zh_CN.UTF-8", "LC_ALL": "C"}, English},
		{map[string]string{"LANG": "zh_CN.GBK"}, English},
		{map[string]string{"LANG": "zh_CN.UTF-8", "TERM": "linux"}, English},
	} {
		if got := FromEnvironment(func(name string) string { return tc.env[name] }); got != tc.want {
			t.Errorf("%v: got %s, want %s", tc.env, got, tc.want)
		}
	}
}
