package flows

import (
	"regexp"
	"slices"
)

// The writers of a log. k3s, RKE2 and k0s run the kubelet or etcd in their own process or pass on its output.
var (
	byKubelet = []string{"kubelet", "hyperkube", "kubelite", "k3s", "rke2", "k0s", "origin-node", "openshift", "microshift"}
	byEtcd    = []string{"etcd", "k3s", "rke2", "k0s", "rancher", "microshift", "docker", "podman", "bash"}
	// dockerd keeps bbolt files of its own, and panics over them in etcd's words.
	byEtcdNotDocker = []string{"etcd", "k3s", "rke2", "k0s", "rancher", "microshift", "bash"}
)

// What a network error is about. The same error means one fault for the API server, and others for a webhook or a registry.
var (
	aboutServer = []string{
		":6443", ":9345", ":6444", ":8443/api", "/api/v1/nodes", "/api/v1/services", "/api/v1/pods", "/api/v1/namespaces",
		"/apis/", "/cacerts", ":443/version", ":443/api?", "Unable to connect to the server", "couldn't get current server API group list",
	}
	aboutRancher  = []string{"/v3/connect", "/ping is not accessible", "/v3/settings/", "/v3/import/", "system-agent-install.sh", "testing Rancher connection"}
	aboutWebhook  = []string{"calling webhook", "call webhook", "calling admission webhook", "conversion webhook", "/v1/webhook/", "/validate-", "/mutate-", "/validate?timeout=", "/mutate?timeout="}
	aboutRegistry = []string{"/v2/", "pull image", "pulling image", "PullImage", "ErrImagePull", "resolve reference", "docker.io"}
	// Calls that the API server or the kubelet makes to pods, whose paths look like the API's own.
	aboutPods = []string{"failing or missing response", "Trying to reach", "error trying to reach service", "probe failed", ":10250", "proxy error from"}
)

// Errors that the signatures of several causes look for.
const (
	absent           = "no such file or directory"
	noSpace          = "no space left on device"
	connectionReset  = "connection reset by peer"
	outOfDate        = "certificate has expired or is not"
	unknownAuthority = "certificate signed by unknown authority"
)

// How a dial ends when packets are lost, and when they are turned away.
var (
	lostDials    = []string{"i/o timeout", "connection timed out", "no route to host", "connect: no route", "canceled while waiting for connection"}
	refusedDials = []string{"connection refused", "network is unreachable"}
	refusals     = slices.Concat(refusedDials, []string{connectionReset})
)

var (
	// lateAnswers may come from a server that was reached, and is only slow.
	lateAnswers = []string{"TLS handshake timeout", "Client.Timeout exceeded", "context deadline exceeded"}
	timeouts    = slices.Concat(lostDials, lateAnswers)
)

// nodePrograms are the names that the kernel and systemd give a node's own processes.
var nodePrograms = []string{"kubelet", "hyperkube", "kube-apiserver", "kube-controller", "kube-scheduler", "kube-proxy", "etcd", "containerd", "dockerd", "crio", "k3s", "rke2"}

// hostPattern captures a name or an address, and nothing that could pass for a flag or a command.
const hostPattern = `(?P<host>[0-9A-Za-z][0-9A-Za-z.:-]*)`

var (
	rkeHost        = regexp.MustCompile(`host \[` + hostPattern + `\]`)
	webhookService = regexp.MustCompile(`https://(?P<service>[a-z0-9][a-z0-9-]*)\.(?P<namespace>[a-z0-9][a-z0-9-]*)\.svc`)
)

var notTheCluster = slices.Concat(aboutWebhook, aboutRegistry)

// webhookCall narrows a signature to the API server's call to a webhook, and names its Service.
func webhookCall(s signature) signature {
	return s.with(aboutWebhook...).capturing(webhookService).by(byAnyone...)
}

var (
	notTheServer   = slices.Concat(aboutWebhook, aboutRegistry, aboutPods)
	loopbackDials  = []string{"dial tcp 127.0.0.1:", "dial tcp [::1]:"}
	aboutAnyServer = slices.Concat(aboutServer, aboutRancher)
)
