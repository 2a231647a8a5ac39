package probes

import (
	"os"
	"path"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/logs"
	"k8s-wizard/internal/node"
)

// ahead starts a question whose answer a check will wait for.
func ahead[Query, Fact any](l *Look, kind facts.Kind[Query, Fact], query Query) {
	go func() { _, _ = kind.Ask(l, query) }()
}

// askBeforeSystemd puts the wait for systemctl to use. If systemd's own files show that kubeadm's
// kubelet runs, the cluster can be asked already.
func (l *Look) askBeforeSystemd() {
	go l.signatures()
	if _, err := os.Lstat(path.Join(l.Host.Path("/run/systemd/units"), "invocation:"+kubeletUnit)); err == nil && l.Host.Exists(kubeadmFlags) {
		l.askCluster(kubeadmKubeconfig)
	}
}

// askAhead starts the slowest questions that a node with that kubelet will be asked, while detection goes on.
func (l *Look) askAhead(unit node.Unit) {
	ahead(l, facts.RecentLog, l.logOf(kubeletUnit, unit))
	l.askCluster(l.kubeletKubeconfig(l.unitCommand(unit)))
}

func (l *Look) askCluster(kubeconfig string) {
	go func() { _, _ = l.ownRegistration(kubeconfig) }()
	if admin := (facts.Credentials{Kubeconfig: kubeadmAdmin}); l.Kubeconfig == "" && l.Host.Exists(kubeadmAdmin) {
		ahead(l, facts.Webhooks, admin)
		ahead(l, facts.ConversionWebhooks, admin)
		ahead(l, facts.AggregatedAPIs, admin)
	}
}

// askOwnNode starts the read of a control plane's Node. Every tree lists the webhooks, and an API server
// without etcd answers neither: asked only when the walk widens, it would cost a second timeout.
func (l *Look) askOwnNode(n facts.Node) {
	if n.Layout.Admin.Kubeconfig != "" && n.Layout.Kubeconfig != "" {
		ahead(l, facts.NodeObject, n.OwnObject())
	}
}

func (p *Prober) signatures() *logs.Set {
	p.compiling.Do(func() { p.compiled = logs.Compile(p.Signatures) })
	return p.compiled
}
