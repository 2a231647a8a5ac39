package logs

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func resultOf(t *testing.T, lines []string, opts Options) Result {
	t.Helper()
	opts.Now = testNow()
	result, err := Scan(strings.NewReader(strings.Join(lines, "\n")), mountSignatures(), opts)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestANewestFirstLogGivesTheSameMatches(t *testing.T) {
	// The longest spans several chunks. The journal's stamps are all in one second, so only klog's tell the order.
	for _, count := range []int{2, 9, 3500} {
		for _, name := range []string{"klog", "syslog", "json-file", "CRLF"} {
			lines, _ := storeLog(rand.New(rand.NewPCG(9, uint64(count))), count)
			lines = strings.Split(everyForm()[name](strings.Join(lines, "\n")), "\n")
			want := resultOf(t, lines, Options{})
			slices.Reverse(lines)
			got := resultOf(t, lines, Options{})
			for i := range got.Matches {
				m := &got.Matches[i]
				m.FirstPart, m.LastPart = 0, 0
				if source := lines[got.LineInFile(m.LastLine)-1]; !strings.Contains(source, m.Text[:len("E0309 02:00:00.000000")]) {
					t.Errorf("%s: %q is not from %q", name, m.Text, source)
				}
			}
			if want.NewestFirst || !got.NewestFirst || !reflect.DeepEqual(got.Matches, want.Matches) {
				t.Errorf("%d lines of %s:\n got %+v\nwant %+v", count, name, got, want)
			}
		}
	}
}

func TestAStepBackInTimeDoesNotTurnALogOver(t *testing.T) {
	at := func(minutes ...int) (lines []string) {
		for _, minute := range minutes {
			lines = append(lines, fmt.Sprintf("I0309 02:%02d:00.000001 7 a.go:1] tick", minute))
		}
		return lines
	}
	for name, result := range map[string]Result{
		"a clock set back":      resultOf(t, at(50, 51, 10, 11), Options{}),
		"two zones":             resultOf(t, append(at(50), `time="2025-03-08T01:00:00Z" level=info msg=tick`), Options{}),
		"an order that is sure": resultOf(t, at(50, 10), Options{OldestFirst: true}),
	} {
		if result.NewestFirst {
			t.Errorf("%s was read newest first", name)
		}
	}
}
