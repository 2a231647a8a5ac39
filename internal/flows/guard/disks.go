package guard

import (
	"cmp"
	"slices"
	"strings"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/flows/repair"
	"k8s-wizard/internal/human"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// guardDockerRoot keeps Docker from beginning an empty data root on the bare mount point of its disk.
// Docker's own settings tell which disk that is, so this holds even where no pod would start.
func guardDockerRoot(env diagnosis.Env, p *plan.Plan) error {
	runtime := env.Node.Layout.Runtime
	if runtime.Name != facts.Docker || !isNew(p) || !starts(p, runtime.Service) {
		return nil
	}
	docker, err := facts.DockerOnDisk.Ask(env, facts.None{})
	if err != nil || docker.Unmounted == "" {
		return UnlessUnrecorded(err)
	}
	mounted := func(disk facts.UnmountedDisk) bool { return disk.Point == docker.Unmounted && settles(env, p, disk) }
	if slices.ContainsFunc(diagnosis.Optional(env, facts.UnmountedDisks, facts.None{}), mounted) {
		return nil
	}
	return msg.Fail("refuse.unmounted", "mount", docker.Unmounted)
}

// guardPodDisks keeps pods from starting on the bare mount point of a disk that holds their images or volumes.
func guardPodDisks(env diagnosis.Env, p *plan.Plan) error {
	if !hasStep(p, changesHost) || env.Node.Layout.Kubelet == (facts.Service{}) {
		return nil
	}
	disks, err := facts.UnmountedDisks.Ask(env, facts.None{})
	disks = slices.DeleteFunc(disks, func(disk facts.UnmountedDisk) bool { return settles(env, p, disk) })
	if err = UnlessUnrecorded(err); err == nil && len(disks) == 0 || !mayStartPods(env, p) {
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
	if answer := strings.Join(points, ","); err == nil && isNew(p) && env.Answers[ids.AnswerUnusedMounts] != answer {
		because := msg.New("because.unmounted", "mounts", strings.Join(points, ", "))
		return &diagnosis.Question{
			Key: ids.AnswerUnusedMounts, Choices: []string{answer}, Statement: true, Because: because,
		}
	}
	return err
}

// settles reports whether the plan mounts that disk or is about it, as one for etcd's own is.
func settles(env diagnosis.Env, p *plan.Plan, disk facts.UnmountedDisk) bool {
	if remedy := remedyOf(env, p); remedy.Has(ids.MountsEtcdDisk) || remedy.Has(ids.GivesUpEtcdDisk) {
		if etcd := env.Node.Layout.Etcd; etcd != nil {
			data := diagnosis.Need(env, facts.EtcdData, etcd.DataDir)
			// No pod starts anew while only etcd's disk is dealt with, unless the kubelet itself is held.
			return data.Unmounted == disk.Point || !restartsNode(env, p)
		}
	}
	mount := repair.MountStep(disk)
	return hasStep(p, func(s plan.Step) bool {
		return slices.Equal(s.Preview().Command, mount.Preview().Command)
	})
}

// mayStartPods is true where pods are down now, or may be, and the plan may be what they wait for.
func mayStartPods(env diagnosis.Env, p *plan.Plan) bool {
	if p.RestartsPods {
		return true
	}
	if !restartsNode(env, p) && !hasStep(p, mayUnblockPods) {
		return false
	}
	return env.MayFail(ids.RuntimeCheck) || kubeletMayFail(env) || env.MayFail(ids.PodsCheck)
}

func kubeletMayFail(env diagnosis.Env) bool {
	return inspect.KubeletFailing(env) || env.MayFail(ids.KubeletRunningCheck)
}

// restartsNode reports whether the plan starts the kubelet or the runtime.
func restartsNode(env diagnosis.Env, p *plan.Plan) bool {
	return starts(p, env.Node.Layout.Kubelet) || starts(p, env.Node.Layout.Runtime.Service)
}

// mayUnblockPods leaves out what only stops things, so that the undo of a start is never refused.
func mayUnblockPods(s plan.Step) bool {
	c := plan.As[*plan.Control](s)
	return changesHost(s) && !s.Recovers() && (c == nil || c.Verb != plan.Stop && c.Verb != plan.Disable)
}

func declaredAt(disk facts.UnmountedDisk) string {
	return cmp.Or(disk.Unit, inspect.FstabFile+":"+human.Int(disk.Line))
}
