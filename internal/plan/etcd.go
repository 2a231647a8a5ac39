package plan

import (
	"path"

	"k8s-wizard/internal/facts"
)

// Hold stops programs until a Release of the same. Either may be repeated.
type Hold struct {
	Services []facts.Service `json:"services,omitempty"`
	// Manifests are those of static pods, which are renamed to facts.Parked meanwhile.
	Manifests []string `json:"manifests,omitempty"`
	// Copy is released where the only manifest is neither in place nor parked.
	Copy string `json:"copy,omitempty"`
	// Strays is RKE2's server directory, whose etcd and API server outlive its unit.
	Strays string `json:"strays,omitempty"`
	// DataDir is set when etcd is among them. A Hold waits until it is closed, and a Release wants data in it.
	DataDir string `json:"data_dir,omitempty"`
	// Empty lets a Release start a member that joins. A Hold with it found no data, so no undo starts etcd.
	Empty bool `json:"empty,omitempty"`
}

// Names lists what is held.
func (h Hold) Names() (names []string) {
	for _, service := range h.Services {
		names = append(names, service.Name())
	}
	for _, manifest := range h.Manifests {
		names = append(names, path.Base(manifest))
	}
	return names
}

// Gate stops a plan unless something holds at that moment. Exactly one field is set.
type Gate struct {
	// Silent are the other members' ports, none of which may answer.
	Silent []facts.EtcdEndpoint `json:"silent,omitempty"`
	// Gone are the manifests whose pods must have ended. It is waited for.
	Gone []string `json:"gone,omitempty"`
	// Closed is a mount point beneath which no process may hold a file.
	Closed string `json:"closed,omitempty"`
}

// Rebuild makes a member's directory in a workspace, and touches nothing that exists.
type Rebuild struct {
	Workspace string `json:"workspace"`
	// Snapshot is copied to StagedSnapshot, against Checksum if it has one. Without it, DataDir's member is copied to StagedData.
	Snapshot string `json:"snapshot,omitempty"`
	Checksum string `json:"checksum,omitempty"`
	DataDir  string `json:"data_dir"`
	// Tool then runs in the workspace, if there is one.
	Tool     *Tool       `json:"tool,omitempty"`
	Owner    facts.Owner `json:"owner"`
	KeepFree int64       `json:"keep_free"`
}

// What a Rebuild puts in its workspace.
const StagedSnapshot, StagedData = "snapshot.db", "data"

// WALRoom is what a new member takes beside its database: two log files, with a margin.
const WALRoom = 160 << 20

// Staged is where a workspace holds a member's directory.
func Staged(workspace string) string { return path.Join(workspace, StagedData, "member") }

// Tool is a program of the node's own etcd: on the host, or in its image with no network.
type Tool struct {
	Args    []string      `json:"args"`
	Image   string        `json:"image,omitempty"`
	Runtime facts.Runtime `json:"runtime,omitzero"`
	// Until is set for a server, which is stopped once it has printed this.
	Until string `json:"until,omitempty"`
}

// Swap exchanges two directories, of which one may be absent. Nothing is ever deleted.
type Swap struct {
	Live  string `json:"live"`
	Spare string `json:"spare"`
	// Back is set on an undo: the inode that was live before the fix, or zero for none.
	Back *uint64 `json:"back,omitempty"`
}

// Reset runs RKE2 or k3s once, as its unit would and with these arguments too.
type Reset struct {
	Unit string   `json:"unit"`
	Args []string `json:"args"`
	// Flag is the empty file by which they refuse a second reset before a normal start. It is removed first.
	Flag string `json:"flag,omitempty"`
}

// OrderVerb is what etcd is told to do.
type OrderVerb string

const (
	Compact      OrderVerb = "compact"
	Defragment   OrderVerb = "defragment"
	DisarmSpace  OrderVerb = "disarm"
	RemoveMember OrderVerb = "remove"
	// AddLearner adds a member without a vote, so that one which never starts costs no quorum.
	AddLearner OrderVerb = "add"
	Promote    OrderVerb = "promote"
)

// Order is a request to one member. Each may be repeated, and none undone.
type Order struct {
	Verb OrderVerb          `json:"verb"`
	Via  facts.EtcdEndpoint `json:"via"`
	// ID names the member to remove, and PeerURL the one to add or promote.
	ID      string `json:"id,omitempty"`
	PeerURL string `json:"peer_url,omitempty"`
}

// Own gives a data directory to etcd's user or, with Back, each file to whom it belonged.
type Own struct {
	Dir   string      `json:"dir"`
	Owner facts.Owner `json:"owner"`
	Back  []Ownership `json:"back,omitempty"`
}

// Ownership is a file's owner and permission bits.
type Ownership struct {
	Path  string      `json:"path"`
	Owner facts.Owner `json:"owner"`
	Mode  uint32      `json:"mode"`
}

// Place writes a verified copy of a snapshot under the name that is asked for: in RKE's layout if that is a zip.
type Place struct {
	Snapshot string `json:"snapshot"`
	Checksum string `json:"checksum"`
	To       string `json:"to"`
	KeepFree int64  `json:"keep_free"`
}

func (s Step) inverseOnEtcd(trace Trace) (Step, bool) {
	switch {
	case s.Hold != nil:
		return Step{Release: s.Hold}, !s.Hold.Empty
	case s.Release != nil:
		return Step{Hold: s.Release}, true
	case s.Gate != nil:
		return s, s.Gate.Gone != nil
	case s.Swap != nil:
		return Step{Swap: &Swap{Live: s.Swap.Live, Spare: s.Swap.Spare, Back: &trace.Inode}}, true
	case s.Own != nil:
		return Step{Own: &Own{Dir: s.Own.Dir, Back: trace.Owners}}, true
	case s.Place != nil:
		return Step{MoveAside: &MoveAside{Path: s.Place.To}}, true
	}
	return Step{}, false
}
