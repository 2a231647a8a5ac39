package facts

import (
	"cmp"
	"time"
)

// Questions about disks, and about what the kubelet keeps on them.
var (
	Filesystems    = declare[None, []Filesystem]("filesystems", minor)
	LargestUsers   = declare[string, DiskUsers]("largest-users", minor)
	ShrinkableLogs = declare[string, Logs]("shrinkable-logs", minor)
	// DiskPressure is the condition that the kubelet last reported of its Node.
	DiskPressure = declare[NodeQuery, bool]("disk-pressure")
	Checkpoints  = declare[string, []Checkpoint]("checkpoints", minor)
)

// KubeletStorage is where the kubelet keeps its files, and how much room it wants.
type KubeletStorage struct {
	// RootDir and PodLogsDir are empty where the defaults hold.
	RootDir    string `json:"root_dir,omitempty"`
	PodLogsDir string `json:"pod_logs_dir,omitempty"`
	// Eviction holds its disk thresholds, hard and soft, such as nodefs.available<10%.
	Eviction []string `json:"eviction,omitempty"`
}

// Root is the kubelet's root directory.
func (s KubeletStorage) Root() string { return cmp.Or(s.RootDir, "/var/lib/kubelet") }

// Filesystem is a writable one that the node's components depend on.
type Filesystem struct {
	Mount string `json:"mount" compare:"key"`
	Usage
	// NodeFS and ImageFS are the kubelet's names for its own disk and the runtime's.
	NodeFS  bool `json:"node_fs,omitempty"`
	ImageFS bool `json:"image_fs,omitempty"`
}

// Usage is what df shows. Inodes is zero where they are not counted.
type Usage struct {
	Size       int64 `json:"size"`
	Free       int64 `json:"free"`
	Inodes     int64 `json:"inodes,omitempty"`
	FreeInodes int64 `json:"free_inodes,omitempty"`
	ReadOnly   bool  `json:"read_only,omitempty"`
}

// DiskUsers are the directories that hold the most bytes or files, in no order.
type DiskUsers struct {
	Dirs []DirUse `json:"dirs,omitempty"`
	// Partial is set when time ran out, so the figures are lower bounds.
	Partial bool `json:"partial,omitempty"`
}

// DirUse is what lies beneath a directory, apart from the others listed.
type DirUse struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
	Files int64  `json:"files"`
}

// Logs are those on one filesystem that may be given up for room.
type Logs struct {
	Files []LogFile `json:"files,omitempty"`
	// OldJournals is the room that journald's archived files take.
	OldJournals int64 `json:"old_journals,omitempty"`
}

// LogFile is a syslog file or a container's output. Bytes is the room it takes.
type LogFile struct {
	Path  string `json:"path"`
	Inode uint64 `json:"inode"`
	Bytes int64  `json:"bytes"`
}

// Checkpoint is one of the kubelet's state files.
type Checkpoint struct {
	Path     string    `json:"path"`
	Modified time.Time `json:"modified"`
	// Damage is why it is not JSON; empty if it is.
	Damage string `json:"damage,omitempty"`
	// Pins is set when it assigns resources to some pod.
	Pins bool `json:"pins,omitempty"`
}
