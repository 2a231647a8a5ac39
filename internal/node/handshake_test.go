package node_test

import (
	"context"
	"net/http"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"k8s-wizard/internal/node"
	"k8s-wizard/internal/nodetest"
)

func TestRequestsThatStartTogetherShareOneConnection(t *testing.T) {
	t.Parallel()
	const requests = 8
	n := nodetest.KubeadmWorker(t)
	var arrived, asking sync.WaitGroup
	arrived.Add(requests)
	n.API.Handle(http.MethodGet, nodetest.NodePath, func(w http.ResponseWriter, _ *http.Request) {
		// None is answered until all are in, so none may wait for another's answer.
		arrived.Done()
		arrived.Wait()
		_, _ = w.Write([]byte("{}"))
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	api, err := n.Host.API(ctx, asKubelet)
	if err != nil {
		t.Fatal(err)
	}
	for range requests {
		asking.Go(func() {
			if _, err := node.Fetch[corev1.Node](ctx, api, nodetest.NodePath, nil); err != nil {
				t.Error(err)
			}
		})
	}
	asking.Wait()
	if got := n.API.Dialled(); got != 1 {
		t.Errorf("%d connections, want 1", got)
	}
}
