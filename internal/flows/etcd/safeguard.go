package etcd

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/human"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

var safeguardRemedy = diagnosis.Remedy{ID: "safeguard", Plan: safeguardDatastore}

// keepFree is the room below which the kubelet would evict pods or delete images.
// A disk that is not its own needs only a margin.
func keepFree(env diagnosis.Env, room facts.Room) int64 {
	disks, err := facts.Filesystems.Ask(env, facts.None{})
	i := slices.IndexFunc(disks, func(d facts.Filesystem) bool { return d.Mount == room.Mount })
	if env.Node.OnlyEtcd() || err == nil && (i < 0 || !disks[i].NodeFS && !disks[i].ImageFS) {
		return room.Size / 20
	}
	collects, _ := inspect.KubeletOption(env, facts.KubeletOption{
		Flag: "--image-gc-high-threshold", Key: []string{"imageGCHighThresholdPercent"}, Default: "85",
	})
	keep := room.Size / 100 * 15
	if percent, err := strconv.ParseInt(collects.Value, 10, 64); err == nil {
		keep = max(keep, room.Size/100*(100-percent))
	}
	for _, threshold := range env.Node.Kubelet.Storage.Eviction {
		if signal, limit, _ := strings.Cut(threshold, "<"); strings.HasSuffix(signal, ".available") {
			keep = max(keep, inspect.AmountOf(limit, room.Size))
		}
	}
	return keep
}

// roomFor refuses a disk that is in memory, or would have less than keep free.
func roomFor(room facts.Room, need, keep int64) error {
	switch {
	case room.InMemory:
		return msg.Fail("refuse.tmpfs", "path", room.Dir)
	case need > room.Free-keep:
		return msg.Fail("refuse.no-room", "path", room.Dir,
			"need", human.Bytes(need), "spare", human.Bytes(max(room.Free-keep, 0)))
	}
	return nil
}

// roomBesideData is for work that can be done on no other disk. It returns the room to keep free.
func roomBesideData(env diagnosis.Env, dir string, need int64) (int64, error) {
	room, err := facts.RoomAt.Ask(env, dir)
	if err != nil {
		return 0, err
	}
	keep := keepFree(env, room)
	if room.InMemory {
		return keep, msg.Fail("refuse.data-in-memory", "path", dir)
	}
	if roomFor(room, need, keep) != nil {
		return keep, msg.Fail("refuse.no-room-beside", "path", dir,
			"need", human.Bytes(need), "spare", human.Bytes(max(room.Free-keep, 0)))
	}
	return keep, nil
}

// backupDir is the operator's choice, if any. A restore from Rancher, or its cleaning of a node, wipes /opt/rke.
func backupDir(env diagnosis.Env, dataDir string) (string, error) {
	dir := env.Answers[ids.AnswerBackupDir]
	if dir != "" && (!path.IsAbs(dir) || inspect.IsUnder(dir, dataDir) ||
		inspect.IsUnder(dir, "/opt/rke") || inspect.IsUnder(dir, "/etc")) {
		return "", msg.Fail("refuse.backup-dir", "path", dir)
	}
	return dir, nil
}

// placeSafeguard finds a safeguard its disk, asking for another if need be.
// beside is what the plan also writes next to the data.
func placeSafeguard(env diagnosis.Env, s plan.Safeguard, dataDir string, need, beside int64) (*plan.Safeguard, error) {
	var err error
	if s.Into, err = backupDir(env, dataDir); err != nil {
		return &s, err
	}
	room, err := facts.RoomAt.Ask(env, s.Into)
	if err != nil {
		return &s, err
	}
	if own := diagnosis.Need(env, facts.RoomAt, dataDir); beside > 0 && own.Mount == room.Mount {
		need += beside
	}
	s.KeepFree = keepFree(env, room)
	if err = roomFor(room, need, s.KeepFree); err != nil && s.Into == "" {
		return &s, &diagnosis.Question{Key: ids.AnswerBackupDir, Because: facts.Explain(err).Message}
	}
	return &s, err
}

