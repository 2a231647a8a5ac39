package ui

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"k8s-wizard/internal/view"
	"k8s-wizard/locales"
)

// keyboard yields one line for each read, as a terminal does.
type keyboard []string

func (k *keyboard) Read(p []byte) (int, error) {
	if len(*k) == 0 {
		return 0, io.EOF
	}
	n := copy(p, (*k)[0])
	*k = (*k)[1:]
	return n, nil
}

func TestLineMode(t *testing.T) {
	for name, tc := range map[string]struct {
		input    keyboard
		terminal bool
		fixes    int
		shows    string
	}{
		"confirmed":                   {keyboard{"4\n", "1\n", "yes\n", "q\n"}, true, 1, "Fixed and verified"},
		"switched to Chinese":         {keyboard{"L\n", "４\n", "1\n", "yes\n"}, true, 1, "修复成功"},
		"declined":                    {keyboard{"4\n", "1\n", "\n", "q\n"}, true, 0, "Type yes"},
		"end of input after the word": {keyboard{"4\n", "1\n", "yes"}, true, 0, "Type yes"},
		"typed ahead":                 {keyboard{"4\n", "1\nyes\n"}, true, 0, "Type yes"},
		"from a pipe":                 {keyboard{"4\n", "1\n", "yes\n"}, false, 0, "not a terminal"},
	} {
		t.Run(name, func(t *testing.T) {
			d := demoDialogue(t, "data-root")
			var out strings.Builder
			lines := NewLines(nil, &tc.input, &out, view.View{Language: locales.English})
			if tc.terminal {
				lines.Keyboard = func() (string, bool, error) {
					text, err := bufio.NewReader(&tc.input).ReadString('\n')
					return text, false, err
				}
			}
			d.Run(t.Context(), lines)
			if records, _ := d.Session.History(); len(records) != tc.fixes || !strings.Contains(out.String(), tc.shows) || strings.Contains(out.String(), "\x1b") {
				t.Errorf("%d fixes ran, want %d, %q and no escape code:\n%s", len(records), tc.fixes, tc.shows, out.String())
			}
		})
	}
}

func TestLineModeListsEachCheckOnce(t *testing.T) {
	d := demoDialogue(t, "cgroup-driver")
	var out strings.Builder
	d.Run(t.Context(), NewLines(nil, &keyboard{"2\n", "q\n"}, &out, view.View{Language: locales.English}))
	for _, check := range []string{"Cgroup drivers agree", "Disks have room", "Node is registered"} {
		if count := strings.Count(out.String(), check); count != 1 {
			t.Errorf("%q is listed %d times:\n%s", check, count, out.String())
		}
	}
}
