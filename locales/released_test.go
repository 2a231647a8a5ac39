package locales

import (
	"os"
	"strings"
	"testing"

	"k8s-wizard/internal/msg"
)

// Journals and sessions hold message IDs with their arguments, and must stay readable in every later release.
func TestEveryMessageThatAReleaseCouldStoreStillRenders(t *testing.T) {
	list, err := os.ReadFile("testdata/stored-messages.txt")
	if err != nil || len(list) == 0 {
		t.Fatalf("the list has %d bytes: %v", len(list), err)
	}
	for line := range strings.Lines(string(list)) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0] == "#" {
			continue
		}
		stored := msg.Message{ID: words[0], Args: make(map[string]string)}
		for _, name := range words[1:] {
			stored.Args[name] = "value"
		}
		for _, language := range Languages() {
			if _, err := language.Render(stored); err != nil {
				t.Errorf("%s: %v\nKeep %s, with no new argument; move it to the retired catalogues if it is no longer used.", language, err, stored.ID)
			}
		}
	}
}
