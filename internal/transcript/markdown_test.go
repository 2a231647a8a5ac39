package transcript

import (
	"bytes"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"

	"k8s-wizard/internal/fixes"
	"k8s-wizard/locales"
)

var (
	tag  = regexp.MustCompile(`<[^>]*>`)
	code = regexp.MustCompile(`(?s)<code.*?</code>`)
)

// rendered is the post on a forum that lets any HTML through.
func rendered(t *testing.T, post string) string {
	t.Helper()
	forum := goldmark.New(
		goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.TaskList),
		goldmark.WithRendererOptions(renderer.WithUnsafe()),
	)
	var page bytes.Buffer
	if err := forum.Convert([]byte(post), &page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

// shown is the text that a reader sees.
func shown(t *testing.T, post string) string {
	t.Helper()
	return html.UnescapeString(tag.ReplaceAllString(rendered(t, post), ""))
}

// structureOf leaves out code spans, which any word may be set in.
func structureOf(page string) []string {
	return slices.DeleteFunc(tag.FindAllString(page, -1), func(tag string) bool { return tag == "<code>" || tag == "</code>" })
}

func TestWhatASiteWouldActOnIsSetAsCode(t *testing.T) {
	for _, word := range []string{"@admin", "#123", "https://a.example/b_c", "--cgroup-driver", ":fire:", "registry.k8s.io", "`@a"} {
		page := rendered(t, prose("see ("+word+"), 见"+word+"。"))
		if strings.Count(page, "<code>"+word+"</code>") != 2 {
			t.Errorf("%s is rendered as %s", word, page)
		}
	}
}

func TestTextFromTheNodeCannotBreakOut(t *testing.T) {
	for _, language := range locales.Languages() {
		structure := structureOf(rendered(t, plain(t, incident("harmless", fixes.Failed), language)))
		for _, hostile := range []string{
			"`", "``a`", "```\n# out\n```", "````\n<h1>out</h1>", "~~~\nout", "a\r```\r# out",
			"<script>alert(1)</script>", "</code></pre><img src=x>", "<!--", "&lt;b&gt; &#64;admin",
			"@admin", "`@admin`", "(@admin", "--> <b>", "**bold** _it_ ~~gone~~", "![x](x.png) [a](b)", "[a]: b", "[ ] task", `ends in \`,
			"# heading", "> quote", "- item", "+ item", "1. item", "7)", "---", "===", "a\n===", "      indented", "trailing  ", "a | b\n-|-",
			"\x1b[2J\x1b]0;title\x07\u009b1m\u202eout\x00",
		} {
			post := plain(t, incident(hostile, fixes.Failed), language)
			page := rendered(t, post)
			if !slices.Equal(structureOf(page), structure) {
				t.Errorf("%q changes the structure:\n%s", hostile, post)
			}
			if strings.Contains(code.ReplaceAllString(page, ""), "@admin") {
				t.Errorf("%q mentions a user:\n%s", hostile, post)
			}
			if strings.ContainsFunc(post, func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
				t.Errorf("%q leaves a control character: %q", hostile, post)
			}
		}
	}
}

func TestEscapingLosesNoText(t *testing.T) {
	for _, text := range []string{"a_b_c *d* [e] <f> &amp; ~g~ #h `i` \\j | k", "1. first", "-x", "192.0.2.1:6443", "7)"} {
		if got := strings.TrimSpace(shown(t, prose(text))); got != text {
			t.Errorf("prose shows %q as %q", text, got)
		}
		if got := strings.TrimSpace(shown(t, inlineCode(text))); got != text {
			t.Errorf("code shows %q as %q", text, got)
		}
	}
}
