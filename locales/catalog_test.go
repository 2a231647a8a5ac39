package locales

import (
	"strings"
	"testing"
	"testing/fstest"

	"k8s-wizard/internal/msg"
)

func sampleCatalog(l Language) *catalog {
	return newCatalog(fstest.MapFS{
		"broken.en.yaml": {Data: []byte("broken.text: [\n")},
		"disks.en.yaml": {Data: []byte(`disk.folded: >-
  Two lines
  make one.
"disk.quoted": 'Its key is quoted: {{.name}}'
`)},
		"pods.en.yaml": {Data: []byte(`pod.restarts:
  one: "{{.count}} restart"
  other: "{{.count}} restarts"
pod.keys:
  plural: keys
  one: "{{.keys}} key of {{.count}}"
  other: "{{.keys}} keys of {{.count}}"
pod.running: "{{.count}} running"
`)},
		"pods.zh-CN.yaml": {Data: []byte(`pod.restarts: "重启 {{.count}} 次"`)},
	}, l)
}

func TestAnyYAMLAndPluralsAreRead(t *testing.T) {
	for want, m := range map[string]msg.Message{
		"Two lines make one.":  msg.New("disk.folded"),
		"Its key is quoted: a": msg.New("disk.quoted", "name", "a"),
		"0 restarts":           msg.New("pod.restarts", "count", "0"),
		"1 restart":            msg.New("pod.restarts", "count", "1"),
		"21 restarts":          msg.New("pod.restarts", "count", "21"),
		"? restarts":           msg.New("pod.restarts", "count", "?"),
		"1 key of 2":           msg.New("pod.keys", "keys", "1", "count", "2"),
		"2 keys of 1":          msg.New("pod.keys", "keys", "2", "count", "1"),
		"1 running":            msg.New("pod.running", "count", "1"),
	} {
		if got, err := sampleCatalog(English).render(m); got != want || err != nil {
			t.Errorf("got %q, want %q (%v)", got, want, err)
		}
	}
	if got, err := sampleCatalog(Chinese).render(msg.New("pod.restarts", "count", "1")); got != "重启 1 次" || err != nil {
		t.Errorf("got %q (%v)", got, err)
	}
}

func TestOnlyTheSubjectThatIsSpokenOfIsParsed(t *testing.T) {
	c := sampleCatalog(English)
	if _, err := c.find("pod.running"); err != nil || len(c.unparsed) != 2 {
		t.Errorf("%d files are left unparsed (%v)", len(c.unparsed), err)
	}
}

func TestAMissingMessageNamesTheFileThatDoesNotParse(t *testing.T) {
	if _, err := sampleCatalog(English).find("broken.text"); err == nil || !strings.Contains(err.Error(), "broken.en.yaml") {
		t.Errorf("got %v", err)
	}
	if got, err := sampleCatalog(Chinese).render(msg.New("disk.folded")); err == nil {
		t.Errorf("Chinese falls back to %q", got)
	}
}

func BenchmarkCatalog(b *testing.B) {
	for name, id := range map[string]string{"one subject": "raw", "every subject": "no.such.message"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _ = newCatalog(catalogues, English).find(id)
			}
		})
	}
}
