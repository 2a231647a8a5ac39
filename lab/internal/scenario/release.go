package scenario

import (
	"fmt"
	"os"
	"path/filepath"

	"k8s-wizard/lab/internal/host"
	"k8s-wizard/lab/internal/vm"
)

var debInstalled = Scenario{
	Name:    "deb-installed",
	Summary: "the release's .deb is installed, repairs etcd-permissions, and is removed",
	Node:    etcdPermissions.Node,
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
	deb, err := os.ReadFile(found[0])
	if err != nil {
		return err
	}
	var files vm.Archive
	if err := files.Add("/root/wizard.deb", deb); err != nil {
		return err
	}
	return r.Machine.Unpack(r.ctx, &files)
}
