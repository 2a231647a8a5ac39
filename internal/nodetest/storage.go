package nodetest

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

// MiB is the unit of a stand-in's small disk.
const MiB = 1 << 20

// SetDisk says how full the filesystem at mount is now. From then on it gains what the files under /var lose.
func (n *Node) SetDisk(mount string, usage facts.Usage) {
	others, before := n.Host.Statfs, n.bytesIn("/var")
	n.Host.Statfs = func(path string) (facts.Usage, error) {
		if path != mount {
			return others(path)
		}
		now := usage
		now.Free = max(now.Free+before-n.bytesIn("/var"), 0)
		return now, nil
	}
}

func (n *Node) bytesIn(dir string) (total int64) {
	_ = filepath.Walk(n.Host.Path(dir), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() { // a fix may be moving files meanwhile
			total += info.Size()
		}
		return nil
	})
	return total
}

// WriteLog makes a file of that many MiB of lines, with no holes.
func (n *Node) WriteLog(path string, size int) {
	n.Write(path, strings.Repeat("one more line..\n", size*MiB/16))
}

// Inode is a file's number.
func (n *Node) Inode(path string) uint64 {
	info, err := os.Lstat(n.Host.Path(path))
	if err != nil {
		n.t.Fatal(err)
	}
	inode, _ := node.Footprint(info)
	return inode
}

// SetDiskPressure has the Ready Node report that condition.
func (a *API) SetDiskPressure(status corev1.ConditionStatus) {
	a.Put(NodePath, &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue}, {Type: corev1.NodeDiskPressure, Status: status},
	}}})
}

// DeclareDisk adds a mount point to fstab, mounted or not.
func (n *Node) DeclareDisk(point string, mounted bool) {
	n.Write("/dev/vdb1", "")
	n.Append("/etc/fstab", "/dev/vdb1 "+point+" xfs defaults,nofail 0 2")
	if mounted {
		n.Append("/proc/self/mounts", "/dev/vdb1 "+point+" xfs rw 0 0")
	}
}
