package scenario

// reboot restarts the guest and waits until the node and its pods are back.
func (r *run) reboot() {
	r.rebootHost()
	r.await("the node is Ready in this boot, and its pods have started again", `started_in_this_boot "$(hostname)"`)
	r.await("so is the rest of the cluster", "cluster_well")
}

// rebootHost only waits for the boot to end, which suits a node that is not expected back.
func (r *run) rebootHost() { r.rebootBy("reboot", "systemctl reboot") }

func (r *run) rebootBy(what, command string) {
	r.attempt("step", what, func() error {
		if err := r.Machine.RebootBy(r.ctx, command); err != nil {
			return err
		}
		// A broken node may have failed units; the scenario judges that.
		_, err := r.shell("timeout 300 systemctl is-system-running --wait || true")
		return err
	})
}
