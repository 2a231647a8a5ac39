package etcd_test

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/etcdtest"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/fixes"
	"k8s-wizard/internal/flows/etcd"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/plan"
	"k8s-wizard/internal/session"
)

// recoveries is a session that waits long enough for real members to elect a leader. answers are pairs.
func recoveries(n *nodetest.Node, answers ...string) nodetest.Repairs {
	given := make(map[string]string)
	for pair := range slices.Chunk(answers, 2) {
		given[pair[0]] = pair[1]
	}
	n.VerifyTimeout = time.Minute
	return n.Repairs(given)
}

// outcome is what planning a remedy gives: a question's key, a refusal, or the plan's risk.
func outcome(t *testing.T, r nodetest.Repairs, cause diagnosis.CauseID, remedy string) string {
	t.Helper()
	p, err := r.Plan(t.Context(), diagnosis.Finding{Cause: cause}, remedy)
	return cmp.Or(flowtest.Refusal(err), string(p.Risk))
}

func wantOutcome(t *testing.T, r nodetest.Repairs, cause diagnosis.CauseID, remedy, want string) {
	t.Helper()
	if got := outcome(t, r, cause, remedy); got != want {
		t.Fatalf("%s gives %s, want %s", remedy, got, want)
	}
}

// contents is every file and directory under a path, with its mode and bytes.
func contents(t *testing.T, root string) map[string]string {
	t.Helper()
	all := make(map[string]string)
	err := filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			content, _ := os.ReadFile(path) // a directory has none
			all[path[len(root):]] = info.Mode().String() + string(content)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func wantContents(t *testing.T, root string, want map[string]string) {
	t.Helper()
	if got := contents(t, root); !maps.Equal(got, want) {
		t.Fatalf("%s holds %v, and not byte for byte %v", root,
			slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
	}
}

func wantVoters(t *testing.T, c *etcdtest.Cluster, want int) {
	t.Helper()
	members := c.Own.Members()
	if len(members) != want || slices.ContainsFunc(members, func(m *pb.Member) bool { return m.IsLearner }) {
		t.Errorf("the members are %v, want %d voters", members, want)
	}
}

func TestARestoreIsUndoneByteForByte(t *testing.T) {
	t.Parallel()
	c := etcdtest.Damaged(t)
	n, sound := c.Node, c.Node.Read(etcdtest.Snapshot)
	n.Write("/root/zipped", nodetest.Zip("snapshot", sound))
	n.Edit("/root/snapshot-cut.db", sound[:len(sound)/2])
	broken := contents(t, n.Host.Path(etcdtest.DataDir))

	wantOutcome(t, recoveries(n), ids.EtcdDBCorrupt, "restore-snapshot", "asks snapshot")
	wantOutcome(t, recoveries(n, "snapshot", "/root"), ids.EtcdDBCorrupt, "restore-snapshot", "asks snapshot")
	wantOutcome(t, recoveries(n, "snapshot", "/root/snapshot-cut.db"),
		ids.EtcdDBCorrupt, "restore-snapshot", "refuse.snapshot-unsound-but")
	wantOutcome(t, recoveries(n, "snapshot", "/root/none"),
		ids.EtcdDBCorrupt, "restore-snapshot", "refuse.no-such-snapshot")

	wantOutcome(t, recoveries(n, "snapshot", "/root/zipped"),
		ids.EtcdDBCorrupt, "restore-snapshot", "asks others-stopped")

	r := recoveries(n, "snapshot", "/root/zipped", "others-stopped", "yes")
	r.Fix(ids.EtcdDBCorrupt, "", "restore-snapshot")
	if !c.Own.Has("first") || c.Own.Has("second") {
		t.Error("the cluster is not as the snapshot saw it")
	}
	c.Own.AwaitStatus("bump its revision", func(s *pb.StatusResponse) bool { return s.Header.Revision > 1e9 })
	c.Own.Put("third")

	undo := r.Undo()
	wantContents(t, n.Host.Path(etcdtest.DataDir), broken)
	copied := undo.Steps[slices.IndexFunc(undo.Steps, func(e fixes.Entry) bool { return e.Copy != "" })].Copy
	database, _ := os.ReadFile(copied + etcdtest.Database)
	if undo.Plan.Risk != plan.Destructive || !strings.Contains(string(database), "known-third") {
		t.Errorf("the undo was %s, and %s lacks what was written since", undo.Plan.Risk, copied)
	}
}

func TestAnIntactDatabaseBeatsAnOlderSnapshot(t *testing.T) {
	t.Parallel()
	c := etcdtest.New(t, 1)
	damaged((*etcdtest.Cluster).DamageLog)(c)
	first := flowtest.FindingOf(t, c.Node.Diagnose(ids.Etcd, ""), ids.EtcdWALCorrupt).Options[0]
	recoveries(c.Node).Fix(ids.EtcdWALCorrupt, "", first.Remedy)
	if !c.Own.Has("first") || !c.Own.Has("second") {
		t.Errorf("%s lost a key", first.Remedy)
	}
}

func TestOneMemberOfThreeIsReplaced(t *testing.T) {
	t.Parallel()
	for cause, fault := range map[diagnosis.CauseID]func(*etcdtest.Cluster){
		ids.EtcdDBCorrupt: damaged((*etcdtest.Cluster).DamageDatabase), etcd.EtcdMemberRemoved: removeOwn,
		etcd.EtcdDataMissing: wipeOwn, etcd.EtcdClusterIDMismatch: refoundOwn,
	} {
		t.Run(string(cause), func(t *testing.T) {
			t.Parallel()
			c := etcdtest.New(t, 3)
			fault(c)
			c.Peers[0].Put("meanwhile")
			r := recoveries(c.Node, "others-stopped", "yes", "snapshot", etcdtest.Snapshot)
			switch cause {
			case etcd.EtcdClusterIDMismatch:
				wantOutcome(t, r, cause, "rejoin-etcd", "asks etcd-peer")
				r.Answer(ids.AnswerEtcdPeer, c.Peers[0].PeerURL)
				c.Own.Put("another stray")
				wantOutcome(t, r, cause, "rejoin-etcd", "asks give-up")
				r.Answer(ids.AnswerGiveUp, etcdtest.DataDir)
			case ids.EtcdDBCorrupt, etcd.EtcdDataMissing:
				wantOutcome(t, r, cause, "restore-snapshot", "refuse.peer-answers")
			default:
			}
			if record := r.Fix(cause, "", "rejoin-etcd"); record.Undoable() {
				t.Error("a change of membership offers an undo")
			}
			wantVoters(t, c, 3)
			c.Own.AwaitKey("first")
			c.Own.AwaitKey("meanwhile")
		})
	}
}

func TestNoMemberIsReplacedWithoutQuorum(t *testing.T) {
	t.Parallel()
	c := etcdtest.New(t, 3)
	damaged((*etcdtest.Cluster).DamageDatabase)(c)
	c.Peers[0].Kill()
	c.Peers[1].AwaitStatus("lose its leader", func(s *pb.StatusResponse) bool { return s.Leader == 0 })
	wantOutcome(t, recoveries(c.Node), ids.EtcdDBCorrupt, "rejoin-etcd", "refuse.others-no-quorum")
}

func TestTheSurvivorContinuesOnlyOnTheOperatorsWord(t *testing.T) {
	t.Parallel()
	c := etcdtest.New(t, 3)
	c.Own.Put("second")
	losePeers(c)
	settings := c.Node.Read(etcdtest.Settings)
	if f := flowtest.FindingOf(t, c.Node.Diagnose(ids.Etcd, ""), ids.EtcdQuorumLost); len(f.Cures()) > 0 {
		t.Errorf("%s would be taken unasked", f.Cures()[0].Remedy)
	}
	wantOutcome(t, recoveries(c.Node), ids.EtcdQuorumLost, "continue-alone", "asks others-stopped")
	record := recoveries(c.Node, "others-stopped", "yes").Fix(ids.EtcdQuorumLost, "", "continue-alone")
	wantVoters(t, c, 1)
	if !c.Own.Has("first") || !c.Own.Has("second") || c.Node.Read(etcdtest.Settings) != settings {
		t.Error("a key was lost, or a setting changed")
	}
	if record.Undoable() || len(record.Plan.Then) != 4 {
		t.Errorf("undoable: %t; steps for the others: %v", record.Undoable(), record.Plan.Then)
	}
}

func TestAPeerThatComesBackStopsTheRestoreBeforeTheSwap(t *testing.T) {
	t.Parallel()
	c := etcdtest.New(t, 3)
	damaged((*etcdtest.Cluster).DamageDatabase)(c)
	c.Peers[0].Kill()
	c.Peers[1].Kill()
	broken := contents(t, c.Node.Host.Path(etcdtest.DataDir))
	r := recoveries(c.Node, "snapshot", etcdtest.Snapshot, "others-stopped", "yes")
	p, err := r.Plan(t.Context(), diagnosis.Finding{Cause: ids.EtcdDBCorrupt}, "restore-snapshot")
	if err != nil {
		t.Fatal(err)
	}
	back := false
	repair, err := r.Apply(t.Context(), p, func(session.Repair) {
		if !back {
			back = true
			c.Node.ListenAt(strings.TrimPrefix(c.Peers[1].PeerURL, "https://"))
		}
	})
	if err != nil || repair.Record.Failure == nil || repair.Record.Failure.Message.ID != "refuse.peer-answers" {
		t.Fatalf("%v; %+v", err, repair.Record)
	}
	wantContents(t, c.Node.Host.Path(etcdtest.DataDir), broken)
}

func TestSpaceIsReclaimedOnEveryMember(t *testing.T) {
	t.Parallel()
	c := etcdtest.New(t, 3, smallQuota)
	fillQuota(c)
	r := recoveries(c.Node)
	record := r.Fix(etcd.EtcdNospace, "", "reclaim-space")
	c.Own.Put("second")
	for _, m := range append(c.Peers, c.Own) {
		m.AwaitStatus("shrink", func(s *pb.StatusResponse) bool { return s.DbSize < 1e6 && len(s.Errors) == 0 })
		m.AwaitKey("first")
	}
	list, err := r.Snapshots(t.Context(), "")
	if err != nil || len(list) != 1 || !list[0].Usable() || list[0].Contents.Keys != 2 || record.Undoable() {
		t.Errorf("the safeguard is %+v (%v); undoable: %t", list, err, record.Undoable())
	}
}

func TestTheDataIsGivenToEtcdsUserAndBack(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		t.Skip("only root can give a file away")
	}
	c := etcdtest.New(t, 1)
	runAsAnother(c)
	denied := func() int {
		access, err := facts.EtcdAccess.Ask(c.Node.Env(),
			facts.AccessQuery{Dir: etcdtest.DataDir, Owner: facts.Owner{UID: 4000, GID: 4000}})
		if err != nil {
			t.Fatal(err)
		}
		return len(slices.DeleteFunc(access.Denied, func(f facts.ClosedFile) bool {
			return strings.HasSuffix(f.Path, ".tmp")
		}))
	}
	before, r := denied(), recoveries(c.Node)
	r.Fix(ids.EtcdDataDirPermission, "", "own-etcd-data")
	if c.Own.AwaitKey("first"); denied() != 0 {
		t.Errorf("%d files are still closed to it", denied())
	}
	if r.Undo(); denied() != before {
		t.Errorf("%d files are closed to it, and %d were", denied(), before)
	}
}

func TestDataInMemoryIsRefusedForThatAndNotForRoom(t *testing.T) {
	t.Parallel()
	n := etcdtest.Damaged(t).Node
	n.Append("/proc/self/mounts", "tmpfs "+etcdtest.DataDir+" tmpfs rw 0 0")
	wantOutcome(t, recoveries(n, "snapshot", etcdtest.Snapshot, "others-stopped", "yes"),
		ids.EtcdDBCorrupt, "restore-snapshot", "refuse.data-in-memory")
}

func TestNoRoomMeansNoChangeUntilAnotherDiskIsNamed(t *testing.T) {
	t.Parallel()
	c := etcdtest.Damaged(t)
	n := c.Node
	for _, point := range []string{etcdtest.DataDir, "/mnt/roomy"} {
		n.DeclareDisk(point, false)
		n.Append("/proc/self/mounts", fmt.Sprintf("/dev/%s %s xfs rw 0 0", filepath.Base(point), point))
	}
	n.Append("/proc/self/mounts", "tmpfs /mnt/memory tmpfs rw 0 0")
	n.Mkdir("/mnt/memory")
	n.Mkdir("/mnt/roomy")
	n.SetDisk("/", facts.Usage{Size: 100 << 30, Free: 5 << 30})
	restore := func(dir, want string) {
		t.Helper()
		wantOutcome(t, recoveries(n, "snapshot", etcdtest.Snapshot, "others-stopped", "yes", "backup-dir", dir),
			ids.EtcdDBCorrupt, "restore-snapshot", want)
	}
	restore("", "asks backup-dir")
	restore("/srv", "refuse.no-room")
	restore("/mnt/memory", "refuse.tmpfs")
	restore(etcdtest.DataDir+"/copy", "refuse.backup-dir")

	broken := contents(t, n.Host.Path(etcdtest.DataDir+"/member"))
	recoveries(n, "snapshot", etcdtest.Snapshot, "others-stopped", "yes",
		"backup-dir", "/mnt/roomy").Fix(ids.EtcdDBCorrupt, "", "restore-snapshot")
	c.Own.AwaitKey("first")
	wantContents(t, n.Host.Path(etcdtest.DataDir+"/wizard-1/data/member"), broken)
	if !n.Host.Exists("/mnt/roomy/wizard-safeguard/1" + etcdtest.Database) {
		t.Error("the safeguard is not on the disk that was named")
	}

	c.DamageDatabase()
	n.SetDisk(etcdtest.DataDir, facts.Usage{Size: 1 << 30, Free: 100 << 20})
	restore("/mnt/roomy", "refuse.no-room-beside")
}

func TestTheKubeletsThresholdsDecideTheRoom(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{
		"": "safe", "imageGCHighThresholdPercent: 70": "asks backup-dir",
		"evictionSoft: {nodefs.available: 25Gi}": "asks backup-dir",
	} {
		n := nodetest.KubeadmControlPlane(t)
		n.Append(nodetest.KubeletConfig, setting)
		n.SetDisk("/", facts.Usage{Size: 100 << 30, Free: 20 << 30})
		n.Etcd.Stop()
		n.Write(n.Etcd.DataDir+"/member/snap/db", strings.Repeat("X", 9000))
		wantOutcome(t, recoveries(n), ids.EtcdDBCorrupt, "safeguard", want)
	}
}
