package facts

import "time"

// Questions put to etcd's members. None makes a proposal, so none is written to their logs.
var (
	EtcdHealth = declare[EtcdEndpoint, Health]("etcd-health", minor)
	EtcdStatus = declare[EtcdEndpoint, MemberStatus]("etcd-status", minor)
	EtcdKeys   = declare[KeyQuery, int64]("etcd-keys", minor)
	// EtcdPeer asks the peer port, which answers even where a member without quorum serves no client.
	EtcdPeer = declare[EtcdEndpoint, PeerView]("etcd-peer", minor)
)

// Etcd is where this node's etcd member keeps its things.
type Etcd struct {
	// Service runs etcd; for a static pod it is the kubelet's.
	Service   Service `json:"service"`
	StaticPod bool    `json:"static_pod,omitempty"`
	// Manifest is where a static pod's belongs. ManifestAt is where it was read, if it is not there.
	Manifest   string `json:"manifest,omitempty"`
	ManifestAt string `json:"manifest_at,omitempty"`
	// Absent is set when the manifest is out of its place.
	Absent bool `json:"absent,omitempty"`
	// Image is the one that etcd runs in. Binary is set instead where it has a unit of its own.
	Image  string `json:"image,omitempty" compare:"summary"`
	Binary string `json:"binary,omitempty"`
	Owner  Owner  `json:"owner,omitzero"`

	Name    string       `json:"member_name,omitempty" redact:"node"`
	DataDir string       `json:"data_dir"`
	Health  EtcdEndpoint `json:"health"`
	Client  EtcdEndpoint `json:"client,omitzero"`
	// Peer has the URL that it advertises, and Binds the one that it listens on.
	Peer  EtcdEndpoint `json:"peer,omitzero"`
	Binds string       `json:"binds,omitempty"`
	Quota int64        `json:"quota,omitempty"`
	// Initial are the members that it looks for when it starts without data.
	// InitialCluster is only the place that lists them.
	Initial        []Member `json:"initial,omitempty"`
	InitialCluster Setting  `json:"initial_cluster,omitzero"`
	InitialState   Setting  `json:"initial_state,omitzero"`
	// JoinsAt is the server at which RKE2 or k3s would join instead.
	JoinsAt string `json:"joins_at,omitempty"`
	// Joins is set where a start without data joins that server or fails, and never founds a cluster.
	Joins bool `json:"joins,omitempty"`
	// Fallback are the files of the SQLite database that k3s began when it found etcd's directory gone.
	Fallback []string `json:"fallback,omitempty"`

	// CertDir holds the certificates without which the data is of no use, and Keep lists what else it needs.
	CertDir     string   `json:"cert_dir,omitempty"`
	Keep        []string `json:"keep,omitempty"`
	SnapshotDir string   `json:"snapshot_dir,omitempty"`
	// Installed is when its CA was written.
	Installed time.Time `json:"installed,omitzero"`
	// Managed is set where Rancher decides the membership.
	Managed bool `json:"managed,omitempty"`
	// MayBeNew is set where a member that has yet to start or join would have no data.
	MayBeNew bool `json:"may_be_new,omitempty"`
	// FirstStart is set on a recent installation whose disk shows no sign that etcd has ever run.
	FirstStart bool `json:"first_start,omitempty"`
	// ResetSetting names a setting that would found a new cluster at the next start.
	ResetSetting string `json:"reset_setting,omitempty"`
	// Problem is set when etcd's own settings could not be read, so the paths are defaults.
	Problem *Problem `json:"problem,omitempty"`
}

// Owner is the user that a program runs as.
type Owner struct {
	UID int `json:"uid"`
	GID int `json:"gid"`
}

// EtcdEndpoint is one of a member's URLs and the files that open it.
type EtcdEndpoint struct {
	URL      string `json:"url"`
	CAFile   string `json:"ca_file,omitempty"`
	CertFile string `json:"cert_file,omitempty"`
	KeyFile  string `json:"key_file,omitempty"`
}

// At is another member's URL, opened with the same files.
func (e EtcdEndpoint) At(url string) EtcdEndpoint {
	e.URL = url
	return e
}

// KeyQuery counts one key at a member, or with none all of them.
type KeyQuery struct {
	Member EtcdEndpoint `json:"member"`
	Key    string       `json:"key,omitempty" compare:"ignore"`
	// Under counts instead the keys that begin with Key and a slash.
	Under bool `json:"under,omitempty"`
}

// Health is a member's own word on its state.
type Health struct {
	Listening bool   `json:"listening"`
	Healthy   bool   `json:"healthy"`
	Detail    string `json:"detail,omitempty"`
}

// Member is an entry of a member list. One that has never started has no name.
type Member struct {
	ID        string `json:"id,omitempty"`
	Name      string `json:"member_name,omitempty" redact:"node"`
	PeerURL   string `json:"peer_url"`
	ClientURL string `json:"client_url,omitempty"`
	Learner   bool   `json:"learner,omitempty"`
}

// MemberStatus is what a client port says. Unless it is Serving, Error is all there is.
type MemberStatus struct {
	Listening bool   `json:"listening"`
	Serving   bool   `json:"serving"`
	Error     string `json:"error,omitempty"`

	ID      string `json:"id,omitempty"`
	Cluster string `json:"cluster,omitempty"`
	Leader  string `json:"leader,omitempty"`
	// Quorum is set when a read that needs a majority has just succeeded.
	Quorum   bool     `json:"quorum,omitempty"`
	Version  string   `json:"version,omitempty"`
	Size     int64    `json:"size,omitempty"`
	InUse    int64    `json:"in_use,omitempty"`
	Index    uint64   `json:"index,omitempty"`
	Revision int64    `json:"revision,omitempty"`
	Alarms   []Alarm  `json:"alarms,omitempty"`
	Members  []Member `json:"members,omitempty"`

	Kubernetes ClusterIdentity `json:"kubernetes,omitzero"`
}

// ClusterIdentity tells Kubernetes clusters apart by their kube-system Namespace. Unlike etcd's
// cluster ID it survives a restore, and changes when an emptied member starts again under its old ID.
type ClusterIdentity struct {
	// ID is a short hash of that Namespace's UID. It is empty where there is none to read.
	ID      string    `json:"id,omitempty"`
	Created time.Time `json:"created,omitzero"`
}

// Alarm is NOSPACE or CORRUPT, and the member that it is about.
type Alarm struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"alarm"`
}

// PeerView is what a peer port says. One that Answers may still refuse to say anything.
type PeerView struct {
	Answers bool     `json:"answers"`
	Error   string   `json:"error,omitempty"`
	Cluster string   `json:"cluster,omitempty"`
	Members []Member `json:"members,omitempty"`
}
