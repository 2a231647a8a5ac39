package view

import (
	"cmp"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/etcdstate"
	"k8s-wizard/internal/msg"
)

// verdicts says of checksum, database and token whether each verifies.
func (v View) verdicts(s etcdstate.Snapshot) string {
	if s.IsOtherFile() {
		return v.Say(msg.New("input.not-a-snapshot"))
	}
	said := []msg.Message{msg.New("snapshot.checksum." + cmp.Or(string(s.State), "unread"))}
	switch {
	case s.Contents.Damage != "":
		said = append(said, msg.New("snapshot.database-damaged"))
	case s.Contents.Revision > 0:
		said = append(said, msg.New("snapshot.database-sound"))
	case s.State == facts.SnapshotSound:
		said = append(said, msg.New("snapshot.database-unread"))
	}
	if s.Contents.Fit != "" {
		said = append(said, msg.New("snapshot.token."+string(s.Contents.Fit)))
	}
	return strings.Join(convert(said, v.Say), v.Say(msg.New("snapshot.and")))
}

// Snapshots lists them, newest first, and what a restore of each would lose.
func (v View) Snapshots(list []etcdstate.Snapshot) []Line {
	if len(list) == 0 {
		return []Line{v.Line(Caution, msg.New("snapshot.none"))}
	}
	var blocks [][]Line
	for _, s := range list {
		verdict := Line{Style: Good, Indent: 2, Text: v.verdicts(s)}
		block := []Line{{Style: Heading, Text: s.Path}, {Indent: 2, Text: v.Say(s.Summary())}}
		if !s.Usable() {
			verdict.Style = Bad
		}
		blocks = append(blocks, slices.Concat(block, []Line{verdict}, quote(cmp.Or(s.Detail, s.Contents.Damage), 4)))
	}
	return Sections(blocks...)
}
