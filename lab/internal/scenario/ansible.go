package scenario

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s-wizard/lab/internal/guest"
	"k8s-wizard/lab/internal/host"
	"k8s-wizard/lab/internal/image"
)

var manyNodes = Scenario{
	Name:    "ansible",
	Summary: "the playbook diagnoses a healthy control plane and a worker whose kubelet refuses a flag",
	Node:    image.Kubeadm134,
	On:      worker01,
	stage: func(r *run) {
		removedFlag.stage(r)
		r.do("remove the lab's wizard", "rm /usr/local/bin/wizard")
	},
	exercise: func(r *run) {
		var printed string
		r.attempt("run", "ansible-playbook ansible/diagnose.yml", func() (err error) {
			printed, err = r.playbook()
			r.lastCall = printed
			return err
		})
		for node, want := range map[string]string{"worker": `"cause": "kubelet-config-invalid"`, "control-plane": `"verdict": "healthy"`} {
			results := filepath.Join(r.Scratch, "results", node)
			report, _ := os.ReadFile(results + ".report.json") // a missing file fails the expectation
			r.lastCall = string(report)
			r.expect("the report of the "+node+" has "+want, bytes.Contains(report, []byte(want)))
			replayed, _ := host.Command(r.ctx, r.Wizard, "diagnose", "--format", "json", "--from", results+".bundle.json").Output() // exits 1 on a fault
			r.lastCall = string(replayed)
			r.expect("its bundle gives the same on the host", bytes.Contains(replayed, []byte(want)))
		}
		r.lastCall = printed
		r.expect("it prints each verdict", strings.Contains(printed, `"msg": "healthy"`) && strings.Contains(printed, `"msg": "fault kubelet-config-invalid`))
	},
}

// playbook runs it on the worker and its control plane, with the binary under test.
func (r *run) playbook() (string, error) {
	var inventory strings.Builder
	var via []string
	for node, machine := range map[string]guest.Machine{"worker": r.Machine, "control-plane": r.Machines[0]} {
		ssh := machine.SSH()
		program, last := slices.Index(ssh, "ssh"), len(ssh)-1
		via = ssh[:program]
		fmt.Fprintf(&inventory, "%s ansible_host=%s ansible_user=root ansible_python_interpreter=/usr/bin/python3 ansible_ssh_args=%q\n",
			node, strings.TrimPrefix(ssh[last], "root@"), strings.Join(ssh[program+1:last], " "))
	}
	hosts := filepath.Join(r.Scratch, "inventory.ini")
	if err := os.WriteFile(hosts, []byte(inventory.String()), 0o600); err != nil {
		return "", err
	}
	if err := host.Run(r.ctx, "cp", r.Wizard, filepath.Join(r.Scratch, "wizard-linux-amd64")); err != nil {
		return "", err
	}
	return host.Output(host.Command(r.ctx, slices.Concat(via, []string{
		"ansible-playbook", "--inventory", hosts, "../ansible/diagnose.yml", "--ssh-extra-args=-oBatchMode=yes",
		"-e", "wizard_binaries=" + r.Scratch, "-e", "wizard_results=" + filepath.Join(r.Scratch, "results"),
		"-e", "ansible_pipelining=true", "-e", "ansible_ssh_transfer_method=piped",
	})...))
}
