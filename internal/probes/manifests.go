package probes

import (
	"cmp"
	"context"
	"path"

	"k8s-wizard/internal/facts"
)

func (l *Look) manifests(_ context.Context, dir string) ([]facts.Manifest, error) {
	entries, err := l.listOptional(dir)
	var found []facts.Manifest
	for _, entry := range entries {
		if entry.IsDir() || entry.Name()[0] == '.' {
			continue
		}
		file := path.Join(dir, entry.Name())
		if pod, err := l.manifest(file); err == nil { // the kubelet skips one that does not parse
			found = append(found, facts.Manifest{Path: file, Pod: facts.PodName{Namespace: cmp.Or(pod.Namespace, "default"), Name: pod.Name}})
		}
	}
	return found, err
}
