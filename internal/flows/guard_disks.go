package flows

import (
	"cmp"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// guardPodDisks keeps pods from starting on the bare mount point of a disk that holds their images or volumes.
func guardPodDisks(env Env, p *plan.Plan) error {
	if !hasStep(p, changesHost) || env.Node.Layout.Kubelet == (facts.Service{}) {
		return nil
	}
	disks, err := facts.UnmountedDisks.Ask(env, facts.None{})
	disks = slices.DeleteFunc(disks, func(disk facts.UnmountedDisk) bool { return settles(env, p, disk) })
	if err = unlessUnrecorded(err); err == nil && len(disks) == 0 || !mayStartPods(env, p) {
		return nil
	}
	var points []string
	for _, disk := range disks {
		if disk.ForNode || disk.ForVolumes {
			return msg.Fail("refuse.pods-unmounted", "mount", disk.Point, "place", declaredAt(disk))
		}
		points = append(points, disk.Point)
	}
	// Any other may hold a hostPath or a local volume, which only the cluster would know.
	if answer := strings.Join(points, ","); err == nil && isNew(p) && env.Answers[AnswerUnusedMounts] != answer {
		because := msg.New("because.unmounted", "mounts", strings.Join(points, ", "))
		return &Question{Key: AnswerUnusedMounts, Choices: []string{answer}, Statement: true, Because: because}
	}
	return err
}

// settles reports whether the plan mounts that disk or is about it, as one for etcd's own is.
func settles(env Env, p *plan.Plan, disk facts.UnmountedDisk) bool {
	if remedy := remedyOf(env, p); remedy.Has(MountsEtcdDisk) || remedy.Has(GivesUpEtcdDisk) {
		if etcd := env.Node.Layout.Etcd; etcd != nil {
			data, _ := facts.EtcdData.Ask(env, etcd.DataDir) // the plan came from it
			// No pod starts anew while only etcd's disk is dealt with, unless the kubelet itself is held.
			return data.Unmounted == disk.Point || !restartsNode(env, p)
		}
	}
	mount := mountStep(disk)
	return hasStep(p, func(s plan.Step) bool {
		return slices.Equal(s.Preview().Command, mount.Preview().Command)
	})
}

// mayStartPods is true where pods are down now, and the plan may be what they wait for.
func mayStartPods(env Env, p *plan.Plan) bool {
	if p.RestartsPods {
		return true
	}
	if !restartsNode(env, p) && !hasStep(p, mayUnblockPods) {
		return false
	}
	return env.Fails(runtimeCheck) || kubeletFailing(env) || env.Fails(podsCheck)
}

// restartsNode reports whether the plan starts the kubelet or the runtime.
func restartsNode(env Env, p *plan.Plan) bool {
	isNode := func(s facts.Service) bool {
		return s != facts.Service{} && (s == env.Node.Layout.Kubelet || s == env.Node.Layout.Runtime.Service)
	}
	return plan.Any(p.Steps, func(c *plan.Control) bool { return c.Starts() && isNode(c.Service) }) ||
		plan.Any(p.Steps, func(r *plan.Release) bool { return slices.ContainsFunc(r.Services, isNode) })
}

// mayUnblockPods leaves out what only stops things, so that the undo of a start is never refused.
func mayUnblockPods(s plan.Step) bool {
	c := plan.As[*plan.Control](s)
	return changesHost(s) && !s.Recovers() && (c == nil || c.Verb != plan.Stop && c.Verb != plan.Disable)
}

func declaredAt(disk facts.UnmountedDisk) string {
	return cmp.Or(disk.Unit, fstabFile+":"+itoa(disk.Line))
}

func mountStep(disk facts.UnmountedDisk) plan.Step {
	if disk.Unit != "" {
		return plan.Do(plan.Start, facts.Service{Unit: disk.Unit})
	}
	return reversible([]string{"mount", disk.Point}, []string{"umount", disk.Point}, plan.Sign{File: "/proc/self/mounts", Words: disk.Point})
}
