package node_test

import (
	"context"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/version"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/nodetest"
)

func TestASlowHandshakeHasTheCallersTime(t *testing.T) {
	t.Parallel()
	const beyondClientGo = 10500 * time.Millisecond
	n := nodetest.KubeadmWorker(t)
	pair := n.API.Issue("kube-apiserver", -nodetest.Day, nodetest.Year)
	n.API.ServeFrom(func() nodetest.Pair {
		time.Sleep(beyondClientGo)
		return pair
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	api, err := n.Host.API(ctx, facts.Credentials{Kubeconfig: nodetest.KubeletConf})
	if err == nil {
		_, err = node.Fetch[version.Info](ctx, api, "/version", nil)
	}
	if err != nil {
		t.Error(err)
	}
}
