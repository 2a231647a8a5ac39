package probes

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"

	"k8s-wizard/internal/facts"
)

func init() { register(facts.Checkpoints, (*Run).checkpoints) }

// deviceCheckpoint does not move with the kubelet's root directory.
const deviceCheckpoint = "/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint"

func (run *Run) checkpoints(_ context.Context, root string) ([]facts.Checkpoint, error) {
	var files []string
	for _, name := range []string{
		"cpu_manager", "memory_manager", "dra_manager", "pod_status_manager", "allocated_pods", "actuated_pods",
	} {
		files = append(files, path.Join(root, name+"_state"))
	}
	var list []facts.Checkpoint
	for _, file := range append(files, deviceCheckpoint) {
		content, err := run.Host.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		info, statErr := run.Host.Stat(file)
		if err := errors.Join(err, statErr); err != nil {
			return nil, facts.ProblemOf(file, err)
		}
		checkpoint := facts.Checkpoint{Path: file, Modified: info.ModTime().UTC()}
		if err := json.Unmarshal(content, new(map[string]json.RawMessage)); err != nil {
			checkpoint.Damage = err.Error()
		}
		var pinned struct{ Entries map[string]json.RawMessage }
		checkpoint.Pins = json.Unmarshal(content, &pinned) == nil && len(pinned.Entries) > 0
		list = append(list, checkpoint)
	}
	return list, nil
}
