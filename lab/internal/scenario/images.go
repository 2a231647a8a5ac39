package scenario

import "k8s-wizard/lab/internal/image"

const (
	absentPause  = "registry.k8s.io/pause:3.9"
	newPodServes = "curl --fail --insecure --max-time 30 https://127.0.0.1:8443/readyz"
)

var pauseIncident = incident{symptom: "kubelet", cause: "image-pull-failed", state: "files; units; ctr --namespace k8s.io images list --quiet"}

func stageAbsentPause(r *run) {
	r.do("name a pause image that the node lacks", "sed -i 's|k8s.gcr.io/pause:3.6|"+absentPause+"|' "+containerdConfig+"; systemctl restart containerd")
	r.do("add the static pod lb-nginx", "add_load_balancer")
	r.await("its sandbox fails", "kubelet_logged 'failed to get sandbox image'")
}

var pauseSwitched = Scenario{
	Name:    "pause-switched",
	Summary: "containerd's sandbox image cannot be pulled, and another pause image is on the node",
	Node:    image.Kubeadm,
	Fixes:   []string{"use-local-pause"},
	stage:   stageAbsentPause,
	exercise: func(r *run) {
		in, broken := pauseIncident, r.observe("files")
		in.diagnose(r)
		in.apply(r, "--confirm", master123)
		r.check("containerd names the local image", `containerd config dump | grep 'sandbox_image = "k8s.gcr.io/pause:3.6"'`)
		r.await("lb-nginx runs", newPodServes)
		in.settle(r)
		in.undo(r, "the files are byte for byte the broken ones", broken, "--confirm", master123)
	},
}

var pauseImported = Scenario{
	Name:    "pause-imported",
	Summary: "containerd's sandbox image cannot be pulled, and lies in an archive under /root",
	Node:    image.Kubeadm,
	Fixes:   []string{"import-image"},
	stage: func(r *run) {
		r.do("leave the image in an archive", `image_archive "$(pause_root)" `+absentPause+" /pause >/root/offline.tar")
		stageAbsentPause(r)
	},
	exercise: func(r *run) {
		in, untouched := pauseIncident, r.observe("files; units")
		in.diagnose(r)
		in.fix(r)
		r.check("containerd has the image", "ctr --namespace k8s.io images list --quiet | grep -x "+absentPause)
		r.unchanged("no file changed, and nothing restarted", untouched)
		r.await("lb-nginx runs", newPodServes)
		in.settle(r)
	},
}

var mirrorAdded = Scenario{
	Name:    "mirror-added",
	Summary: "containerd's sandbox image cannot be pulled, and a mirror has it",
	Node:    image.Kubeadm,
	Fixes:   []string{"add-mirror"},
	stage: func(r *run) {
		r.do("serve the image on 127.0.0.1:5000", "./start-mirror")
		stageAbsentPause(r)
	},
	exercise: func(r *run) {
		in, broken := pauseIncident, r.observe("find /etc/containerd -type f -exec sha256sum {} +")
		in.diagnose(r)
		in.apply(r, append(confirmNode, "--remedy", "add-mirror", "--answer", "mirror=http://127.0.0.1:5000")...)
		r.check("containerd has pulled the image", "ctr --namespace k8s.io images list --quiet | grep -x "+absentPause)
		r.await("lb-nginx runs", newPodServes)
		in.settle(r)
		in.undo(r, "containerd's files are the broken ones", broken, confirmNode...)
	},
}
