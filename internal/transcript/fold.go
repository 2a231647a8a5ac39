package transcript

import (
	"regexp"
	"strconv"
	"strings"

	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/view"
)

// stamp is what differs between repeats of one log line: dates, times of day, and Unix times.
var stamp = regexp.MustCompile(`(?:\b[IWEF]\d{4} |\d{4}[-/]\d\d[-/]\d\d[T ]|` +
	`\b[A-Z][a-z]{2} +\d+ )?\d\d:\d\d:\d\d(?:[.,]\d+)?(?: +\d+ )?|"ts":[\d.]+|\[\d+\]`)

// fold keeps the first of the log lines that differ only in their stamps, with their number.
// Without a stamp, a line may be configuration, so only a run of it folds.
func (w *writer) fold(text string) string {
	type repeated struct {
		line  string
		count int
	}
	var kept []*repeated
	first := make(map[string]*repeated)
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		gist := stamp.ReplaceAllString(line, "")
		if seen := first[gist]; seen != nil && (gist != line || seen == kept[len(kept)-1]) {
			seen.count++
			continue
		}
		first[gist] = &repeated{line, 1}
		kept = append(kept, first[gist])
	}
	var folded strings.Builder
	for _, r := range kept {
		if folded.WriteString(r.line + "\n"); r.count > 1 && strings.TrimSpace(r.line) != "" {
			folded.WriteString("    " + w.Say(msg.New("post.repeated", "count", strconv.Itoa(r.count))) + "\n")
		}
	}
	return folded.String()
}

func quotation(text string) []view.Line {
	var lines []view.Line
	for line := range strings.Lines(strings.TrimSpace(text)) {
		lines = append(lines, view.Line{Style: view.Quote, Text: strings.TrimRight(line, "\r\n")})
	}
	return lines
}
