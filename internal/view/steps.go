package view

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/docker/go-units"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// Steps numbers a plan's steps, each with its diff or its command.
func (v View) Steps(p plan.Plan) []Line {
	var lines []Line
	for i, step := range p.Steps {
		line := Line{Indent: 1, Bullet: strconv.Itoa(i+1) + ".", Text: v.Step(step)}
		switch {
		case step.Always:
			line.Aside = v.Say(msg.New("step.always"))
		case step.Commits:
			line.Aside = v.Say(msg.New("step.commits"))
		case step.Final():
			line.Aside = v.Say(msg.New("preview.no-undo"))
		}
		lines = append(append(lines, line), v.toolLines(step.Rebuild)...)
		if step.Edit != nil {
			if target := step.Edit.Before.LinksTo; target != "" {
				lines = append(lines, Line{Style: Caution, Indent: 4, Text: v.Say(msg.New("step.through-link", "path", target))})
			}
			diff, _ := step.Edit.Diff() // it was proved to apply when it was planned
			lines = append(lines, diffLines(diff, 4)...)
		}
		if note := runNote(step.Run); !note.IsZero() && p.Undoes == "" {
			lines = append(lines, Line{Style: Muted, Indent: 4, Text: v.Say(note)})
		}
	}
	return lines
}

func runNote(run *plan.Run) msg.Message {
	switch {
	case run == nil:
	case run.Evidence:
		return msg.New("step.saves-output")
	case run.Keep != nil:
		return msg.New("step.keeps", "paths", strings.Join(run.Keep, ", "))
	case run.Undo != nil:
		return msg.New("step.undone-by", "command", command(run.Undo, 0).Text)
	}
	return msg.Message{}
}

// Step says what one step does.
func (v View) Step(s plan.Step) string {
	switch {
	case s.Edit != nil && s.Edit.Replace != nil && s.Edit.Replace.Absent:
		return v.Say(msg.New("step.move-aside", "path", s.Edit.File.String()))
	case s.Edit != nil && s.Edit.Creates():
		return v.Say(msg.New("step.create", "path", s.Edit.File.String(), "mode", fmt.Sprintf("%04o", s.Edit.NewFileMode())))
	case s.Edit != nil:
		return v.Say(msg.New("step.edit", "path", s.Edit.File.String()))
	case s.Control != nil:
		return command(s.Control.Command(), 0).Text
	case s.Test != nil:
		return command(s.Test.Command(), 0).Text
	case s.Object() != "", s.DeletePod != nil, s.Await != nil:
		return v.Say(clusterStep(s))
	case s.Run != nil:
		return command(s.Run.Args, 0).Text
	case s.Restore != nil:
		return v.Say(msg.New("step.restore", "paths", strings.Join(s.Files(), ", ")))
	case s.MoveAside != nil:
		return v.Say(msg.New("step.set-aside", "path", s.MoveAside.Path))
	case s.PutBack != nil && s.PutBack.Displaces:
		return v.Say(msg.New("step.swap-back", "path", s.PutBack.Path, "aside", s.PutBack.From))
	case s.PutBack != nil:
		return v.Say(msg.New("step.put-back", "path", s.PutBack.Path, "aside", s.PutBack.From))
	case s.Sysctl != nil && s.Sysctl.From == "":
		return v.Say(msg.New("step.sysctl", "key", s.Sysctl.Key, "to", s.Sysctl.To))
	case s.Sysctl != nil:
		return v.Say(msg.New("step.sysctl-from", "key", s.Sysctl.Key, "from", s.Sysctl.From, "to", s.Sysctl.To))
	case s.Truncate != nil && s.Truncate.Size == 0:
		return v.Say(msg.New("step.truncate", "path", s.Truncate.Path))
	case s.Truncate != nil:
		return v.Say(msg.New("step.truncate-sized", "path", s.Truncate.Path, "size", units.BytesSize(float64(s.Truncate.Size))))
	case s.Rotate != nil:
		return v.Say(msg.New("step.rotate", "kubeconfig", s.Rotate.Kubeconfig, "path", s.Rotate.Pair))
	case s.Safeguard != nil:
		return v.Say(safeguardStep(*s.Safeguard))
	case s.Recovers():
		return v.Say(etcdStep(s))
	}
	return ""
}

func clusterStep(s plan.Step) msg.Message {
	object := plan.ObjectName(s.Object())
	switch {
	case s.Scale != nil:
		kind := cmp.Or(map[string]string{facts.StatefulSets: "StatefulSet"}[s.Scale.Kind], "Deployment")
		return msg.New("step.scale", "kind", kind, "name", s.Scale.Namespace+"/"+s.Scale.Deployment, "from", strconv.Itoa(int(s.Scale.From)), "to", strconv.Itoa(int(s.Scale.To)))
	case s.SetField != nil && s.SetField.Source != nil:
		return msg.New("step.copy-field", "field", s.SetField.Name(), "source", plan.ObjectName(s.SetField.Source.Object)+" "+s.SetField.Source.Field.String())
	case s.SetField != nil && facts.IsDigest(s.SetField.To):
		return msg.New("step.restore-field", "field", s.SetField.Name())
	case s.SetField != nil && facts.IsDigest(s.SetField.From) && s.SetField.To == facts.Absent:
		return msg.New("step.remove-field", "field", s.SetField.Name())
	case s.SetField != nil:
		return msg.New("step.set-field", "field", s.SetField.Name(), "from", s.SetField.From, "to", s.SetField.To)
	case s.Policy != nil && s.Policy.Relax:
		return msg.New("step.relax", "object", object, "names", strings.Join(s.Policy.Webhooks, ", "))
	case s.Policy != nil:
		return msg.New("step.enforce", "object", object, "names", strings.Join(s.Policy.Webhooks, ", "))
	case s.Delete != nil:
		return msg.New("step.delete-object", "object", object)
	case s.Recreate != nil:
		return msg.New("step.restore", "paths", object)
	case s.DeletePod != nil && s.DeletePod.Evict:
		return msg.New("step.evict-pod", "pod", s.DeletePod.Pod.String())
	case s.DeletePod != nil:
		return msg.New("step.delete-pod", "pod", s.DeletePod.Pod.String())
	case s.Await.Pods > 1:
		return msg.New("step.await-pods", "service", s.Await.Service.String(), "count", strconv.Itoa(s.Await.Pods))
	case s.Await.Retry != "":
		return msg.New("step.retry-and-await", "object", plan.ObjectName(s.Await.Retry), "service", s.Await.Service.String())
	}
	return msg.New("step.await", "service", s.Await.Service.String())
}
