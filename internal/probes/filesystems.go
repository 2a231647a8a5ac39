package probes

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/kube"
	"k8s-wizard/internal/node"
)

func init() {
	register(facts.Filesystems, (*Run).filesystems)
	register(facts.DiskPressure, (*Run).diskPressure)
	register(facts.RoomAt, (*Run).roomAt)
}

const (
	// The thresholds of a kubelet that is given none, and those that RKE2 and k3s give theirs.
	defaultEviction    = "nodefs.available<10%,nodefs.inodesFree<5%,imagefs.available<15%"
	supervisedEviction = "nodefs.available<5%,imagefs.available<5%"
)

func (run *Run) kubeletStorage(c command) facts.KubeletStorage {
	return facts.KubeletStorage{
		RootDir:    c.flag("--root-dir"),
		PodLogsDir: run.setting(c, run.kubeletOption("", "", "podLogsDir")).Value,
		Eviction: slices.Concat(run.thresholds(c, "--eviction-hard", "evictionHard", defaultEviction),
			run.thresholds(c, "--eviction-soft", "evictionSoft", "")),
	}
}

// thresholds follows the kubelet: naming any one signal drops the defaults of all the others.
func (run *Run) thresholds(c command, flag, key, defaults string) []string {
	args := texts(c.effective())
	value, _, given := conf.Flag(args, flag)
	if !given {
		var set []string
		for _, signal := range []string{
			"memory.available", "nodefs.available", "nodefs.inodesFree", "imagefs.available", "imagefs.inodesFree",
		} {
			o := run.kubeletOption("", "", key, signal)
			if limit := run.fromFiles(o.files(args), o).Value; limit != "" {
				set = append(set, signal+"<"+limit)
			}
		}
		value = cmp.Or(strings.Join(set, ","), defaults)
	}
	return slices.DeleteFunc(strings.Split(strings.ReplaceAll(value, " ", ""), ","), func(t string) bool {
		return !strings.Contains(t, "fs.")
	})
}

// imageDir is where the kubelet's runtime keeps its images.
func (run *Run) imageDir(runtime facts.Runtime) string {
	switch {
	case runtime.Name == facts.Docker:
		if docker, err := facts.DockerState.Ask(run, facts.None{}); err == nil {
			return docker.Root
		}
		unit, _ := run.unit(run.ctx, node.DockerUnit) // detection has read it, and reports a failure
		return cmp.Or(run.dataRoot(run.unitCommand(unit)).Value, defaultDockerRoot)
	case runtime.Generated:
		return path.Join(runtime.Config, "../../../containerd")
	case runtime.Name == facts.Containerd:
		return run.tomlValue(runtime.Config, "/var/lib/containerd", "root")
	case runtime.Name == facts.CRIO:
		return run.tomlValue(runtime.Config, run.tomlValue("/etc/containers/storage.conf",
			"/var/lib/containers", "storage", "graphroot"), "crio", "root")
	}
	return ""
}

func (run *Run) tomlValue(file, fallback string, key ...string) string {
	content, _ := run.Host.ReadFile(file)
	value, _, _ := conf.Lookup(conf.TOML, content, key...)
	return cmp.Or(value.Text, fallback)
}

func (run *Run) filesystems(context.Context, facts.None) ([]facts.Filesystem, error) {
	n, err := facts.ThisNode.Ask(run, facts.None{})
	if err != nil {
		return nil, err
	}
	mounts, err := run.mounts()
	if err != nil {
		return nil, err
	}
	nodeDir, imageDir := n.Kubelet.Storage.Root(), run.imageDir(n.Layout.Runtime)
	dirs := []string{nodeDir, imageDir, "/", "/run", "/var/log", podLogsDir(n)}
	if n.Layout.Etcd != nil {
		dirs = append(dirs, n.Layout.Etcd.DataDir)
	}
	var list []facts.Filesystem
	for _, dir := range dirs {
		mount, found := run.diskOf(mounts, dir)
		if !found {
			continue
		}
		at := slices.IndexFunc(list, func(f facts.Filesystem) bool { return f.Mount == mount })
		if at < 0 {
			usage, err := run.Host.Usage(mount)
			if err != nil {
				return nil, facts.ProblemOf(mount, err)
			}
			at, list = len(list), append(list, facts.Filesystem{Mount: mount, Usage: usage})
		}
		list[at].NodeFS, list[at].ImageFS = list[at].NodeFS || dir == nodeDir, list[at].ImageFS || dir == imageDir
	}
	// An immutable system's root is always full.
	return slices.DeleteFunc(list, func(f facts.Filesystem) bool {
		return f.ReadOnly && f.Free == 0 || f.Size == 0
	}), nil
}

func podLogsDir(n facts.Node) string { return cmp.Or(n.Kubelet.Storage.PodLogsDir, "/var/log/pods") }

// diskOf names the filesystem under a path by its first mount point, since bind mounts give it several.
func (run *Run) diskOf(mounts []conf.Mount, file string) (point string, found bool) {
	if file == "" || run.wouldAutomount(file) {
		return "", false
	}
	holder := nearestMount(mounts, file)
	if resolved, err := run.Host.Resolve(file); err == nil {
		holder = nearestMount(mounts, resolved)
	}
	i := slices.IndexFunc(mounts, func(m conf.Mount) bool { return m.Device == holder.Device })
	if i >= 0 && path.IsAbs(holder.Device) {
		holder = mounts[i]
	}
	return holder.Point, holder.Point != "" && holder.Type != "autofs"
}

func (run *Run) diskPressure(ctx context.Context, query facts.NodeQuery) (bool, error) {
	api, err := run.api(ctx, query.Credentials)
	if err != nil {
		return false, err
	}
	object, err := node.Fetch[kube.Node](ctx, api, path.Join("/api/v1/nodes", query.Name), nil)
	for _, condition := range object.Status.Conditions {
		if condition.Type == kube.NodeDiskPressure && condition.Status != kube.ConditionUnknown {
			return condition.Status == kube.ConditionTrue, nil
		}
	}
	if err == nil {
		err = &facts.Problem{Reason: facts.Missing, Subject: string(kube.NodeDiskPressure)}
	}
	return false, err
}

func (run *Run) roomAt(_ context.Context, dir string) (facts.Room, error) {
	room := facts.Room{Dir: cmp.Or(dir, run.StateDir)}
	mounts, err := run.mounts()
	if err != nil {
		return room, err
	}
	if run.wouldAutomount(room.Dir) {
		return room, &facts.Problem{Reason: facts.Unsafe, Subject: room.Dir}
	}
	existing := path.Join("/", room.Dir)
	for existing != "/" && !run.Host.Exists(existing) {
		existing = path.Dir(existing)
	}
	room.Mount, _ = run.diskOf(mounts, existing)
	room.InMemory = slices.Contains([]string{"tmpfs", "ramfs", "devtmpfs"}, nearestMount(mounts, room.Mount).Type)
	if room.Usage, err = run.Host.Usage(room.Mount); err != nil {
		return room, facts.ProblemOf(room.Dir, err)
	}
	return room, nil
}
