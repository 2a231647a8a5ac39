package flows

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const diskCheck CheckID = "disks-have-room"

var _ = hostSubject.AddCheck(Check{
	ID:             diskCheck,
	Run:            checkDisks,
	Reads:          []CheckID{kubeletRunningCheck, runtimeCheck},
	WithoutKubelet: true,
})

const DiskFull CauseID = "disk-full"

var _ = hostSubject.AddCause(Cause{
	ID:         DiskFull,
	Symptom:    Kubelet,
	Layer:      HostLayer,
	Check:      diskCheck,
	Explains:   []CauseID{RuntimeDown, ImagePullFailed, EtcdWALCorrupt, ControlPlaneDown, ServerUnreachable},
	Remedies:   []Remedy{{ID: "shrink-logs", Plan: shrinkLogs}, {ID: "shrink-logs-partly", Plan: shrinkLogsPartly, LastResort: true}},
	Signatures: diskFullLines,
	Inspect:    []string{"df", "-h"},
	Guide: func(env Env, _ Finding) []Instruction {
		var steps []Instruction
		short, _ := shortages(env)
		for _, s := range short {
			measure := "-h"
			if s.inodes {
				measure = "--inodes"
			}
			steps = append(steps, advise(msg.New("guide.disk-look", "mount", s.disk.Mount), "du", "-x", measure, "--max-depth=3", s.disk.Mount))
		}
		return append(steps, advise(msg.New("guide.disk-keep")), advise(msg.New("guide.disk-images"), "wizard", "diagnose"))
	},
})

var (
	// The kernel gives the same error at its limits on watches, cgroups, keys, namespaces and BPF maps.
	notADisk = []string{"inotify", "cgroup", "watch", "keyring", "session key", "bpf", "unshare", "/dev/shm", "shared memory"}
	// A workload that fills its own volume is no fault of the node.
	aboutNodeDisk = []string{
		"docker", "containerd", "kubelet", "rancher", "/var/lib/containers", "/var/lib/cni", "/var/log", "/run/", "/etc/", "/opt/", "/tmp/",
		"etcdserver", "etcdmain", "/etcd/member", "/member/", "wal file", "wal error", "snapshot", "layer", "image", "sandbox", "container", "overlay", "journal",
	}
)

var diskFullLines = lines{
	suggests("write-no-space", noSpace).with(aboutNodeDisk...).unless(notADisk...),
	hints("any-write-no-space", noSpace).unless(notADisk...),
	proves("sqlite-full", "database or disk is full"),
	proves("disk-pressure", "NodeHasDiskPressure").until(diskEased, diskEasedEvent),
	proves("disk-condition", "KubeletHasDiskPressure", "kubelet has disk pressure", "node had condition: [DiskPressure]").until(diskEased),
	proves("disk-eviction", "attempting to reclaim", "must evict pod(s) to reclaim", "node was low on resource").
		with("ephemeral-storage", "nodefs", "imagefs", "inodes").until(diskEased),
	suggests("disk-taint", "node.kubernetes.io/disk-pressure").with("had taint", "untolerated taint"),
	suggests("image-gc-short", "failed to garbage collect required amount of images", "FreeDiskSpaceFailed", "Insufficient free disk space on the node",
		"Image garbage collection failed: want"),
	// Most nodes cross the threshold now and then, and collecting images takes them back under it.
	suggests("image-gc-threshold", "over the high threshold").with("image").repeated(3).alsoAtStart(),
}

// shortage is a filesystem with too few bytes or inodes.
type shortage struct {
	disk   facts.Filesystem
	inodes bool
	// threshold is the kubelet's that was crossed; empty if the disk is simply full.
	threshold string
	// lacks is how many more bytes or inodes must be free.
	lacks int64
	full  bool
}

func shortages(env Env) ([]shortage, error) {
	disks, err := facts.Filesystems.Ask(env, facts.None{})
	var list []shortage
	for _, disk := range disks {
		// A little is always left over when writes begin to fail.
		const lastBytes, lastInodes = 32 << 20, 100
		for _, s := range []shortage{
			shortageOf(env, disk, "available", disk.Free, disk.Size, lastBytes),
			shortageOf(env, disk, "inodesFree", disk.FreeInodes, disk.Inodes, lastInodes),
		} {
			if s.lacks > 0 {
				list = append(list, s)
			}
		}
	}
	return list, err
}

func shortageOf(env Env, disk facts.Filesystem, signal string, free, total, last int64) shortage {
	s := shortage{disk: disk, inodes: signal == "inodesFree", lacks: min(last, total/100) - free}
	s.full = s.lacks > 0
	for _, threshold := range env.Node.Kubelet.Storage.Eviction {
		name, limit, _ := strings.Cut(threshold, "<")
		applies := disk.NodeFS && name == "nodefs."+signal || disk.ImageFS && name == "imagefs."+signal
		if lacks := amountOf(limit, total) - free; applies && total > 0 && lacks > max(s.lacks, 0) {
			s.threshold, s.lacks = threshold, lacks
		}
	}
	return s
}

