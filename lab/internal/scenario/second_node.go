package scenario

import (
	"slices"

	"k8s-wizard/lab/internal/guest"
	"k8s-wizard/lab/internal/image"
)

// joinCommand is the guest file with the line that the control plane printed for a new worker.
const joinCommand = "/root/join-command"

var joinedWorker = Scenario{
	Name:    "joined-worker",
	Summary: "a fourth node joins with kubeadm join, and nothing is reported on it",
	Node:    image.Unjoined,
	Peer:    image.Kubeadm134,
	stage:   inviteWorker,
	exercise: func(r *run) {
		r.independently(tryJoinCommand, joinAndStayQuiet)
	},
}

// tryJoinCommand requires the wizard to find nothing wrong with a node but that it has yet to join.
func tryJoinCommand(r *run) {
	before := r.observe("files; containers")
	rep := decode[report](r, []string{"diagnose", "--answer", "join=@" + joinCommand}, exitOK, exitFault)
	r.expect("the join command passes its check", slices.Contains(rep.Checks, check{ID: "join-command", Status: "ok"}))
	r.expect("nothing is blamed but the missing kubelet configuration",
		!slices.ContainsFunc(rep.Findings, func(f finding) bool { return f.Cause != "kubelet-config-missing" }))
	r.unchanged("the diagnosis changed nothing", before)
	r.check("the control plane still does not know the node", "node_absent")
}

func joinAndStayQuiet(r *run) {
	r.do("kubeadm join", "$(<"+joinCommand+") --ignore-preflight-errors SystemVerification")
	awaitHealth(r)
	joined := healthyNode{"joined-worker", image.Unjoined, "", "kubeadm", "containerd", []string{"worker"}}
	joined.diagnose(r)
	joined.staysQuietOverReboot(r)
}

var workerIPWrong = Scenario{
	Name:    "node-ip-wrong",
	Summary: "a worker's --node-ip is an address that it does not have",
	Node:    image.Kubeadm134,
	On:      worker01,
	Fixes:   []string{"set-node-ip"},
	stage: func(r *run) {
		r.do("give it another address", "echo KUBELET_EXTRA_ARGS=--node-ip=10.0.2.99 >/etc/default/kubelet; systemctl restart kubelet")
		r.await("the kubelet does not find it", "kubelet_logged 'not found in the host'")
	},
	exercise: func(r *run) {
		in, broken := incident{symptom: "join", cause: "node-ip-wrong", flags: []string{"--answer", "address=10.0.2.16"}, state: "files"}, r.observe("files")
		in.job = job{what: "the kubelet reports the node's own address", script: "kubelet_has_flag --node-ip=10.0.2.16 && node_has_address 10.0.2.16"}
		in.diagnose(r)
		in.fix(r)
		r.await(newPod.what, newPod.script)
		in.undo(r, "the files are byte for byte the broken ones", broken)
	},
}

var workerClockWrong = Scenario{
	Name:    "clock-set",
	Summary: "a worker's clock is a day before the cluster's certificates",
	Node:    image.VMWorker,
	Peer:    image.VMKubeadm,
	Fixes:   []string{"set-clock"},
	stage: func(r *run) {
		inviteWorker(r)
		// The checks want crictl, which no node has.
		r.do("kubeadm join", "$(<"+joinCommand+") --skip-phases preflight")
		r.await("the node is Ready", "node_is True")
		r.do("set its clock back", `date --set "$(openssl x509 -in /etc/kubernetes/pki/ca.crt -noout -startdate | cut -d= -f2) 1 day ago"`)
		r.await("kubectl refuses the API server's certificate", "fails_with 'not yet valid' kubectl get nodes")
	},
	exercise: func(r *run) {
		in := incident{symptom: "join", cause: "clock-skew", state: "files"}
		in.diagnose(r)
		r.wizard(in.fixArgs("--yes"), exitUsage)
		in.apply(r, "--answer", "clock=server")
		r.check("the clock is within a minute of the server's", `theirs=$(curl --silent --insecure --head https://10.0.3.10:6443/ | sed -n 's/^date: //Ip'); `+
			`apart=$(($(date +%s) - $(date --date "$theirs" +%s))); ((apart * apart < 3600))`)
	},
}

// signedJoinCommand makes tokens until one is signed. The signer does not try again after a
// failure, which its first request can be in a machine that was restored hours after it was saved.
const signedJoinCommand = `. /opt/lab/base/lib.sh
signed() {
	kubeadm token create --print-join-command >/tmp/join && sleep 3 &&
		kubectl -n kube-public get configmap cluster-info -o yaml | grep "jws-kubeconfig-$(grep -Po -e '--token \K\w+' /tmp/join)"
}
await 90 signed || { tail -n 20 /var/log/pods/*controller-manager*/*/*.log >&2; exit 1; }
cat /tmp/join`

// inviteWorker gives a node that has not joined its join command, and the lab's checks there a way to the cluster.
func inviteWorker(r *run) {
	r.fromPeer("get a join command from the control plane", guest.Quote("bash", "-c", signedJoinCommand), joinCommand)
	r.fromPeer("get the lab's kubeconfig", "cat /opt/lab/admin.conf", "/opt/lab/admin.conf")
	r.await("the control plane does not know the node", "node_absent")
}

// fromPeer saves what a command prints on the peer in a file of the node.
func (r *run) fromPeer(what, command, file string) {
	r.attempt("step", what, func() error {
		output, err := r.Peer.Output(r.ctx, command)
		if err != nil {
			return err
		}
		var files guest.Archive
		if err := files.Add(file, []byte(output)); err != nil {
			return err
		}
		return r.Machine.Unpack(r.ctx, &files)
	})
}