// keptWith lists all without which the data is of no use.
func keptWith(env diagnosis.Env, etcd *facts.Etcd) []string {
	kept := append([]string{etcd.CertDir}, etcd.Keep...)
	if distro.Of(env.Node).Supervisor() != nil || !env.Node.Has(facts.ControlPlaneRole) {
		return kept
	}
	config := diagnosis.Optional(env, facts.Encryption, facts.None{}) // a file that cannot be found cannot be copied
	if config.Path != "" &&
		!slices.ContainsFunc(kept, func(dir string) bool { return dir != "" && inspect.IsUnder(config.Path, dir) }) {
		kept = append(kept, config.Path)
	}
	return kept
}

// safeguardStopped copies the data directory or, where workspaces lie in that too, only the member's.
func safeguardStopped(env diagnosis.Env, etcd *facts.Etcd, data facts.DataDir, beside int64) (*plan.Safeguard, error) {
	s := plan.Safeguard{Others: keptWith(env, etcd)}
	if data.Bytes > 0 || data.HasWAL {
		if s.Closed = etcd.DataDir; inspect.IsUnder(data.Workspace, etcd.DataDir) {
			s.Closed = path.Join(etcd.DataDir, "member")
		}
	}
	return placeSafeguard(env, s, etcd.DataDir, data.Bytes, beside)
}

func safeguardServing(
	env diagnosis.Env, etcd *facts.Etcd, own facts.MemberStatus, beside int64,
) (*plan.Safeguard, error) {
	return placeSafeguard(env, plan.Safeguard{Member: &etcd.Client, Others: keptWith(env, etcd)},
		etcd.DataDir, own.Size, beside)
}

// safeguardAsItIs neither stops nor starts the member.
func safeguardAsItIs(env diagnosis.Env, etcd *facts.Etcd) (*plan.Safeguard, error) {
	if own := diagnosis.Optional(env, facts.EtcdStatus, etcd.Client); own.Serving {
		// else the copy refuses files that are open
		return safeguardServing(env, etcd, own, 0)
	}
	data, err := facts.EtcdData.Ask(env, etcd.DataDir)
	if err != nil {
		return nil, err
	}
	return safeguardStopped(env, etcd, data, 0)
}

func safeguardDatastore(env diagnosis.Env, _ diagnosis.Finding) (plan.Plan, error) {
	etcd := env.Node.Layout.Etcd
	switch {
	case etcd == nil:
		return safeguardSQLite(env)
	case etcd.Problem != nil:
		return plan.Plan{}, etcd.Problem
	}
	copied, err := safeguardAsItIs(env, etcd)
	p := plan.Plan{Why: msg.New("why.safeguard-only"), Risk: plan.Safe, Steps: []plan.Step{{Action: copied}}}
	if distro.Of(env.Node).RestoresFromSnapshotDir() && copied != nil {
		p.Why, copied.Others = msg.New("why.safeguard"), append(copied.Others, etcd.SnapshotDir)
	}
	return p, err
}

// safeguardSQLite stops k3s for the copy, so that the database and its log match.
func safeguardSQLite(env diagnosis.Env) (plan.Plan, error) {
	file, service := env.Node.Layout.SQLite, env.Node.Layout.Kubelet
	sqlite, err := facts.SQLiteFile.Ask(env, file)
	if err != nil {
		return plan.Plan{}, err
	}
	server := path.Dir(path.Dir(file))
	keep := []string{path.Join(server, "token"), path.Join(server, "tls"), path.Join(server, "cred")}
	copied, err := placeSafeguard(env,
		plan.Safeguard{Closed: path.Dir(file), Others: keep}, path.Dir(file), sqlite.Size, 0)
	p := plan.Plan{Why: msg.New("why.safeguard-only"), Risk: plan.Safe, Steps: []plan.Step{{Action: copied}}}
	process := inspect.ServiceState(env, service)
	if process.Running || strings.HasPrefix(process.State, "activating") {
		p.Risk, p.Steps = plan.Disruptive, copyWhilePaused(service, copied)
	}
	return p, err
}

// copyWhilePaused starts the service again even if the copy fails.
func copyWhilePaused(service facts.Service, copied *plan.Safeguard) []plan.Step {
	resume := plan.Do(plan.Start, service)
	resume.Always = true
	return []plan.Step{plan.Do(plan.Stop, service), {Action: copied}, resume}
}
