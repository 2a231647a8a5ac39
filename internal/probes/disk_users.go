package probes

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/sourcegraph/conc"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

func init() { register(facts.LargestUsers, (*Run).largestUsers) }

// largestUsers adds up a filesystem as du -x would, for as long as it may.
func (run *Run) largestUsers(ctx context.Context, mount string) (facts.DiskUsers, error) {
	n, err := facts.ThisNode.Ask(run, facts.None{})
	if err != nil {
		return facts.DiskUsers{}, err
	}
	mounts, err := run.mounts()
	if err != nil {
		return facts.DiskUsers{}, err
	}
	// The usual suspects are walked beside the rest, so that time does not run out before them.
	roots := []string{mount}
	for _, dir := range []string{"/var/log", n.Kubelet.Storage.Root(), run.imageDir(n.Layout.Runtime)} {
		if disk, _ := run.diskOf(mounts, dir); disk == mount {
			if resolved, err := run.Host.Resolve(dir); err == nil && !slices.Contains(roots, resolved) {
				roots = append(roots, resolved)
			}
		}
	}
	// Mounts are passed over by name, since a look at one may hang or trigger an automount.
	stops := make(map[string]bool)
	for _, m := range mounts {
		stops[m.Point] = true
	}
	for _, root := range roots {
		stops[root] = true
	}
	ctx, cancel := run.part(ctx, 0.3)
	defer cancel()
	tallies := make([]diskTally, len(roots))
	var walking conc.WaitGroup
	for i, root := range roots {
		tallies[i] = diskTally{host: run.Host, stops: stops, dirs: make(map[string]facts.DirUse)}
		walking.Go(func() { tallies[i].add(ctx, root, root, root == mount) })
	}
	walking.Wait()
	return facts.DiskUsers{Dirs: largest(tallies), Partial: ctx.Err() != nil}, nil
}

type diskTally struct {
	host  *node.Host
	stops map[string]bool
	dirs  map[string]facts.DirUse
}

// add counts dir towards owner. With split, a subdirectory near the top gets a count of its own.
func (t diskTally) add(ctx context.Context, dir, owner string, split bool) {
	const deepestOwner = 3
	entries, _ := t.host.ReadDir(dir) // it may have gone, or be closed to this user
	for _, entry := range entries {
		file := path.Join(dir, entry.Name())
		if ctx.Err() != nil || t.stops[file] {
			continue
		}
		use := t.dirs[owner]
		if info, err := entry.Info(); err == nil {
			_, bytes := node.Footprint(info)
			t.dirs[owner] = facts.DirUse{Path: owner, Bytes: use.Bytes + bytes, Files: use.Files + 1}
		}
		switch {
		case !entry.IsDir():
		case split:
			t.add(ctx, file, file, strings.Count(file, "/") < deepestOwner)
		default:
			t.add(ctx, file, owner, false)
		}
	}
}

func largest(tallies []diskTally) []facts.DirUse {
	const kept = 5
	var all []facts.DirUse
	for _, tally := range tallies {
		for _, use := range tally.dirs {
			all = append(all, use)
		}
	}
	slices.SortFunc(all, func(a, b facts.DirUse) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Path, b.Path))
	})
	slices.SortStableFunc(all[min(kept, len(all)):], func(a, b facts.DirUse) int {
		return cmp.Compare(b.Files, a.Files)
	})
	return all[:min(2*kept, len(all))]
}
