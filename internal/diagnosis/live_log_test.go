package diagnosis_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/logs"
)

func TestALineCountsWithinItsWindowAndUntilItsRecovery(t *testing.T) {
	now := time.Date(2024, 3, 9, 2, 0, 0, 0, time.UTC)
	started := diagnosis.Line("started", "started")
	about := diagnosis.Signatures{
		diagnosis.Proves("click", "click").Unless("door"), diagnosis.Hints("cough", "cough"),
	}.Until(started)
	type line struct {
		text string
		ago  time.Duration
	}
	const unstamped = -1
	recent := diagnosis.Within(time.Minute)
	for name, tc := range map[string]struct {
		log    []line
		about  diagnosis.Signatures
		window diagnosis.Window
		want   []string
	}{
		"newest first": {
			[]line{{"click", 9 * time.Second}, {"cough", 0}}, about, recent, []string{"cough", "click"},
		},
		"without hints": {
			[]line{{"click", 9 * time.Second}, {"cough", 0}}, about.Firm(), recent, []string{"click"},
		},
		"too old": {[]line{{"click", time.Hour}}, about, recent, nil},
		"silence is no recovery": {
			[]line{{"click", time.Hour}}, about, diagnosis.AnyTime, []string{"click"},
		},
		"recovered": {[]line{{"click", 0}, {"started", 0}}, about, recent, nil},
		"again after a recovery": {
			[]line{{"cough", 0}, {"started", 0}, {"click", 0}}, about, recent, []string{"click"},
		},
		"no time, no window":                 {[]line{{"click", unstamped}}, about, recent, nil},
		"ruled out since a bundle was saved": {[]line{{"click of a door", 0}}, about, recent, nil},
	} {
		log := diagnosis.Log{Log: facts.Log{ReadAt: now}}
		for i, l := range tc.log {
			match := logs.Match{Signature: strings.Fields(l.text)[0], Text: l.text, LastLine: i + 1}
			if l.ago != unstamped {
				match.Last = now.Add(-l.ago)
			}
			log.Matches = append(log.Matches, match)
		}
		var got []string
		for _, match := range log.Current(tc.about, tc.window) {
			got = append(got, match.Signature)
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
