package scenario

import (
	"strings"

	"k8s-wizard/lab/internal/image"
)

var wrongArch = Scenario{
	Name:    "000-wrong-arch",
	Summary: "nginx-proxy is up but proxies nothing: its confd is a 32-bit ARM program",
	Node:    image.RKE1,
	On:      rkeWorker,
	Fixes:   []string{"write-proxy-config"},
	tags:    []Tag{Demo},
	stage: func(r *run) {
		r.do("recreate nginx-proxy from the image with an ARM confd", "./break-confd")
		r.await("its log says Exec format error", "container_logged nginx-proxy 'Exec format error'")
		r.await("nginx serves its welcome page", "curl --fail http://127.0.0.1")
		r.check("127.0.0.1:6443 refuses connections", "refused 127.0.0.1:6443")
		r.await("the control plane stops seeing the node as Ready", "node_is Unknown")
	},
	exercise: func(r *run) {
		const files = "files; docker exec nginx-proxy sha256sum /etc/nginx/nginx.conf /usr/bin/confd"
		in := incident{symptom: "join", cause: "binary-wrong-arch", state: files + "; units; containers", recorded: true}
		broken := r.observe(files)

		in.diagnose(r)
		text := r.wizard(in.diagnoseArgs(), exitFault).Stdout
		r.expect("the text names rke-tools v0.1.91", strings.Contains(text, "v0.1.91"))

		in.fix(r)
		r.check("the API server answers on 127.0.0.1:6443", "kubectl --server https://127.0.0.1:6443 get --raw /readyz")
		in.settle(r)

		in.undo(r, "the files are byte for byte the broken ones", broken)
		r.await("127.0.0.1:6443 refuses connections again", "refused 127.0.0.1:6443")
	},
}
