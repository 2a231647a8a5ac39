package probes

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

func init() { register(facts.UnmountedDisks, (*Run).unmountedDisks) }

// volumeDirs are where the usual provisioners keep local volumes.
var volumeDirs = []string{
	"/var/lib/longhorn", "/opt/local-path-provisioner", "/var/lib/rancher/k3s/storage", "/var/openebs", "/var/lib/rook",
}

// systemDirs hold nothing that a pod would keep.
var systemDirs = []string{"/boot", "/efi", "/dev", "/proc", "/sys", "/run", "/tmp", "/media"}

// unmounted lists what every boot should mount, and is not mounted now. It triggers no automount.
func (run *Run) unmounted() ([]facts.UnmountedDisk, error) {
	fstab, err := run.mountTable("/etc/fstab")
	if err != nil {
		return nil, err
	}
	mounted, err := run.mounts()
	if err != nil {
		return nil, err
	}
	var declared []facts.UnmountedDisk
	for _, entry := range fstab {
		byHand := slices.Contains(entry.Options, "noauto") && !slices.Contains(entry.Options, "x-systemd.automount")
		if path.IsAbs(entry.Point) && !byHand && !slices.Contains([]string{"swap", "iso9660", "udf"}, entry.Type) {
			declared = append(declared,
				facts.UnmountedDisk{Point: path.Clean(entry.Point), Line: entry.Line, Device: entry.Device})
		}
	}
	return slices.DeleteFunc(append(declared, run.mountUnits()...), func(disk facts.UnmountedDisk) bool {
		isAt := func(point string) bool {
			return slices.ContainsFunc(mounted, func(m conf.Mount) bool {
				return m.Point == point && m.Type != "autofs"
			})
		}
		// The kernel lists a mount point with its symlinks resolved.
		return disk.Point == "/" || isAt(disk.Point) || isAt(run.followLinks(disk.Point))
	}), nil
}

// mountUnits are the mounts that enabled units declare.
func (run *Run) mountUnits() (declared []facts.UnmountedDisk) {
	for _, link := range run.Host.Glob("/etc/systemd/system/*.target.*/*.mount") {
		unit := path.Base(link)
		// A mount unit is named after its mount point.
		point, err := strconv.Unquote(`"/` + strings.ReplaceAll(strings.TrimSuffix(unit, ".mount"), "-", "/") + `"`)
		if err == nil {
			content, _ := run.Host.ReadFile(link) // its device is then unknown
			declared = append(declared, facts.UnmountedDisk{
				Point: path.Clean(point), Unit: unit, Device: conf.MountSource(content),
			})
		}
	}
	return declared
}

func (run *Run) liesOn(disk facts.UnmountedDisk, dir string) bool {
	return dir != "" && (isUnder(dir, disk.Point) || isUnder(run.followLinks(dir), disk.Point))
}

// unmountedAbove finds such a disk above dir.
func (run *Run) unmountedAbove(dir string) (point, unit string, err error) {
	disks, err := run.unmounted()
	for _, disk := range disks {
		if run.liesOn(disk, dir) {
			return disk.Point, disk.Unit, nil
		}
	}
	return "", "", err
}

func (run *Run) unmountedDisks(context.Context, facts.None) ([]facts.UnmountedDisk, error) {
	disks, err := run.unmounted()
	// One with an automount is mounted as soon as anything would write to it.
	disks = slices.DeleteFunc(disks, func(disk facts.UnmountedDisk) bool {
		return run.wouldAutomount(disk.Point) || slices.ContainsFunc(systemDirs, func(dir string) bool {
			return isUnder(disk.Point, dir)
		})
	})
	if err != nil || len(disks) == 0 {
		return nil, err
	}
	n, err := facts.ThisNode.Ask(run, facts.None{})
	if err != nil {
		return nil, err
	}
	nodeDirs := []string{n.Kubelet.Storage.Root(), run.imageDir(n.Layout.Runtime)}
	for i := range disks {
		disk := &disks[i]
		overlaps := func(dir string) bool { return run.liesOn(*disk, dir) || dir != "" && isUnder(disk.Point, dir) }
		disk.ForNode = slices.ContainsFunc(nodeDirs, overlaps)
		disk.ForVolumes = slices.ContainsFunc(volumeDirs, overlaps)
		entries, err := run.listOptional(disk.Point)
		disk.Empty, disk.Missing = err == nil && len(entries) == 0, run.isDetached(disk.Device)
	}
	return disks, nil
}

// isDetached is false where that cannot be told: for a network share, or a tag on a host without udev.
func (run *Run) isDetached(device string) bool {
	tag, value, tagged := strings.Cut(device, "=")
	if !tagged {
		return path.IsAbs(device) && !strings.HasPrefix(device, "//") &&
			!run.wouldAutomount(device) && run.isAbsent(device)
	}
	value = strings.Trim(value, `"`)
	// udev escapes what a file's name may not hold.
	if !run.Host.Exists("/dev/disk") || strings.ContainsAny(value, ` /\`) {
		return false
	}
	return run.isAbsent(path.Join("/dev/disk", "by-"+strings.ToLower(tag), value))
}
