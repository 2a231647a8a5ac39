package image

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s-wizard/lab/internal/guest"
	"k8s-wizard/lab/internal/native"
)

// Nodes returns the saved nodes of a native layer, building it and its ancestors if need be.
func (b *Builder) Nodes(ctx context.Context, layer *Layer) ([]native.Snapshot, error) {
	if nodes, ok := b.nodes[layer]; ok {
		return nodes, nil
	}
	from, err := b.startingPoint(ctx, layer)
	if err != nil {
		return nil, err
	}
	files, err := b.archive(ctx, layer)
	if err != nil {
		return nil, err
	}
	inputs := []string{string(files.Bytes()), fmt.Sprint(layer.hosts, from.Volumes)}
	for _, lower := range from.Layers {
		_, built, err := buildOf(lower)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, lower, built)
	}
	nodes := []native.Snapshot{from}
	if layer.hosts != nil {
		nodes = nil
		for _, h := range layer.hosts {
			from.Name, from.Host = h.Name, h.Last
			nodes = append(nodes, from)
		}
	}
	saved, err := b.cached(layer.Name, digest(inputs...), func(dir string) error { return b.setUpNodes(ctx, layer, nodes, files, dir) })
	if err != nil {
		return nil, err
	}
	for i, n := range nodes {
		nodes[i] = n.On(filepath.Join(saved, n.Name))
	}
	if b.nodes == nil {
		b.nodes = map[*Layer][]native.Snapshot{}
	}
	b.nodes[layer] = nodes
	return nodes, nil
}

// startingPoint is the parent's node, with the layer's own programs and volumes.
func (b *Builder) startingPoint(ctx context.Context, layer *Layer) (from native.Snapshot, err error) {
	if layer.parent == nil {
		system, err := b.nativeSystem(ctx)
		if err != nil {
			return from, err
		}
		from = native.Snapshot{Name: "debian", Host: 15, Keys: system, Layers: []string{filepath.Join(system, "root")}}
	} else {
		parent, err := b.Nodes(ctx, layer.parent)
		if err != nil {
			return from, err
		}
		from = parent[0]
	}
	if layer.volumes != nil {
		from.Volumes = layer.volumes
	}
	for _, p := range layer.programs() {
		root, err := b.programRoot(ctx, p)
		if err != nil {
			return from, err
		}
		from.Layers = append(slices.Clone(from.Layers), root)
	}
	return from, nil
}

func (b *Builder) setUpNodes(ctx context.Context, layer *Layer, from []native.Snapshot, files *guest.Archive, dir string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	work, err := os.MkdirTemp(b.Cache.Scratch, "lan")
	if err != nil {
		return err
	}
	lan, err := native.NewLAN(ctx, work, b.Ledger)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lan.Close()) }()
	nodes, err := lan.Start(ctx, from...)
	if err != nil {
		return err
	}
	var hosts strings.Builder
	for _, h := range layer.hosts {
		fmt.Fprintln(&hosts, h.Name, native.Address(h.Last))
	}
	if err := files.Add("/opt/lab/hosts", []byte(hosts.String())); err != nil {
		return err
	}
	for i, n := range nodes {
		if err := n.Unpack(ctx, files); err != nil {
			return err
		}
		if layer.hosts != nil {
			name := ". /opt/lab/base/lib.sh; " + guest.Quote("name_host", from[i].Name, native.Address(from[i].Host))
			if _, err := n.Output(ctx, guest.Quote("bash", "-c", name)); err != nil {
				return err
			}
		}
	}
	if _, err := nodes[0].Output(ctx, layer.setupCommand()); err != nil {
		return err
	}
	return lan.Save(ctx, dir)
}
