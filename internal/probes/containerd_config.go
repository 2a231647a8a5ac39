package probes

import (
	"context"
	"path"
	"slices"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

func init() { register(facts.CRISwitch, (*Run).criSwitch) }

// containerdFile is a config.toml in which an edit would count.
type containerdFile struct {
	path     string
	content  []byte
	version3 bool
}

// editableContainerdFile is false for an unknown version, and where an import could override an edit.
func (run *Run) editableContainerdFile(runtime facts.Runtime) (containerdFile, bool) {
	content, _ := run.Host.ReadFile(runtime.Config) // containerd runs without one
	version, _, _ := conf.Lookup(conf.TOML, content, "version")
	imports, _ := conf.Strings(conf.TOML, content, "imports")
	imported := slices.ContainsFunc(imports, func(pattern string) bool {
		return pattern != runtime.Config && (!path.IsAbs(pattern) || len(run.Host.Glob(pattern)) > 0)
	})
	file := containerdFile{path: runtime.Config, content: content, version3: version.Text == "3"}
	return file, !imported && (version.Text == "2" || file.version3)
}

// The CRI plugin, and the two parts that version 3 makes of it.
const (
	criPlugin        = "io.containerd.grpc.v1.cri"
	criRuntimePlugin = "io.containerd.cri.v1.runtime"
	criImagesPlugin  = "io.containerd.cri.v1.images"
)

// plugin is the name under which this file configures one of those parts.
func (f containerdFile) plugin(part string) string {
	if f.version3 {
		return part
	}
	return criPlugin
}

func (f containerdFile) setting(key ...string) facts.Setting {
	value, _, _ := conf.Lookup(conf.TOML, f.content, key...)
	return facts.Setting{Value: value.Text, Path: f.path, Line: value.Line, Format: conf.TOML, Key: key}
}

func (f containerdFile) cgroupDriver(handler string) facts.Setting {
	setting := f.setting("plugins", f.plugin(criRuntimePlugin),
		"containerd", "runtimes", handler, "options", "SystemdCgroup")
	setting.Value = driverName(setting.Value == "true")
	return setting
}

func (f containerdFile) sandboxImage() facts.Setting {
	if f.version3 {
		return f.setting("plugins", criImagesPlugin, "pinned_images", "sandbox")
	}
	return f.setting("plugins", criPlugin, "sandbox_image")
}

// criSwitch looks through the imports as well, whose lists add to the main file's.
func (run *Run) criSwitch(_ context.Context, runtime facts.Runtime) (facts.Setting, error) {
	const key = "disabled_plugins"
	names := []string{"cri", criPlugin, criRuntimePlugin, criImagesPlugin}
	files := []string{runtime.Config}
	for i := 0; i < len(files); i++ {
		content, err := run.readOptional(files[i])
		if err != nil {
			return facts.Setting{}, err
		}
		disabled, err := conf.Elements(conf.TOML, content, key)
		if err != nil {
			return facts.Setting{}, facts.Because(facts.Malformed, files[i], err)
		}
		for _, plugin := range disabled {
			if slices.Contains(names, plugin.Text) {
				return facts.Setting{
					Value: plugin.Text, Path: files[i], Line: plugin.Line,
					Format: conf.TOML, Key: []string{key}, Item: plugin.Text,
				}, nil
			}
		}
		imports, _ := conf.Strings(conf.TOML, content, "imports")
		for _, pattern := range imports {
			if !path.IsAbs(pattern) {
				pattern = path.Join(path.Dir(files[i]), pattern)
			}
			files = append(files, slices.DeleteFunc(run.Host.Glob(pattern), func(file string) bool {
				return slices.Contains(files, file)
			})...)
		}
	}
	return facts.Setting{}, nil
}
