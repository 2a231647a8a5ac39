package flowtest

import (
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"k8s-wizard/internal/nodetest"
)

// Patience is the deadline of a test that must wait one out.
const Patience = 2 * time.Second

// Builder lays out a node.
type Builder func(testing.TB) *nodetest.Node

// With is base, changed.
func With(base Builder, change func(*nodetest.Node)) Builder {
	return func(t testing.TB) *nodetest.Node {
		n := base(t)
		change(n)
		return n
	}
}

// WithWebhook is a control plane whose working webhook is then changed.
func WithWebhook(change func(*nodetest.Node, *nodetest.Webhook)) Builder {
	return With(nodetest.KubeadmControlPlane, func(n *nodetest.Node) { change(n, n.AddWebhook()) })
}

const (
	SnapshotName = "c-7xq2m-rl-4hd8k_2024-03-09T02-00-00Z"
	NoDialer     = "Failed to set up SSH tunneling for host [203.0.113.7]: " +
		"Can't retrieve Docker Info: can not build dialer to [c-7xq2m:m-11aa]"
	UnknownCA    = `Get "https://203.0.113.8:6443/version": x509: certificate signed by unknown authority`
	ProxyFailure = "proxy error from 127.0.0.1:9345 while dialing 10.42.7.3:9443, code 503: 503 Service Unavailable"
)

func RestoreFailure(name string) string {
	return "restore failed: stat /backup/" + name + ": no such file or directory"
}

func Stopped(unit string) func(*nodetest.Node) { return func(n *nodetest.Node) { n.Stop(unit) } }

func APIDown(n *nodetest.Node) { n.API.Stop() }

func EtcdStopped(n *nodetest.Node) { n.Docker.StopContainer("etcd") }

func EtcdWiped(n *nodetest.Node) { n.Etcd.Wipe() }

func JustBooted(n *nodetest.Node) { n.SetUptime(40 * time.Second) }

func Unregistered(n *nodetest.Node) { n.API.Delete(nodetest.NodePath, nodetest.LeasePath) }

func KubeletOnCgroupfs(n *nodetest.Node) {
	n.Replace(nodetest.KubeletConfig, "cgroupDriver: systemd", "cgroupDriver: cgroupfs")
}

func ContainerdOnCgroupfs(n *nodetest.Node) {
	n.Replace(nodetest.ContainerdConfig, "SystemdCgroup = true", "SystemdCgroup = false")
	n.Boot(nodetest.ContainerdUnit)
}

func Changed(base Builder, changes ...func(*nodetest.Node)) Builder {
	for _, change := range changes {
		base = With(base, change)
	}
	return base
}

// Hooked is withWebhook, for a change that needs only the webhook.
func Hooked(change func(*nodetest.Webhook)) Builder {
	return WithWebhook(func(_ *nodetest.Node, w *nodetest.Webhook) { change(w) })
}

func GatesPods(w *nodetest.Webhook) {
	w.Configure(func(h *admissionv1.ValidatingWebhook) { h.Rules[0].Resources = []string{"configmaps", "pods"} })
}
