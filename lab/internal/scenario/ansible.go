package scenario

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"k8s-wizard/lab/internal/host"
	"k8s-wizard/lab/internal/image"
	"k8s-wizard/lab/internal/vm"
)

var manyNodes = Scenario{
	Name:    "ansible",
	Summary: "the playbook diagnoses a healthy control plane and a worker whose kubelet refuses swap",
	Node:    image.Unjoined134,
	Peer:    image.Kubeadm134,
	stage: func(r *run) {
		joinWorker(r)
		addSwap(r)
		r.do("restart the kubelet", "systemctl restart kubelet")
		r.await("it refuses the swap", "kubelet_logged 'running with swap on'")
		r.do("remove the lab's wizard", "rm /usr/local/bin/wizard")
		r.attempt("step", "give both machines the host's Python, for Ansible's modules", r.lendPython)
	},
	exercise: func(r *run) {
		var printed string
		r.attempt("run", "ansible-playbook ansible/diagnose.yml", func() (err error) {
			printed, err = r.playbook()
			r.lastCall = printed
			return err
		})
		for node, want := range map[string]string{"worker": `"cause": "swap-enabled"`, "control-plane": `"verdict": "healthy"`} {
			results := filepath.Join(r.Scratch, "results", node)
			report, _ := os.ReadFile(results + ".report.json") // a missing file fails the expectation
			r.lastCall = string(report)
			r.expect("the report of the "+node+" has "+want, bytes.Contains(report, []byte(want)))
			replayed, _ := host.Command(r.ctx, r.Wizard, "diagnose", "--format", "json", "--from", results+".bundle.json").Output() // exits 1 on a fault
			r.lastCall = string(replayed)
			r.expect("its bundle gives the same on the host", bytes.Contains(replayed, []byte(want)))
		}
		r.lastCall = printed
		r.expect("it prints each verdict", strings.Contains(printed, `"msg": "healthy"`) && strings.Contains(printed, `"msg": "fault swap-enabled`))
	},
}

func (r *run) lendPython() error {
	python, err := host.Command(r.ctx, "bash", "-c", "cd / && tar --create usr/bin/python3 $(realpath --relative-to / /usr/bin/python3) usr/lib/python3.*").Output()
	if err != nil {
		return err
	}
	for _, machine := range []*vm.Machine{r.Machine, r.Peer} {
		result, err := machine.Run(r.ctx, "tar --extract --directory / && sync && python3 -c 'import json, zipfile'", bytes.NewReader(python))
		if err != nil {
			return err
		}
		if result.Exit != 0 {
			return fmt.Errorf("it does not run there: %s", result.Stderr)
		}
	}
	return nil
}

// playbook runs it on both machines, with the binary under test. They take turns:
// two busy guests may starve etcd, and the wizard reports its slow syncs.
func (r *run) playbook() (string, error) {
	var inventory strings.Builder
	for node, machine := range map[string]*vm.Machine{"worker": r.Machine, "control-plane": r.Peer} {
		ssh := machine.SSH()
		fmt.Fprintf(&inventory, "%s ansible_host=127.0.0.1 ansible_user=root ansible_python_interpreter=/usr/bin/python3 ansible_ssh_args=%q\n",
			node, strings.Join(ssh[1:len(ssh)-1], " "))
	}
	hosts := filepath.Join(r.Scratch, "inventory.ini")
	if err := os.WriteFile(hosts, []byte(inventory.String()), 0o600); err != nil {
		return "", err
	}
	if err := host.Run(r.ctx, "cp", r.Wizard, filepath.Join(r.Scratch, "wizard-linux-amd64")); err != nil {
		return "", err
	}
	return host.Output(host.Command(r.ctx, "ansible-playbook", "--inventory", hosts, "../ansible/diagnose.yml", "--forks=1", "--ssh-extra-args=-oBatchMode=yes",
		"-e", "wizard_binaries="+r.Scratch, "-e", "wizard_results="+filepath.Join(r.Scratch, "results"), "-e", "wizard_timeout=60s",
		"-e", "ansible_pipelining=true", "-e", "ansible_ssh_transfer_method=piped"))
}
