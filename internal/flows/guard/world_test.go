package guard_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

// history is the run of writes that a copy of the data belongs to. The wizard is never told it.
type history string

const (
	noData   history = ""
	original history = "original"
	// refounded is what etcd begins when it starts on an empty directory.
	refounded history = "refounded"
	// unrelated is another cluster, in real use.
	unrelated history = "unrelated"
)

type stored struct {
	History        history
	Revision, Keys int64
	// Damage is "database", "log" or nothing.
	Damage string
	// OldID is set on a refounded cluster that got the original's ID, as kubeadm's first node does.
	OldID bool
}

type worldMember struct {
	Data stored
	// State is "up", "crashing", "stopped" or "cut off". One without quorum may be Mute on its client port.
	State string
	Mute  bool
}

// world is a generated cluster, seen from its first member. It answers the questions that probes would.
type world struct {
	Layout    string
	Members   []worldMember
	Snapshots []stored
	// With Unmounted, the first member's data lies on the bare mount point.
	Unmounted, Full, ResetSetting                                bool
	KubeletDown, RuntimeDown, RuntimeUnmounted, Twin, JoinBroken bool
	// NoNamespace is set where nothing tells one Kubernetes cluster from another.
	NoNamespace bool
}

const (
	latestRevision = 900_000
	databaseSize   = 700 << 20
	worldDataDir   = "/var/lib/etcd"
	worldManifest  = "/etc/kubernetes/manifests/etcd.yaml"
)

var worldNow = time.Date(2025, 6, 1, 0, 0, 0, 0, time.UTC)

func pick[Item comparable](r *rand.Rand, items ...Item) Item { return items[r.IntN(len(items))] }

func randomData(r *rand.Rand, kind string) stored {
	switch kind {
	case "good":
		return stored{History: original, Revision: latestRevision, Keys: 2000}
	case "stale":
		return stored{History: original, Revision: 1000 + r.Int64N(latestRevision-1000), Keys: 1200 + r.Int64N(1600)}
	case "damaged":
		data := randomData(r, pick(r, "good", "stale"))
		data.Damage = pick(r, "database", "log")
		return data
	case "empty":
		keys := pick[int64](r, 0, 3, 250)
		return stored{History: refounded, Revision: 1 + keys*2, Keys: keys, OldID: r.IntN(2) == 0}
	case "foreign":
		return stored{History: unrelated, Revision: 1000 + r.Int64N(2*latestRevision), Keys: 600 + r.Int64N(4000)}
	}
	return stored{}
}

func randomWorld(r *rand.Rand) *world {
	rarely := func() bool { return r.IntN(8) == 0 }
	w := &world{
		Layout: pick(r, "unit", "static pod", "k3s"), Unmounted: rarely(),
		Full: rarely(), ResetSetting: r.IntN(20) == 0,
		JoinBroken: rarely(), NoNamespace: rarely(),
	}
	if w.Layout == "static pod" {
		w.KubeletDown, w.RuntimeDown, w.RuntimeUnmounted, w.Twin = rarely(), rarely(), rarely(), rarely()
	}
	own := worldMember{
		Data:  randomData(r, pick(r, "good", "stale", "damaged", "damaged", "empty", "foreign", "none")),
		State: pick(r, "up", "crashing", "stopped"),
	}
	if own.State == "up" && (own.Data.History == noData || own.Data.Damage != "") ||
		own.State == "stopped" && w.Layout == "static pod" {
		own.State = "crashing"
	}
	w.Members = []worldMember{own}
	for range pick(r, 0, 2, 2) {
		peer := worldMember{
			Data:  randomData(r, pick(r, "good", "good", "good", "stale", "empty", "foreign")),
			State: pick(r, "up", "up", "stopped", "cut off"),
		}
		w.Members = append(w.Members, peer)
	}
	for i := range w.Members {
		// Raft has brought every member of a quorum up to date.
		if m := &w.Members[i]; w.hasQuorum(i) && m.Data.History == original {
			m.Data = randomData(r, "good")
		} else {
			m.Mute = !w.hasQuorum(i) && r.IntN(2) == 0
		}
	}
	for range r.IntN(4) {
		w.Snapshots = append(w.Snapshots, randomData(r, pick(r, "stale", "stale", "good", "empty", "foreign")))
	}
	return w
}

