package probes

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/sourcegraph/conc"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"k8s-wizard/internal/facts"
)

func init() { register(facts.RuntimeLatency, (*Run).relist) }

// relister is a runtime's two calls that the kubelet makes every second.
type relister struct {
	// list gives the labels of each pod container, by its ID.
	list    func(context.Context) (map[string]map[string]string, error)
	inspect func(ctx context.Context, id string) error
}

// relist takes silence for an answer: a container that hangs the runtime never replies.
func (run *Run) relist(ctx context.Context, runtime facts.Runtime) (facts.Relist, error) {
	waiting, cancel := run.part(ctx, 0.7)
	defer cancel()
	start := time.Now()
	var containers map[string]map[string]string
	r, err := run.relister(waiting, runtime)
	if err == nil {
		containers, err = r.list(waiting)
	}
	relist := facts.Relist{
		Listed: err == nil, Took: time.Since(start).Round(time.Millisecond), Containers: len(containers),
	}
	if err != nil && !expired(waiting) {
		return relist, criProblem(runtime, err)
	}
	var asking conc.WaitGroup
	var mu sync.Mutex
	for id, labels := range containers {
		asking.Go(func() {
			if r.inspect(waiting, id) != nil && expired(waiting) {
				mu.Lock()
				defer mu.Unlock()
				relist.Stuck = append(relist.Stuck,
					labels[podNSLabel]+"/"+labels[podNameLabel]+" ("+id[:min(len(id), 12)]+")")
			}
		})
	}
	asking.Wait()
	slices.Sort(relist.Stuck)
	return relist, nil
}

// expired does not wait for ctx's own timer, which a gRPC server's copy of the deadline can beat.
func expired(ctx context.Context) bool {
	deadline, _ := ctx.Deadline()
	return time.Until(deadline) < 10*time.Millisecond
}

func (run *Run) relister(ctx context.Context, runtime facts.Runtime) (relister, error) {
	found := make(map[string]map[string]string)
	if runtime.Name == facts.Docker {
		docker, err := run.Host.Docker(ctx)
		if err != nil {
			return relister{}, err
		}
		context.AfterFunc(ctx, func() { docker.Close() })
		return relister{
			list: func(ctx context.Context) (map[string]map[string]string, error) {
				all, err := docker.ContainerList(ctx, container.ListOptions{All: true})
				for _, c := range all {
					if c.Labels[podNameLabel] != "" {
						found[c.ID] = c.Labels
					}
				}
				return found, err
			},
			inspect: func(ctx context.Context, id string) error {
				_, err := docker.ContainerInspect(ctx, id)
				return err
			},
		}, nil
	}
	client, err := run.Host.CRI(ctx, string(runtime.Name), runtime.Socket)
	return relister{
		list: func(ctx context.Context) (map[string]map[string]string, error) {
			all, err := client.ListContainers(ctx, &cri.ListContainersRequest{})
			for _, c := range all.GetContainers() {
				found[c.GetId()] = c.GetLabels()
			}
			return found, err
		},
		inspect: func(ctx context.Context, id string) error {
			_, err := client.ContainerStatus(ctx, &cri.ContainerStatusRequest{ContainerId: id})
			return err
		},
	}, err
}
