package scenario

import (
	"fmt"
	"path/filepath"

	"k8s-wizard/lab/internal/guest"
	"k8s-wizard/lab/internal/host"
)

var debInstalled = Scenario{
	Name:    "deb-installed",
	Summary: "the release's .deb is installed, repairs etcd-permissions, and is removed",
	Node:    etcdPermissions.Node,
	Fixes:   []string{"own-etcd-data"},
	tags:    []Tag{Slow},
	stage: func(r *run) {
		r.attempt("step", "build the release", func() error { return host.Run(r.ctx, "../scripts/release") })
		r.attempt("step", "copy the .deb", r.copyDeb)
		r.do("install it in place of the lab's wizard", "rm /usr/local/bin/wizard; dpkg --install /root/wizard.deb")
		etcdPermissions.stage(r)
	},
	exercise: func(r *run) {
		r.check("it shows the package's version", `wizard --version | grep -F "$(dpkg-query --show --showformat '${Version}' node-wizard | tr '~' -) (commit "`)
		r.check("bash takes its completion", ". /usr/share/bash-completion/completions/wizard; complete -p wizard")
		etcdPermissions.exercise(r)
		journals := r.observe("find /var/lib/wizard -type f | sort | grep .")
		r.do("purge the package", "dpkg --purge node-wizard; test ! -e /usr/bin/wizard")
		r.unchanged("the journals and backups stay", journals)
	},
}

func (r *run) copyDeb() error {
	found, _ := filepath.Glob("../dist/*_amd64.deb") // the pattern is well formed
	if len(found) != 1 {
		return fmt.Errorf("dist has these packages, want one: %v", found)
	}
	var files guest.Archive
	if err := files.AddFile("/root/wizard.deb", found[0]); err != nil {
		return err
	}
	return r.Machine.Unpack(r.ctx, &files)
}
