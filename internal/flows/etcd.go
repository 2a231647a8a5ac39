package flows

import (
	"path"
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const etcdProcessCheck CheckID = "etcd-running"

var _ = etcdSubject.AddCheck(Check{
	ID:             etcdProcessCheck,
	Run:            onEtcdHost(checkEtcdProcess),
	DependsOn:      []CheckID{runtimeCheck, componentsCheck},
	WithoutKubelet: true,
})

const etcdServingCheck CheckID = "etcd-serving"

var _ = etcdSubject.AddCheck(Check{
	ID:             etcdServingCheck,
	Run:            onEtcdHost(checkEtcdServing),
	DependsOn:      []CheckID{etcdProcessCheck, etcdQuorumCheck, etcdDataCheck, etcdFilesCheck, etcdAccessCheck, etcdSpaceCheck, etcdTokenCheck, snapshotsCheck, podsCheck, certificatesCheck, portsCheck},
	WithoutKubelet: true,
})

const etcdAPICheck CheckID = "api-reads-etcd"

// This check only verifies a recovery.
var _ = etcdSubject.AddCheck(Check{
	ID:       etcdAPICheck,
	Run:      checkAPIReadsEtcd,
	Schedule: OnDemand,
})

// etcdDownSymptoms are the symptoms of a member that does not serve.
var etcdDownSymptoms = []CauseID{EtcdStopped, EtcdQuorumLost, ControlPlaneDown, ServerUnreachable}

const EtcdStopped CauseID = "etcd-stopped"

var _ = etcdSubject.AddCause(Cause{
	ID:         EtcdStopped,
	Symptom:    Etcd,
	Layer:      DatastoreLayer,
	Check:      etcdProcessCheck,
	Explains:   []CauseID{ServerUnreachable},
	Remedies:   []Remedy{{ID: "start-etcd", Plan: startEtcd}},
	Signatures: etcdStoppedLines,
	Guide: func(env Env, f Finding) []Instruction {
		switch etcd := env.Node.Layout.Etcd; {
		case etcd == nil || f.Elsewhere:
			return nil
		case etcd.Absent && etcd.ManifestAt == "":
			return []Instruction{advise(msg.New("guide.etcd-manifest", "path", etcd.Manifest))}
		default:
			return []Instruction{advise(msg.New("guide.why-etcd-stopped"), logCommand(etcdLog(env, etcd))...)}
		}
	},
})

var etcdStoppedLines = lines{
	suggests("rke-etcd-stopped", "etcd is not running on host [").capturing(rkeHost).until(rkeDone),
	hints("etcd-refuses", ":2379: connect: connection refused", ":2379: getsockopt: connection refused", ":4001: getsockopt: connection refused").alsoAtStart(),
}.until(etcdServing, apiAnswered, apiServing)

// onEtcdHost runs a check of this node's member, if it has one.
func onEtcdHost(check func(Env, *facts.Etcd) (Result, error)) func(Env) (Result, error) {
	return func(env Env) (Result, error) {
		switch etcd := env.Node.Layout.Etcd; {
		case etcd == nil:
			return notApplicable(), nil
		case etcd.Problem != nil:
			return Result{}, etcd.Problem
		default:
			return check(env, etcd)
		}
	}
}

// etcdLog is where this member's own words are.
func etcdLog(env Env, etcd *facts.Etcd) facts.LogSource {
	if etcd.StaticPod || env.Node.Distribution == facts.RKE2 {
		if log := staticPodLog(env, "etcd"); log.Path != "" {
			return facts.LogSource{Path: log.Path, Component: "etcd"}
		}
	}
	return serviceLog(env, etcd.Service)
}

// dyingWords are those of a member that does not serve, and may have been given up on long ago.
func dyingWords(env Env, etcd *facts.Etcd, about lines) []Evidence {
	return Quote(env, about.Firm(), Within(env.Node.Uptime), etcdLog(env, etcd))
}

func checkEtcdProcess(env Env, etcd *facts.Etcd) (Result, error) {
	stopped := func(state Evidence) (Result, error) {
		return failed(state.Text, found(EtcdStopped, env.unlessSettling(Confirmed), append([]Evidence{state}, dataEvidence(env, etcd)...)...)), nil
	}
	switch {
	case etcd.Absent && etcd.ManifestAt != "":
		return stopped(Evidence{Text: msg.New("evidence.etcd-manifest-moved", "path", etcd.ManifestAt), Source: path.Dir(etcd.Manifest)})
	case etcd.Absent:
		return stopped(Evidence{Text: msg.New("evidence.etcd-manifest-gone"), Source: path.Dir(etcd.Manifest)})
	case etcd.StaticPod:
		return notApplicable(), nil // the kubelet keeps starting it
	}
	process, err := facts.ServiceState.Ask(env, etcd.Service)
	switch {
	case err != nil || !process.Exists:
		return notApplicable(), err
	case process.Running:
		return passed(msg.New("detail.up-for", "for", span(process.UpFor))), nil
	case !slices.Contains([]string{"exited", "created", "inactive (dead)", "failed (failed)"}, process.State):
		return failed(raw(process.State)), nil // it is being started, and crashes
	case isSupervised(env.Node):
		if health, err := facts.EtcdHealth.Ask(env, etcd.Health); err != nil || health.Listening {
			return notApplicable(), nil // RKE2's outlives its unit
		}
	}
	source := "docker ps -a"
	if etcd.Service.Unit != "" {
		source = "systemctl status " + etcd.Service.Unit
	}
	return stopped(Evidence{Text: msg.New("evidence.service-state", "name", etcd.Service.Name(), "state", process.State), Source: source})
}

func checkEtcdServing(env Env, etcd *facts.Etcd) (Result, error) {
	health, err := facts.EtcdHealth.Ask(env, etcd.Health)
	if err != nil || health.Healthy {
		return passed(raw(etcd.Health.URL)), err
	}
	result := failed(msg.New("detail.no-answer", "name", etcd.Health.URL))
	if health.Listening {
		result.Detail = msg.New("detail.etcd-unhealthy")
	}
	result.Evidence = []Evidence{{Text: result.Detail, Quote: health.Detail}}
	return result, nil
}

// checkAPIReadsEtcd asks for an object that every cluster has, in a way that no cache may answer.
func checkAPIReadsEtcd(env Env) (Result, error) {
	if !env.Node.Has(facts.ControlPlaneRole) || env.Node.Layout.Admin.Kubeconfig == "" {
		return notApplicable(), nil
	}
	_, err := facts.FieldValue.Ask(env, facts.FieldQuery{Credentials: env.Node.Layout.Admin, Object: "/api/v1/namespaces/kube-system", Field: facts.Field{"metadata", "name"}})
	return passed(msg.Message{}), err
}

// noRKERestore refuses while RKE restores: it stops etcd on purpose, and these containers do that work.
func noRKERestore(env Env) error {
	if env.Node.Distribution != facts.RKE1 {
		return nil
	}
	docker, err := facts.DockerState.Ask(env, facts.None{})
	for _, name := range []string{"etcd-Serve-backup", "etcd-download-backup", "etcd-checksum-checker", "etcd-restore"} {
		if worker, _ := docker.Containers.Named(name); worker.Process.Running {
			return msg.Fail("refuse.restore-running", "name", name)
		}
	}
	return err
}

func startEtcd(env Env, _ Finding) (plan.Plan, error) {
	etcd := env.Node.Layout.Etcd
	if etcd.Absent && etcd.ManifestAt == "" {
		return plan.Plan{}, errDoesNotApply
	}
	p := plan.Plan{
		Why: msg.New("why.start-etcd"), Risk: plan.Disruptive, Steps: []plan.Step{plan.Do(plan.Start, etcd.Service)},
		Verify: checkIDs(etcdProcessCheck, etcdServingCheck),
	}
	if !etcd.StaticPod {
		return p, noRKERestore(env)
	}
	release := holdOf(env, etcd)
	p.Why, p.Steps = msg.New("why.restore-etcd-manifest", "path", etcd.ManifestAt), []plan.Step{{Action: (*plan.Release)(&release)}}
	// A copy may be left from before an upgrade.
	store, err := facts.EtcdStore.Ask(env, etcd.DataDir)
	if own, data := parseEtcdVersion(facts.ImageTag(etcd.Image)), parseEtcdVersion(store.Database.Version); own.minor != 0 && own.minor < data.minor {
		return p, msg.Fail("refuse.etcd-too-old", "version", own.String(), "path", etcd.DataDir)
	}
	return p, err
}
