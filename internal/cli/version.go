package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"k8s-wizard/internal/msg"
)

// releaseVersion is set by the release's linker. Any other build has the version that Go stamped on it.
var releaseVersion string

func (a *app) version() string {
	build, _ := debug.ReadBuildInfo()
	return describeBuild(cmp.Or(build, &debug.BuildInfo{}), a.say(msg.New("version.unknown")))
}

func describeBuild(build *debug.BuildInfo, unknown string) string {
	stamped := make(map[string]string)
	for _, setting := range build.Settings {
		stamped[setting.Key] = setting.Value
	}
	commit := cmp.Or(fmt.Sprintf("%.12s", stamped["vcs.revision"]), unknown)
	if stamped["vcs.modified"] == "true" {
		commit += "+dirty"
	}
	version := cmp.Or(releaseVersion, strings.TrimPrefix(build.Main.Version, "v"), unknown)
	return fmt.Sprintf("wizard %s (commit %s, %s, %s/%s)", version,
		commit, build.GoVersion, runtime.GOOS, runtime.GOARCH)
}
