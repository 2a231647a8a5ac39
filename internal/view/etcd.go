package view

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

func safeguardStep(s plan.Safeguard) msg.Message {
	paths := strings.Join(s.Paths(), ", ")
	switch {
	case s.Member != nil:
		return msg.New("step.safeguard-live", "paths", paths, "dir", path.Join(s.Into, s.Folder()))
	case s.Into != "":
		return msg.New("step.safeguard-into", "paths", paths, "dir", path.Join(s.Into, s.Folder()))
	}
	return msg.New("step.safeguard", "paths", paths)
}

func etcdStep(s plan.Step) msg.Message {
	switch {
	case s.Hold != nil && s.Hold.Manifests != nil:
		return msg.New("step.hold-pods", "names", strings.Join(s.Hold.Names(), ", "))
	case s.Hold != nil && s.Hold.Strays != "":
		return msg.New("step.hold-strays", "names", strings.Join(s.Hold.Names(), ", "))
	case s.Hold != nil:
		return msg.New("step.hold", "names", strings.Join(s.Hold.Names(), ", "))
	case s.Release != nil && s.Release.Copy != "":
		return msg.New("step.release-copy", "path", s.Release.Copy, "to", s.Release.Manifests[0])
	case s.Release != nil && s.Release.Manifests != nil:
		return msg.New("step.release-pods", "names", strings.Join(s.Release.Names(), ", "))
	case s.Release != nil:
		return msg.New("step.release", "names", strings.Join(s.Release.Names(), ", "))
	case s.Gate != nil:
		return gateStep(*s.Gate)
	case s.Rebuild != nil && s.Rebuild.Tool == nil:
		return msg.New("step.stage", "path", s.Rebuild.Snapshot, "dir", s.Rebuild.Workspace)
	case s.Rebuild != nil:
		return msg.New("step.rebuild", "path", cmp.Or(s.Rebuild.Snapshot, path.Join(s.Rebuild.DataDir, "member")), "dir", s.Rebuild.Workspace)
	case s.Swap != nil:
		return msg.New("step.swap", "path", s.Swap.Live, "spare", s.Swap.Spare)
	case s.Reset != nil:
		return msg.New("step.reset", "unit", s.Reset.Unit, "args", command(s.Reset.Args, 0).Text)
	case s.Own != nil && s.Own.Back != nil:
		return msg.New("step.own-back", "path", s.Own.Dir)
	case s.Own != nil:
		return msg.New("step.own", "path", s.Own.Dir, "owner", strconv.Itoa(s.Own.Owner.UID)+":"+strconv.Itoa(s.Own.Owner.GID))
	case s.Place != nil:
		return msg.New("step.place", "path", s.Place.Snapshot, "to", s.Place.To)
	}
	return orderStep(*s.Order)
}

func gateStep(gate plan.Gate) msg.Message {
	switch {
	case gate.Gone != nil:
		return msg.New("step.gate-gone")
	case gate.Closed != "":
		return msg.New("step.gate-closed", "path", gate.Closed)
	}
	return msg.New("step.gate-silent")
}

func orderStep(order plan.Order) msg.Message {
	switch order.Verb {
	case plan.Compact:
		return msg.New("step.compact")
	case plan.Defragment:
		return msg.New("step.defragment", "url", order.Via.URL)
	case plan.DisarmSpace:
		return msg.New("step.disarm")
	case plan.RemoveMember:
		return msg.New("step.remove-member", "id", order.ID, "url", order.Via.URL)
	case plan.AddLearner:
		return msg.New("step.add-learner", "url", order.PeerURL)
	default:
		return msg.New("step.promote")
	}
}

// toolLines is the command that a rebuild runs.
func (v View) toolLines(rebuild *plan.Rebuild) []Line {
	if rebuild == nil || rebuild.Tool == nil {
		return nil
	}
	lines := []Line{command(rebuild.Tool.Args, 4)}
	if image := rebuild.Tool.Image; image != "" {
		lines = append(lines, Line{Style: Muted, Indent: 4, Text: v.Say(msg.New("step.in-image", "image", image))})
	}
	return lines
}

// verdicts says of checksum, database and token whether each verifies.
func (v View) verdicts(s flows.Snapshot) string {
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
func (v View) Snapshots(list []flows.Snapshot) []Line {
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

// SnapshotsJSON is what snapshots prints.
type SnapshotsJSON struct {
	Schema    int            `json:"schema"`
	Snapshots []snapshotJSON `json:"snapshots"`
}

type snapshotJSON struct {
	Path         string         `json:"path"`
	Size         int64          `json:"size"`
	Taken        time.Time      `json:"taken"`
	Usable       bool           `json:"usable"`
	Checksum     string         `json:"checksum"`
	Database     string         `json:"database"`
	Token        facts.TokenFit `json:"token,omitempty"`
	Revision     int64          `json:"revision,omitempty"`
	Keys         int64          `json:"keys,omitempty"`
	LosesSeconds int64          `json:"loses_seconds"`
	Detail       string         `json:"detail,omitempty"`
}

// SnapshotsJSON is the list in the public format.
func (v View) SnapshotsJSON(list []flows.Snapshot) SnapshotsJSON {
	return SnapshotsJSON{Schema: Schema, Snapshots: convert(list, func(s flows.Snapshot) snapshotJSON {
		database := "unread"
		if s.Contents.Damage != "" {
			database = string(facts.SnapshotCorrupt)
		} else if s.Contents.Revision > 0 {
			database = string(facts.SnapshotSound)
		}
		return snapshotJSON{
			Path: s.Path, Size: s.Size, Taken: s.Modified, Usable: s.Usable(), Checksum: cmp.Or(string(s.State), "unread"), Database: database, Token: s.Contents.Fit,
			Revision: s.Contents.Revision, Keys: s.Contents.Keys, LosesSeconds: int64(s.Loses.Seconds()), Detail: cmp.Or(s.Detail, s.Contents.Damage),
		}
	})}
}
