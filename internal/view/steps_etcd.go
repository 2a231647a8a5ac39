package view

import (
	"cmp"
	"path"
	"strconv"
	"strings"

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
	case s.Reset != nil && s.Reset.Flag != "":
		return msg.New("step.reset-again", "unit", s.Reset.Unit, "args", command(s.Reset.Args, 0).Text, "path", s.Reset.Flag)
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
