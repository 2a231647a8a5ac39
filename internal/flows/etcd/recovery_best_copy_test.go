package etcd_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/etcdtest"
	"k8s-wizard/internal/flows/etcd"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/plan"
)

func mustPlan(t *testing.T, r nodetest.Repairs, cause diagnosis.CauseID, remedy string) plan.Plan {
	t.Helper()
	p, err := r.Plan(t.Context(), diagnosis.Finding{Cause: cause}, remedy)
	if err != nil {
		t.Fatalf("%s: %v", remedy, err)
	}
	return p
}

func messageWith(t *testing.T, list []msg.Message, id string) msg.Message {
	t.Helper()
	i := slices.IndexFunc(list, func(m msg.Message) bool { return m.ID == id })
	if i < 0 {
		t.Fatalf("no %s in %v", id, list)
	}
	return list[i]
}

func instruction(t *testing.T, f diagnosis.Finding, id string) diagnosis.Instruction {
	t.Helper()
	i := slices.IndexFunc(f.Guide, func(step diagnosis.Instruction) bool { return step.Text.ID == id })
	if i < 0 {
		t.Fatalf("no %s in %v", id, f.Guide)
	}
	return f.Guide[i]
}

// besideAnEmptiedPeer has the data, while one peer has created an empty cluster and the other is down.
func besideAnEmptiedPeer(t *testing.T) *etcdtest.Cluster {
	c := etcdtest.New(t, 3)
	c.Own.Put("second")
	c.Peers[1].Kill()
	c.Peers[0].Refound()
	c.Own.AwaitStatus("lose its leader", func(s *pb.StatusResponse) bool { return s.Leader == 0 })
	return c
}

func TestTheMemberWithTheDataContinuesAndNeverJoinsAnEmptyCluster(t *testing.T) {
	t.Parallel()
	c := besideAnEmptiedPeer(t)
	report := c.Node.Diagnose(ids.Etcd, "")
	flowtest.WantSummary(t, report,
		"fault; confirmed etcd-quorum-lost; confirmed etcd-cluster-id-mismatch elsewhere "+c.Node.Loopback)
	instruction(t, report.Findings[0], "guide.stop-emptied-peer")
	if options := report.Findings[1].Options; options != nil {
		t.Errorf("it offers %+v", options)
	}
	recoveries(c.Node, "others-stopped", "yes").Fix(ids.EtcdQuorumLost, "", "continue-alone")
	c.Own.AwaitKey("first")
	c.Own.AwaitKey("second")
}

func TestADamagedLogIsNoReasonToJoinAnEmptyCluster(t *testing.T) {
	t.Parallel()
	c := besideAnEmptiedPeer(t)
	c.DamageLog()
	r := recoveries(c.Node, "others-stopped", "yes", "give-up", etcdtest.DataDir)
	wantOutcome(t, r, ids.EtcdWALCorrupt, "rejoin-etcd", "refuse.peer-emptied")
	r.Fix(ids.EtcdWALCorrupt, "", "rebuild-from-database")
	c.Own.AwaitKey("second")
}

func TestADatabaseBehindItsLogIsRebuiltAndNotThrownOver(t *testing.T) {
	t.Parallel()
	c := etcdtest.New(t, 1, "ETCD_SNAPSHOT_COUNT=2")
	c.Own.Save(etcdtest.Snapshot)
	c.Own.Put("second")
	c.Own.Stop()
	flushed := c.Node.Read(etcdtest.Database)
	c.Own.Start()
	for i := range 10 {
		c.Own.Put(fmt.Sprint("unflushed-", i))
	}
	c.Own.Stop()
	c.Node.Edit(etcdtest.Database, flushed) // as a power cut leaves it
	c.Own.Start()
	for deadline := time.Now().Add(time.Minute); c.Node.Unit(etcdtest.Unit).PID != 0 && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}

	r := recoveries(c.Node, "snapshot", etcdtest.Snapshot)
	wantOutcome(t, r, ids.EtcdDBCorrupt, "restore-snapshot", "asks give-up")
	r.Answer(ids.AnswerGiveUp, "yes")
	wantOutcome(t, r, ids.EtcdDBCorrupt, "restore-snapshot", "asks give-up")
	r.Fix(ids.EtcdDBCorrupt, "",
		flowtest.FindingOf(t, c.Node.Diagnose(ids.Etcd, ""), ids.EtcdDBCorrupt).Options[0].Remedy)
	c.Own.AwaitKey("second")
}

