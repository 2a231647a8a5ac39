package flows

import (
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/logs"
)

// endings holds, for each signature's ID, the IDs of the lines that show its fault to be over.
var endings = make(map[string][]string)

// The causes refer to checks, which read endings: Go would refuse the cycle in a declaration.
func init() {
	add := func(signatures lines) {
		for _, s := range signatures {
			endings[s.ID] = s.endedBy.ids()
		}
	}
	add(liveMarkers)
	for _, cause := range Causes() {
		add(cause.signatures)
	}
}

// lastStanding finds the latest line of those signatures that no later line shows to be over.
func lastStanding(log facts.Log, signatures ...string) (logs.Match, bool) {
	for _, match := range slices.Backward(log.Matches) {
		if !slices.Contains(signatures, match.Signature) {
			continue
		}
		if end, ended := lastMatch(log, endings[match.Signature]...); !ended || end.End() <= match.End() {
			return match, true
		}
	}
	return logs.Match{}, false
}