// amountOf reads a threshold. For the kubelet, 100% turns it off as 0% does.
func amountOf(limit string, total int64) int64 {
	if number, isShare := strings.CutSuffix(limit, "%"); isShare {
		if percent, err := strconv.ParseFloat(number, 64); err == nil && percent < 100 {
			return int64(percent / 100 * float64(total))
		}
		return 0
	}
	quantity, _ := resource.ParseQuantity(limit) // the kubelet would not start on a bad one
	return quantity.Value()
}

func diskPressure(env Env) (bool, error) {
	return facts.DiskPressure.Ask(env, env.Node.OwnObject())
}

func checkDisks(env Env) (Result, error) {
	short, err := shortages(env)
	if err != nil {
		return Result{}, err
	}
	if len(short) == 0 {
		return roomyDisks(env), nil
	}
	finding := found(DiskFull, Likely)
	for _, s := range short {
		finding.Evidence = slices.Concat(finding.Evidence, s.evidence(), largestUsers(env, s))
	}
	pressure, err := diskPressure(env)
	if pressure {
		finding.Evidence = append(finding.Evidence, Evidence{Text: msg.New("evidence.disk-pressure"), Source: "kubectl describe node " + env.Node.Kubelet.NodeName})
	}
	if collected := Quote(env, imageCollectedLines, AnyTime, env.Node.Layout.KubeletLog); len(collected) > 0 {
		collected[0].Text, collected[0].OnlyQuote = msg.New("evidence.images-collected"), false
		finding.Evidence = append(finding.Evidence, collected...)
	}
	detail := short[0].evidence()[0].Text
	switch {
	case pressure || slices.ContainsFunc(short, func(s shortage) bool { return s.full }):
		finding.Confidence = Confirmed
	case err == nil: // the kubelet itself sees no pressure yet
		return warned(detail, finding), nil
	case kubeletFailing(env) || env.Fails(runtimeCheck): // a threshold stops neither, and must not take the blame
		return warned(detail, finding), nil
	}
	return failed(detail, finding), nil
}

func roomyDisks(env Env) Result {
	disks, _ := facts.Filesystems.Ask(env, facts.None{})
	if len(disks) == 0 {
		return notApplicable()
	}
	fullest := slices.MinFunc(disks, func(a, b facts.Filesystem) int { return cmp.Compare(percentFree(a), percentFree(b)) })
	detail := msg.New("detail.disk-room", "mount", fullest.Mount, "percent", itoa(percentFree(fullest)))
	// The kubelet keeps the condition for five minutes, and until it has reclaimed its minimum.
	const mayLinger = 30
	if percentFree(fullest) < mayLinger {
		if pressure, _ := diskPressure(env); pressure {
			return warned(msg.New("detail.disk-pressure-lingers", "mount", fullest.Mount, "percent", itoa(percentFree(fullest))))
		}
	}
	return passed(detail)
}

func percentFree(disk facts.Filesystem) int {
	return int(100 * float64(disk.Free) / float64(disk.Size))
}

func (s shortage) evidence() []Evidence {
	disk := s.disk
	room := Evidence{Text: msg.New("evidence.disk-bytes", "mount", disk.Mount, "free", size(disk.Free), "size", size(disk.Size)), Source: "df -h " + disk.Mount}
	if s.inodes {
		room = Evidence{Text: msg.New("evidence.disk-inodes", "mount", disk.Mount, "free", itoa(disk.FreeInodes), "count", itoa(disk.Inodes)), Source: "df -i " + disk.Mount}
	}
	if s.threshold == "" {
		return []Evidence{room}
	}
	return []Evidence{room, {Text: msg.New("evidence.disk-threshold", "threshold", s.threshold)}}
}

func largestUsers(env Env, s shortage) []Evidence {
	const shown = 4
	users, _ := facts.LargestUsers.Ask(env, s.disk.Mount) // the disk is full whether or not they can be counted
	weight, show := func(d facts.DirUse) int64 { return d.Bytes }, size
	if s.inodes {
		weight, show = func(d facts.DirUse) int64 { return d.Files }, itoa[int64]
	}
	slices.SortStableFunc(users.Dirs, func(a, b facts.DirUse) int { return cmp.Compare(weight(b), weight(a)) })
	var list []string
	for _, dir := range atMost(shown, users.Dirs) {
		list = append(list, dir.Path+" "+show(weight(dir)))
	}
	switch {
	case len(list) == 0:
		return nil
	case users.Partial:
		return []Evidence{{Text: msg.New("evidence.disk-users-so-far", "list", strings.Join(list, ", "))}}
	}
	return []Evidence{{Text: msg.New("evidence.disk-users", "list", strings.Join(list, ", "))}}
}
