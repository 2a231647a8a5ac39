package probes

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

func init() { register(facts.MirrorPlace, (*Run).mirrorPlace) }

func (run *Run) mirrorPlace(ctx context.Context, runtime facts.Runtime) (facts.Mirrors, error) {
	if runtime.Name == facts.Containerd {
		return run.containerdMirrors(runtime), nil
	}
	unit, err := run.unit(ctx, node.DockerUnit)
	if err != nil {
		return facts.Mirrors{}, err
	}
	dockerd := run.unitCommand(unit)
	if dockerd.problem != nil {
		return facts.Mirrors{}, dockerd.problem
	}
	// Docker does not start with a setting in both its flags and its file.
	_, _, given := conf.Flag(slices.Concat(texts(dockerd.effective()), texts(dockerd.configured)), "--registry-mirror")
	if given {
		return facts.Mirrors{}, nil
	}
	return facts.Mirrors{File: cmp.Or(dockerd.flag("--config-file"), daemonJSON)}, nil
}

type containerdRegistry struct {
	ConfigPath string `toml:"config_path"`
	Mirrors    map[string]struct{}
	Configs    map[string]struct{ TLS *struct{} }
}

func (run *Run) containerdMirrors(runtime facts.Runtime) facts.Mirrors {
	var config struct {
		Plugins map[string]struct{ Registry containerdRegistry }
	}
	file, editable := run.editableContainerdFile(runtime)
	if !editable || toml.Unmarshal(file.content, &config) != nil {
		return facts.Mirrors{}
	}
	plugin := file.plugin(criImagesPlugin)
	registry := config.Plugins[plugin].Registry
	place := facts.Mirrors{
		File: runtime.Config, Table: []string{"plugins", plugin, "registry"}, Inline: len(registry.Mirrors) > 0,
	}
	place.Dir, _, _ = strings.Cut(registry.ConfigPath, ":")
	for root := range strings.SplitSeq(cmp.Or(registry.ConfigPath, facts.UsualHostDirs), ":") {
		place.HostDirs = append(place.HostDirs, run.hostDirs(root)...)
	}
	for _, host := range registry.Configs {
		place.Inline = place.Inline || host.TLS != nil
	}
	return place
}

func (run *Run) hostDirs(root string) (dirs []facts.HostDir) {
	hosts, _ := run.Host.ReadDir(root) // it need not exist
	for _, host := range hosts {
		dir := facts.HostDir{Path: path.Join(root, host.Name())}
		entries, err := run.Host.ReadDir(dir.Path)
		if err != nil {
			continue // it is a file
		}
		for _, entry := range entries {
			file := path.Join(dir.Path, entry.Name())
			read := entry.Name() == "hosts.toml" || slices.Contains([]string{".crt", ".cert", ".key"}, path.Ext(file))
			if info, err := run.Host.Stat(file); read && err == nil && info.Mode().IsRegular() && info.Size() > 0 {
				dir.Files = append(dir.Files, file)
			}
		}
		dirs = append(dirs, dir)
	}
	return dirs
}
