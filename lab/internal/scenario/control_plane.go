package scenario

import "k8s-wizard/lab/internal/image"

var manifestMoved = Scenario{
	Name:    "manifest-moved",
	Summary: "kube-apiserver.yaml was moved out of the manifest directory and never put back",
	Node:    image.Kubeadm,
	Fixes:   []string{"restore-api-manifest"},
	stage: func(r *run) {
		r.do("move the manifest", "mv /etc/kubernetes/manifests/kube-apiserver.yaml /etc/kubernetes")
		r.await("the API server is gone", "refused 127.0.0.1:6443")
	},
	exercise: func(r *run) {
		in := incident{symptom: "join", cause: "control-plane-down", state: "files; units"}
		broken := r.observe("files")
		in.diagnose(r, "server-unreachable")
		in.fix(r)
		r.check("the manifest equals the moved one", "cmp /etc/kubernetes/{,manifests/}kube-apiserver.yaml")
		in.settle(r)
		in.undo(r, "the files are byte for byte the broken ones", broken, "--confirm", master123)
	},
}

var apiServerStopped = Scenario{
	Name:    "api-server-stopped",
	Summary: "the kube-apiserver container was stopped",
	Node:    image.RKE1,
	Fixes:   []string{"start-api-server"},
	stage: func(r *run) {
		r.do("stop it", "docker stop kube-apiserver")
		r.await("the API server is gone", "refused 127.0.0.1:6443")
	},
	exercise: func(r *run) {
		in := incident{symptom: "join", cause: "control-plane-down", state: "files"}
		in.diagnose(r, "server-unreachable")
		in.fix(r)
		in.settle(r)
	},
}
