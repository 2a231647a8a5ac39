package flows

import (
	"path"
	"slices"
	"strings"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const componentsCheck CheckID = "node-containers"

var _ = etcdSubject.AddCheck(Check{
	ID:        componentsCheck,
	Run:       checkComponents,
	DependsOn: []CheckID{runtimeCheck},
})

const DockerDataRootChanged CauseID = "docker-data-root-changed"

var _ = etcdSubject.AddCause(Cause{
	ID:       DockerDataRootChanged,
	Symptom:  Etcd,
	Layer:    RuntimeLayer,
	Check:    componentsCheck,
	Explains: []CauseID{EtcdContainerMissing, ServerUnreachable},
	Remedies: []Remedy{{ID: "restore-data-root", Plan: restoreDataRoot}},
	Inspect:  []string{"docker", "info"},
	Guide: func(env Env, _ Finding) []Instruction {
		lost, _ := lostComponents(env)
		keep := advise(msg.New("guide.do-not-clean"))
		switch {
		case lost.unmounted != "":
			return []Instruction{keep,
				advise(msg.New("guide.stop-docker"), "systemctl", "stop", "docker.socket", "docker"),
				advise(msg.New("guide.mount"), "mount", lost.unmounted),
				advise(msg.New("guide.start-docker"), "systemctl", "start", "docker")}
		case lost.driver != "":
			return []Instruction{keep, advise(msg.New("guide.storage-driver", "driver", lost.driver))}
		}
		return []Instruction{keep, advise(msg.New("guide.move-data-root", "from", lost.root, "to", lost.docker.Root))}
	},
})

const EtcdContainerMissing CauseID = "etcd-container-missing"

var _ = etcdSubject.AddCause(Cause{
	ID:         EtcdContainerMissing,
	Symptom:    Etcd,
	Layer:      DatastoreLayer,
	Check:      componentsCheck,
	Explains:   []CauseID{ServerUnreachable},
	Remedies:   []Remedy{safeguardRemedy},
	Signatures: etcdContainerMissingLines,
	Inspect:    []string{"docker", "info"},
	Guide: func(env Env, _ Finding) []Instruction {
		steps := []Instruction{advise(msg.New("guide.do-not-clean")), advise(msg.New("guide.copy-off-host"))}
		if etcd := env.Node.Layout.Etcd; etcd != nil {
			switch data, err := facts.EtcdData.Ask(env, etcd.DataDir); {
			case data.HasWAL:
				return append(steps, advise(msg.New("guide.recreate-etcd", "path", etcd.DataDir)), advise(msg.New("guide.restore-last")))
			case err == nil && data.Unmounted == "":
				return append(steps, advise(msg.New("guide.restore-only")))
			}
		}
		return append(steps, advise(msg.New("guide.do-not-restore-yet")))
	},
})

var etcdContainerMissingLines = lines{
	suggests("rke-no-etcd-container", "No such container: etcd").unless("No such container: etcd-").capturing(rkeHost),
}.until(etcdRestored, rkeDone)

// loss is the node containers that Docker does not show, and where they may be instead.
type loss struct {
	docker   facts.DockerInfo
	missing  []string
	dataRoot facts.Setting
	// At most one of these says where they went.
	unmounted, driver, root string
}

func lostComponents(env Env) (loss, error) {
	docker, err := facts.DockerState.Ask(env, facts.None{})
	lost := loss{docker: docker, missing: slices.DeleteFunc(slices.Clone(env.Node.Layout.Components), docker.Containers.Has)}
	if err != nil || len(lost.missing) == 0 {
		return lost, err
	}
	disk, err := facts.DockerOnDisk.Ask(env, facts.None{})
	lost.dataRoot, lost.unmounted = disk.DataRoot, disk.Unmounted
	if err != nil || lost.unmounted != "" {
		return lost, err
	}
	for _, root := range disk.Roots {
		i := slices.IndexFunc(root.Containers, func(c facts.Container) bool { return slices.Contains(lost.missing, c.Name) })
		switch {
		case i < 0 || !root.InUse && rootIsAbandoned(env, root, docker):
		case !root.InUse:
			lost.root = root.Path
			return lost, nil
		case root.Containers[i].StorageDriver != docker.StorageDriver:
			lost.driver = root.Containers[i].StorageDriver
			return lost, nil
		}
	}
	return lost, nil
}

// rootIsAbandoned reports whether the node has lived on without that root. Going back to it
// would hide what runs now, and could start an older etcd on today's data.
func rootIsAbandoned(env Env, root facts.DockerRoot, docker facts.DockerInfo) bool {
	if slices.ContainsFunc(env.Node.Layout.Components, docker.Containers.Has) {
		return true
	}
	etcd := env.Node.Layout.Etcd
	if etcd == nil || root.LastUsed.IsZero() {
		return false
	}
	data, _ := facts.EtcdData.Ask(env, etcd.DataDir) // unreadable data stops the fix in Guard
	return data.LastWrite.Sub(root.LastUsed) > 24*time.Hour
}

func checkComponents(env Env) (Result, error) {
	if len(env.Node.Layout.Components) == 0 {
		return notApplicable(), nil
	}
	lost, err := lostComponents(env)
	if err != nil || len(lost.missing) == 0 {
		return passed(raw(strings.Join(env.Node.Layout.Components, ", "))), err
	}
	names := strings.Join(lost.missing, ", ")
	detail := msg.New("detail.missing", "names", names)
	gone := Evidence{Text: msg.New("evidence.containers-gone", "names", names), Source: "docker ps -a"}
	switch etcd := env.Node.Layout.Etcd; {
	case lost.unmounted != "":
		return failed(detail, found(DockerDataRootChanged, Likely, gone,
			Evidence{Text: msg.New("evidence.unmounted", "mount", lost.unmounted), Source: fstabFile})), nil
	case lost.driver != "":
		return failed(detail, found(DockerDataRootChanged, Confirmed, gone,
			Evidence{Text: msg.New("evidence.storage-driver", "was", lost.driver, "now", lost.docker.StorageDriver), Source: "docker info"})), nil
	case lost.root != "":
		return failed(detail, found(DockerDataRootChanged, Confirmed, gone,
			Evidence{Text: msg.New("evidence.data-root-now", "path", lost.docker.Root), Source: lost.dataRoot.Place()},
			Evidence{Text: msg.New("evidence.data-root-was", "path", lost.root), Source: path.Join(lost.root, "containers")})), nil
	case etcd != nil && slices.Contains(lost.missing, etcd.Service.Container):
		evidence := slices.Concat([]Evidence{gone, {Text: msg.New("evidence.no-other-root")}}, dataEvidence(env, etcd), snapshotEvidence(env))
		return failed(detail, found(EtcdContainerMissing, Confirmed, evidence...)), nil
	}
	return failedWithoutCause(detail, gone), nil
}

func restoreDataRoot(env Env, _ Finding) (plan.Plan, error) {
	lost, err := lostComponents(env)
	switch {
	case err != nil:
		return plan.Plan{}, err
	case lost.root == "":
		return plan.Plan{}, errDoesNotApply
	case lost.dataRoot.Problem != nil:
		return plan.Plan{}, lost.dataRoot.Problem
	}
	edit, err := changeSetting(env, lost.dataRoot, lost.root)
	p := plan.Plan{
		Why: msg.New("why.restore-data-root", "path", lost.root), Risk: plan.Disruptive, UndoRisk: plan.Destructive,
		Steps: slices.Concat(edit, restart(env.Node.Layout.Runtime.Service)),
		Effects: []msg.Message{
			msg.New("effect.docker-restarts", "count", itoa(lost.docker.Running), "path", lost.docker.Root),
		},
		UndoEffects: []msg.Message{msg.New("effect.containers-hidden")},
		Lasting:     msg.New("lasting.data-root"),
		Verify:      checkIDs(runtimeCheck, componentsCheck, etcdServingCheck),
	}
	if env.Node.RancherServer != nil {
		p.Effects = append(p.Effects, msg.New("effect.rancher-hidden", "name", env.Node.RancherServer.Name))
	}
	if etcd := env.Node.Layout.Etcd; etcd != nil {
		p.BeforeUndo = copyWhilePaused(etcd.Service, &plan.Safeguard{Closed: etcd.DataDir})
	}
	return p, err
}