func TestWhatAFixHasSafeguardedIsInSightAndCanBeRestored(t *testing.T) {
	t.Parallel()
	c := etcdtest.New(t, 1)
	damaged((*etcdtest.Cluster).DamageLog)(c)
	record := recoveries(c.Node, "snapshot", etcdtest.Snapshot, "give-up",
		etcdtest.DataDir).Fix(ids.EtcdWALCorrupt, "", "restore-snapshot")
	messageWith(t, record.Plan.Effects, "effect.gives-up")
	messageWith(t, record.Plan.Effects, "effect.restore-stops-pods")
	messageWith(t, record.Plan.Then, "then.restart-clients")

	c.DamageDatabase()
	wantOutcome(t, recoveries(c.Node, "snapshot", etcdtest.Snapshot, "others-stopped", "yes"),
		ids.EtcdDBCorrupt, "restore-snapshot", "asks give-up")
	recoveries(c.Node, "snapshot", nodetest.StateDir+"/safeguard/1"+etcdtest.Database,
		"others-stopped", "yes").Fix(ids.EtcdDBCorrupt, "", "restore-snapshot")
	c.Own.AwaitKey("second")
}

func TestAnOlderOrAnotherClustersSnapshotIsRestoredOnlyOnTheOperatorsWord(t *testing.T) {
	t.Parallel()
	const newer, foreign = "/root/newer.db", "/root/staging.db"
	staging, c := etcdtest.New(t, 1), etcdtest.New(t, 1)
	staging.Own.Put("staging")
	staging.Own.Save(foreign)
	c.Node.Edit(foreign, staging.Node.Read(foreign))
	c.Own.Save(etcdtest.Snapshot)
	c.Own.Put("second")
	c.Own.Save(newer)
	c.DamageDatabase()

	restoring := func(path string) nodetest.Repairs {
		return recoveries(c.Node, "snapshot", path, "others-stopped", "yes")
	}
	wantOutcome(t, restoring(newer), ids.EtcdDBCorrupt, "restore-snapshot", "destructive")
	r := restoring(etcdtest.Snapshot)
	wantOutcome(t, r, ids.EtcdDBCorrupt, "restore-snapshot", "asks give-up")
	r.Answer(ids.AnswerGiveUp, newer)
	wantOutcome(t, r, ids.EtcdDBCorrupt, "restore-snapshot", "destructive")

	r = restoring(foreign)
	if list, err := r.Snapshots(t.Context(), foreign); err != nil || list[0].Summary().ID != "snapshot.foreign" {
		t.Errorf("it is listed as %+v (%v)", list, err)
	}
	wantOutcome(t, r, ids.EtcdDBCorrupt, "restore-snapshot", "asks foreign-snapshot")
	r.Answer(ids.AnswerForeignSnapshot, "yes")
	wantOutcome(t, r, ids.EtcdDBCorrupt, "restore-snapshot", "refuse.peer-answers")
	staging.Own.Stop()
	r.Fix(ids.EtcdDBCorrupt, "", "restore-snapshot")
	c.Own.AwaitKey("staging")
}

func TestASnapshotNeedsTheKeysThatItWasEncryptedWith(t *testing.T) {
	t.Parallel()
	const config, secret = "/srv/encryption.yaml", "c2VjcmV0LXBsYW50ZWQtaGVyZQ=="
	n := nodetest.KubeadmControlPlane(t)
	etcdFlags("--initial-advertise-peer-urls=https://" + nodetest.Address + ":2380")(n)
	n.Replace(nodetest.EtcdManifest, "    command:", "    image: etcd:3.5.12-0\n    command:")
	n.Append("/etc/kubernetes/manifests/kube-apiserver.yaml", "    - --encryption-provider-config="+config)
	n.Etcd.Stop()
	n.Write(n.Etcd.DataDir+"/member/snap/db", strings.Repeat("X", 9000))
	n.Write("/root/snapshot.db", nodetest.Sealed(nodetest.DatabaseOf(
		"/registry/secrets/a/rotated=k8s:enc:aescbc:v1:first:x",
		"/registry/secrets/a/rotated=k8s:enc:aescbc:v1:second:x")))
	keys := func(name string) {
		n.Write(config, "resources:\n- resources: [secrets]\n  providers:\n  - aescbc: {keys: [{name: "+
			name+", secret: "+secret+"}]}\n  - identity: {}\n")
	}
	r := recoveries(n, "snapshot", "/root/snapshot.db", "others-stopped", "yes")
	keys("third")
	wantOutcome(t, r, ids.EtcdDBCorrupt, "restore-snapshot", "refuse.encryption")
	keys("second")
	p := mustPlan(t, r, ids.EtcdDBCorrupt, "restore-snapshot")
	if !plan.Any(p.Steps, func(safeguard *plan.Safeguard) bool { return slices.Contains(safeguard.Others, config) }) {
		t.Errorf("the safeguard leaves out %s", config)
	}
	saved := string(flowtest.Collect(t, n.NewRun(t.Context()), ""))
	if !strings.Contains(saved, "aescbc/second") || strings.Contains(saved, secret) {
		t.Error("the facts lack the key's name, or hold the key")
	}
}