func (w *world) hasQuorum(i int) bool {
	voting := 0
	for _, m := range w.Members {
		if m.State == "up" && m.Data.History == original {
			voting++
		}
	}
	return w.Members[i].State == "up" && (w.Members[i].Data.History != original || voting > len(w.Members)/2)
}

func (w *world) serves(i int) bool { return w.Members[i].State == "up" && !w.Members[i].Mute }

func memberURL(i, port int) string { return fmt.Sprintf("https://192.0.2.%d:%d", 1+i, port) }

// MemberAt is the member that a URL leads to.
func (w *world) memberAt(url string) int {
	for i := range w.Members {
		if strings.HasPrefix(url, strings.TrimSuffix(memberURL(i, 0), "0")) {
			return i
		}
	}
	return -1
}

func snapshotPath(i int) string { return fmt.Sprint("/var/backups/snapshot-", i) }

func (w *world) snapshotAt(path string) stored {
	var i int
	_, _ = fmt.Sscanf(path, "/var/backups/snapshot-%d", &i)
	return w.Snapshots[i]
}

// list is the member list in data that member i wrote.
func (w *world) list(data stored, i int) (list []facts.Member) {
	for j := range w.Members {
		if j == i || data.History == original {
			list = append(list, facts.Member{
				ID: w.memberID(data, j), Name: fmt.Sprint("etcd", j),
				PeerURL: memberURL(j, 2380), ClientURL: memberURL(j, 2379),
			})
		}
	}
	return list
}

func (w *world) clusterID(data stored, i int) string {
	if data.History == original || data.OldID {
		return "c0"
	}
	return fmt.Sprint("c-", data.History, i)
}

func (w *world) memberID(data stored, i int) string { return fmt.Sprint(w.clusterID(data, i), "-m", i) }

func (w *world) database(data stored, i int) facts.Database {
	db := facts.Database{Revision: data.Revision, Keys: data.Keys, Members: w.list(data, i)}
	if !w.NoNamespace && data.Keys > 100 {
		db.Kubernetes = facts.ClusterIdentity{ID: fmt.Sprint(data.History), Created: w.founded(data)}
	}
	if w.Layout == "k3s" {
		db.Fit = facts.TokenFits
	}
	return db
}

func (w *world) founded(data stored) time.Time {
	if data.History == refounded {
		return worldNow.Add(-5 * time.Hour)
	}
	return worldNow.AddDate(-1, 0, 0)
}

func (w *world) node() facts.Node {
	etcd := &facts.Etcd{
		Name: "etcd0", DataDir: worldDataDir, CertDir: "/pki/tls",
		Installed: worldNow.AddDate(-1, 0, 0), Initial: w.list(stored{History: original}, 0),
		Health: facts.EtcdEndpoint{URL: memberURL(0, 2379)},
		Client: facts.EtcdEndpoint{URL: memberURL(0, 2379)}, Peer: facts.EtcdEndpoint{URL: memberURL(0, 2380)},
		InitialCluster: facts.Setting{Path: "/etc/etcd.env", Format: conf.Env, Key: []string{"ETCD_INITIAL_CLUSTER"}},
		InitialState:   facts.Setting{Value: "existing"},
	}
	if w.ResetSetting {
		etcd.ResetSetting = "force-new-cluster"
	}
	n := facts.Node{
		Hostname: "ash", Uptime: time.Hour, Addresses: []facts.Address{{IP: "192.0.2.1"}},
		Layout: facts.Layout{Etcd: etcd},
	}
	switch w.Layout {
	case "unit":
		n.Distribution, etcd.Service, etcd.Binary = facts.EtcdAlone, facts.Service{Unit: "etcd.service"}, "etcd"
	case "static pod":
		n.Distribution, n.Layout.Kubelet = facts.Kubeadm, facts.Service{Unit: "kubelet.service"}
		n.Layout.Runtime, n.Kubelet.StaticPodDir = facts.Runtime{
			Name: facts.Containerd, Service: facts.Service{Unit: "containerd.service"},
		}, "/etc/kubernetes/manifests"
		etcd.Service, etcd.StaticPod, etcd.Manifest, etcd.Image = n.Layout.Kubelet, true, worldManifest, "etcd:3.5.12-0"
	default:
		n.Distribution, n.Layout.Kubelet = facts.K3s, facts.Service{Unit: "k3s.service"}
		n.Layout.Runtime = facts.Runtime{Name: facts.Containerd, Service: n.Layout.Kubelet}
		if etcd.Service = n.Layout.Kubelet; len(w.Members) > 1 {
			etcd.JoinsAt, etcd.Joins = memberURL(1, 6443), true
		}
	}
	return n
}

