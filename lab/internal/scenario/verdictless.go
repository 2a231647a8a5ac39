package scenario

import (
	"strings"

	"k8s-wizard/lab/internal/image"
)

var noKubernetes = Scenario{
	Name:     "no-kubernetes",
	Summary:  "a Docker host that is no Kubernetes node",
	Node:     image.Bare,
	exercise: func(r *run) { diagnoseBareHost(r) },
}

var rancherHost = Scenario{
	Name:    "rancher-host",
	Summary: "a Rancher server whose log blames other hosts",
	Node:    image.Bare,
	stage: func(r *run) {
		r.do("run a rancher/rancher container", "./start-rancher")
		r.await("its log has the failed restore", "container_logged rancher 'no such file or directory'")
	},
	exercise: func(r *run) {
		rep := diagnoseBareHost(r)
		r.expect("the Rancher server is recognised", rep.Node.RancherServer == "rancher/rancher:v2.5.16")
		r.expect("its log's CA mismatch is placed on "+otherHost, rep.places("ca-mismatch", otherHost))
	},
}

func diagnoseBareHost(r *run) report {
	before := r.observe("files; units; containers")
	rep := decode[report](r, []string{"diagnose"}, exitNoVerdict)
	r.expect("the distribution is none", rep.Node.Distribution == "none")
	r.unchanged("the diagnosis changed nothing", before)
	return rep
}

var notRoot = Scenario{
	Name:    "not-root",
	Summary: "an ordinary user is given the sudo command",
	Node:    image.Kubeadm,
	exercise: func(r *run) {
		result := r.call("runuser -u operator -- "+r.command("diagnose"), exitNoVerdict)
		r.expect("the output has a sudo command", strings.Contains(result.Stdout+result.Stderr, "sudo "))
	},
}
