package etcd

import (
	"cmp"
	"path"
	"slices"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// usableData refuses to work on a directory that is not the real one, or that RKE is working on.
func usableData(env diagnosis.Env, etcd *facts.Etcd) (facts.DataDir, error) {
	data, err := facts.EtcdData.Ask(env, etcd.DataDir)
	switch {
	case etcd.Absent && etcd.ManifestAt == "":
		return data, msg.Fail("refuse.no-etcd-manifest", "path", etcd.Manifest)
	case data.Unmounted != "":
		return data, diagnosis.ErrDoesNotApply
	}
	if process := inspect.ServiceState(env, etcd.Service); etcd.Service.Container != "" && !process.Exists {
		return data, diagnosis.ErrDoesNotApply
	}
	return data, cmp.Or(err, noInstallerRestore(env))
}

// controlPlaneHold is what caches etcd's objects here, and must forget them when the data changes beneath it.
func controlPlaneHold(env diagnosis.Env) (hold plan.Hold) {
	for _, name := range []string{inspect.APIServerName, "kube-controller-manager", "kube-scheduler"} {
		service := distro.Of(env.Node).ControlPlaneService(name)
		if service == (facts.Service{}) {
			continue
		}
		if dir := env.Node.Kubelet.StaticPodDir; dir != "" && service.Container == "" {
			manifest := path.Join(dir, name+".yaml")
			if file := diagnosis.Need(env, facts.FileAt, facts.Location{Path: manifest}); file.SHA256 != "" {
				hold.Manifests = append(hold.Manifests, manifest)
				continue
			}
		}
		// Without etcd they keep crashing, so whether one runs at this moment says nothing.
		if process := inspect.ServiceState(env, service); process.Enabled || process.Exists && service.Container != "" {
			hold.Services = append(hold.Services, service)
		}
	}
	return hold
}

// whileStopped puts steps between stopping the member and starting it again.
func whileStopped(env diagnosis.Env, etcd *facts.Etcd, data facts.DataDir, steps ...plan.Step) []plan.Step {
	return betweenHolds(distro.Of(env.Node).StopEtcd(etcd), plan.Hold{}, data, steps)
}

// whileAllStopped restarts the control plane too.
func whileAllStopped(env diagnosis.Env, etcd *facts.Etcd, data facts.DataDir, steps ...plan.Step) []plan.Step {
	return betweenHolds(distro.Of(env.Node).StopEtcd(etcd), controlPlaneHold(env), data, steps)
}

// betweenHolds stops etcd's clients and then the member, and after the steps starts them in the opposite order.
func betweenHolds(member, clients plan.Hold, data facts.DataDir, steps []plan.Step) []plan.Step {
	stop := member
	stop.Empty = !data.HasWAL
	before, after := []plan.Step{{Action: &stop}}, []plan.Step{{Action: (*plan.Release)(&member)}}
	if clients.Names() != nil {
		before = slices.Insert(before, 0, plan.Step{Action: &clients})
		after = append(after, plan.Step{Action: (*plan.Release)(&clients)})
	}
	if pods := slices.Concat(clients.Manifests, member.Manifests); len(pods) > 0 {
		before = append(before, plan.Step{Action: &plan.Gate{Gone: pods}})
	}
	return slices.Concat(before, steps, after)
}

// memberRelease is the step that starts etcd.
func memberRelease(steps []plan.Step) *plan.Step {
	return &steps[slices.IndexFunc(steps, func(s plan.Step) bool {
		release := plan.As[*plan.Release](s)
		return release != nil && release.DataDir != ""
	})]
}