func answerWith[Query, Fact any](kind facts.Kind[Query, Fact], answer func(Query) Fact) facts.Handler {
	return kind.Handle(func(_ context.Context, query Query) (Fact, error) { return answer(query), nil })
}

// worldSource answers from its handlers.
type worldSource []facts.Handler

func (s worldSource) Answer(key facts.Key) facts.Answer {
	i := slices.IndexFunc(s, func(h facts.Handler) bool { return h.Kind == key.Kind })
	if i < 0 {
		return facts.Answer{Problem: &facts.Problem{Reason: facts.NotRecorded, Subject: key.Kind}}
	}
	fact, err := s[i].Run(context.Background(), key.Query)
	if err != nil {
		return facts.Answer{Problem: facts.ProblemOf(key.Kind, err)}
	}
	return facts.Answer{Fact: fact}
}

func (w *world) source() worldSource {
	return slices.Concat(w.memberFacts(), w.fileFacts(), w.hostFacts())
}

func (w *world) memberFacts() worldSource {
	up := func(i int) bool { return i >= 0 && w.Members[i].State == "up" }
	return worldSource{
		answerWith(facts.EtcdHealth, func(facts.EtcdEndpoint) facts.Health {
			return facts.Health{Listening: up(0), Healthy: w.hasQuorum(0)}
		}),
		answerWith(facts.EtcdStatus, func(at facts.EtcdEndpoint) facts.MemberStatus {
			i := w.memberAt(at.URL)
			if !up(i) || !w.serves(i) {
				return facts.MemberStatus{Listening: up(i)}
			}
			data := w.Members[i].Data
			db := w.database(data, i)
			return facts.MemberStatus{
				Listening: true, Serving: true, Quorum: w.hasQuorum(i),
				ID: w.memberID(data, i), Cluster: w.clusterID(data, i),
				Size: databaseSize, Revision: data.Revision, Index: uint64(data.Revision),
				Members: db.Members, Kubernetes: db.Kubernetes,
			}
		}),
		answerWith(facts.EtcdPeer, func(at facts.EtcdEndpoint) facts.PeerView {
			if i := w.memberAt(at.URL); up(i) {
				return facts.PeerView{
					Answers: true, Cluster: w.clusterID(w.Members[i].Data, i), Members: w.list(w.Members[i].Data, i),
				}
			}
			return facts.PeerView{}
		}),
		answerWith(facts.EtcdKeys, func(q facts.KeyQuery) int64 {
			data := w.Members[w.memberAt(q.Member.URL)].Data
			if q.Key == "" || q.Under {
				return data.Keys
			} else if data.History == refounded { // it lacks the installer's own objects
				return 0
			}
			return 1
		}),
		answerWith(facts.EtcdTools, func(string) facts.Tools {
			return facts.Tools{Version: "3.5.12", Restorer: "etcdutl"}
		}),
	}
}