func TestAnEmptiedClusterIsRestoredFromASnapshotThatWasKeptFromPruning(t *testing.T) {
	t.Parallel()
	c := etcdtest.New(t, 1)
	n := c.Node
	c.Own.Store(nodetest.SystemNamespace("installed", 20*time.Hour))
	c.Own.Save(etcdtest.Snapshot)
	n.Age(etcdtest.Snapshot, time.Hour)
	c.Own.Refound()
	c.Own.Store(nodetest.SystemNamespace("refounded", 0))
	for i := range 9 {
		c.Own.Save(fmt.Sprint("/var/backups/etcd/scheduled-", i))
	}
	report := n.Diagnose(ids.Etcd, "")
	flowtest.WantSummary(t, report, "fault; likely etcd-data-missing")
	if named := instruction(t, report.Findings[0], "guide.restore-this").Text.Args["path"]; named != etcdtest.Snapshot {
		t.Errorf("it says to restore %s", named)
	}
	wantOutcome(t, recoveries(n, "snapshot", "/var/backups/etcd/scheduled-8", "others-stopped", "yes"),
		etcd.EtcdDataMissing, "restore-snapshot", "asks give-up")

	recoveries(n).Fix(etcd.EtcdDataMissing, "", "safeguard-snapshots")
	n.Remove(etcdtest.Snapshot)
	c.Own.Stop()
	wantOutcome(t, recoveries(n), ids.EtcdStopped, "start-etcd", "refuse.etcd-emptied")
	kept := instruction(t, flowtest.FindingOf(t, n.Diagnose(ids.Etcd, ""), etcd.EtcdDataMissing),
		"guide.restore-this").Text.Args["path"]
	recoveries(n, "snapshot", kept, "others-stopped", "yes").Fix(etcd.EtcdDataMissing, "", "restore-snapshot")
	c.Own.AwaitKey("first")
	flowtest.WantSummary(t, n.Diagnose(ids.Etcd, ""), "healthy")
}

func TestContinuingAloneDropsALearnerWhateverTheRelease(t *testing.T) {
	t.Parallel()
	c := etcdtest.New(t, 3)
	c.Own.Until("add a learner", func(ctx context.Context, client node.EtcdClient) error {
		_, err := client.MemberAdd(ctx, &pb.MemberAddRequest{
			PeerURLs: []string{"https://" + c.Node.Loopback + ":12480"}, IsLearner: true,
		})
		if err != nil && strings.Contains(err.Error(), "already exists") {
			return nil
		}
		return err
	})
	c.Own.Put("second")
	losePeers(c)
	record := recoveries(c.Node, "others-stopped", "yes").Fix(ids.EtcdQuorumLost, "", "continue-alone")
	if slices.ContainsFunc(record.Plan.Steps, func(s plan.Step) bool {
		return plan.Is[*plan.Rebuild](s) && slices.Contains(plan.As[*plan.Rebuild](s).Tool.Args, "--force-new-cluster")
	}) {
		t.Error("it relies on --force-new-cluster, which keeps learners in most releases")
	}
	wantVoters(t, c, 1)
	c.Own.AwaitKey("second")
}

func TestAFirstMemberFindsItsPeersInASnapshotAndRejoins(t *testing.T) {
	t.Parallel()
	c := etcdtest.New(t, 3)
	c.Own.Save(etcdtest.Snapshot)
	wipeOwn(c)
	c.Own.Set("ETCD_INITIAL_CLUSTER", c.Own.Name+"="+c.Own.PeerURL)
	recoveries(c.Node).Fix(etcd.EtcdDataMissing, "", "rejoin-etcd")
	wantVoters(t, c, 3)
	c.Own.AwaitKey("first")
}