func (w *world) fileFacts() worldSource {
	own := w.Members[0].Data
	return worldSource{
		answerWith(facts.EtcdData, func(string) (data facts.DataDir) {
			if data.Workspace = worldDataDir + ".wizard-1"; own.History != noData {
				data.HasWAL = true
				data.DBSize = databaseSize
				data.Bytes = databaseSize
				data.Founded = w.founded(own)
				data.LastWrite = worldNow
			}
			if w.Unmounted {
				if data.HasWAL, data.Unmounted = false, worldDataDir; own.History != noData {
					data.Beneath = worldNow.Sub(data.Founded)
				}
			}
			return data
		}),
		answerWith(facts.EtcdStore, func(string) facts.Store {
			store := facts.Store{
				Database: w.database(own, 0),
				WAL: facts.WAL{
					ID: w.memberID(own, 0), Cluster: w.clusterID(own, 0), Committed: uint64(own.Revision),
				},
			}
			switch own.Damage {
			case "database":
				store.Database = facts.Database{Damage: "page 4", Revision: 1}
			case "log":
				store.WAL.Damage = "crc mismatch"
			}
			return store
		}),
		answerWith(facts.StraySnapshots, func(facts.None) []facts.Snapshot { return w.snapshotFiles("") }),
		answerWith(facts.Snapshots, w.snapshotFiles),
		answerWith(facts.SnapshotCheck, func(string) facts.SnapshotVerdict {
			return facts.SnapshotVerdict{State: facts.SnapshotSound, Checksum: "5e"}
		}),
		answerWith(facts.SnapshotContents, func(path string) facts.Database {
			data := w.snapshotAt(path)
			db := w.database(data, 0)
			if data.History == unrelated {
				db.Members, db.Kubernetes.ID = []facts.Member{{Name: "etcd0", PeerURL: "https://198.51.100.9:2380"}},
					strings.ToUpper(db.Kubernetes.ID)
				if db.Fit != "" {
					db.Fit = facts.TokenDiffers
				}
			}
			return db
		}),
		answerWith(facts.RoomAt, func(dir string) facts.Room {
			room := facts.Room{Dir: dir, Mount: "/", Usage: facts.Usage{Size: 100 << 30, Free: 80 << 30}}
			if dir == worldDataDir && w.Full {
				room.Mount, room.Usage = worldDataDir, facts.Usage{Size: 2 << 30, Free: databaseSize - 1}
			}
			return room
		}),
	}
}

func (w *world) snapshotFiles(only string) (files []facts.Snapshot) {
	for i, data := range w.Snapshots {
		age := 6*time.Hour + time.Duration(max(latestRevision-data.Revision, 0))*time.Second
		if data.History == refounded {
			age = time.Hour
		}
		if only == "" || only == snapshotPath(i) {
			files = append(files, facts.Snapshot{
				Path: snapshotPath(i), Size: databaseSize, Modified: worldNow.Add(-age), Age: age,
			})
		}
	}
	return files
}

func (w *world) hostFacts() worldSource {
	return worldSource{
		answerWith(facts.ServiceState, func(service facts.Service) facts.Process {
			down := map[string]bool{"kubelet.service": w.KubeletDown, "containerd.service": w.RuntimeDown}
			down["etcd.service"], down["k3s.service"] = w.Members[0].State == "stopped", w.Members[0].State == "stopped"
			if isDown, known := down[service.Unit]; isDown || !known {
				return facts.Process{Exists: known, State: "inactive (dead)"}
			}
			return facts.Process{Exists: true, Running: true, State: "active (running)", UpFor: time.Hour}
		}),
		facts.RuntimeState.Handle(func(context.Context, facts.Runtime) (facts.RuntimeInfo, error) {
			if w.RuntimeDown {
				return facts.RuntimeInfo{}, &facts.Problem{Reason: facts.Down, Subject: "containerd"}
			}
			return facts.RuntimeInfo{Version: "1.7.0"}, nil
		}),
		answerWith(facts.Manifests, func(string) []facts.Manifest {
			manifests := []facts.Manifest{
				{Path: worldManifest, Pod: facts.PodName{Namespace: "kube-system", Name: "etcd"}},
			}
			if w.Twin {
				manifests = append(manifests, facts.Manifest{Path: worldManifest + ".bak", Pod: manifests[0].Pod})
			}
			return manifests
		}),
		answerWith(facts.UnmountedDisks, func(facts.None) (disks []facts.UnmountedDisk) {
			if w.Unmounted {
				disks = append(disks, facts.UnmountedDisk{Point: worldDataDir, Line: 2, Device: "/dev/vdb"})
			}
			if w.RuntimeUnmounted {
				disks = append(disks, facts.UnmountedDisk{
					Point: "/var/lib/containerd", Line: 3, Device: "/dev/vdc", ForNode: true,
				})
			}
			return disks
		}),
		answerWith(facts.FileAt, func(facts.Location) facts.File { return facts.File{} }),
		answerWith(facts.Enrolment, func(facts.None) facts.JoinSettings { return facts.JoinSettings{} }),
		answerWith(facts.JoinTrial, func(q facts.JoinQuery) facts.Trial {
			if i := w.memberAt(q.URL); w.JoinBroken || !w.hasQuorum(i) {
				return facts.Trial{Verdict: facts.TokenRefused}
			}
			return facts.Trial{Verdict: facts.TokenAccepted}
		}),
	}
}
