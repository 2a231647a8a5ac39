package change

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"k8s-wizard/internal/etcdfiles"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// RebuildNeeds is the most room that a rebuild takes at once.
func (m Machine) RebuildNeeds(r plan.Rebuild) (need int64, err error) {
	if r.Snapshot == "" {
		_, need, err = m.inventory(plan.Safeguard{Closed: path.Join(r.DataDir, "member")}, "")
		return need + plan.WALRoom, err
	}
	err = m.withSnapshot(r.Snapshot, func(s etcdfiles.Snapshot) error {
		need = 2*s.Size + plan.WALRoom
		return nil
	})
	return need, err
}

func (m Machine) withSnapshot(name string, use func(etcdfiles.Snapshot) error) error {
	file, err := m.Open(name)
	if err != nil {
		return facts.ProblemOf(name, err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	snapshot, err := etcdfiles.OpenSnapshot(file, info.Size())
	if err == nil {
		err = use(snapshot)
	}
	if damage := etcdfiles.Damaged(err); damage != "" {
		return msg.Fail("refuse.snapshot-changed", "path", name).With(damage)
	}
	return err
}

// onlyCopies marks a workspace that no swap has put real data in.
const onlyCopies = "only-copies"

// Discard removes the workspace of a rebuild that did not finish, and never one that holds a member's own data.
func (m Machine) Discard(r plan.Rebuild) error {
	if !m.Exists(path.Join(r.Workspace, onlyCopies)) {
		_ = syscall.Rmdir(m.Path(r.Workspace)) // only an empty one goes, and a rebuild refuses any other
		return nil
	}
	return os.RemoveAll(m.Path(r.Workspace))
}

// Entrust ends that mark, before a swap.
func (m Machine) Entrust(r plan.Rebuild) error {
	if err := os.RemoveAll(m.Path(path.Join(r.Workspace, onlyCopies))); err != nil {
		return err
	}
	return SyncDir(m.Path(r.Workspace))
}

// Rebuild leaves a whole member's directory in a new workspace, or no workspace.
func (m Machine) Rebuild(ctx context.Context, r plan.Rebuild, progress func(done, total int64)) error {
	need, err := m.RebuildNeeds(r)
	if err != nil {
		return err
	}
	workspace := m.Path(r.Workspace)
	if err := errors.Join(m.EnsureRoom(workspace, need, r.KeepFree),
		makeDirs(filepath.Dir(workspace), 0o755)); err != nil {
		return err
	}
	if err := os.Mkdir(workspace, 0o700); err != nil {
		return err
	}
	if err := m.fill(ctx, r, progress); err != nil {
		return errors.Join(err, m.Discard(r))
	}
	return errors.Join(syncAll(workspace), SyncDir(filepath.Dir(workspace)))
}

func (m Machine) fill(ctx context.Context, r plan.Rebuild, progress func(done, total int64)) error {
	if err := os.WriteFile(m.Path(path.Join(r.Workspace, onlyCopies)), nil, 0o600); err != nil {
		return err
	}
	// What is made in it then gets the data directory's SELinux label.
	if m.Exists(r.DataDir) {
		if err := copyAttributes(m.Path(r.DataDir), m.Path(r.Workspace)); err != nil {
			return err
		}
	}
	staged := m.Path(path.Join(r.Workspace, plan.StagedSnapshot))
	var err error
	if r.Snapshot == "" {
		err = m.copyMember(ctx, r, progress)
	} else {
		err = m.withSnapshot(r.Snapshot, func(s etcdfiles.Snapshot) error {
			return writeNew(staged, func(file io.Writer) error {
				return m.copySnapshot(ctx, s, r.Snapshot, r.Checksum, file, progress)
			})
		})
	}
	if err != nil || r.Tool == nil {
		return err
	}
	if err := m.RunTool(ctx, *r.Tool, r.Workspace); err != nil {
		return err
	}
	if err := os.RemoveAll(staged); err != nil {
		return err
	}
	data := path.Join(r.Workspace, plan.StagedData)
	if err := m.checkMember(ctx, data); err != nil {
		return err
	}
	return m.Own(plan.Own{Dir: data, Owner: r.Owner})
}

// copySnapshot without a checksum is for a member's own database, which must be closed and is given one.
func (m Machine) copySnapshot(
	ctx context.Context, s etcdfiles.Snapshot, name, checksum string, to io.Writer, progress func(done, total int64),
) error {
	var done int64
	to = io.MultiWriter(to, meter{ctx, func(n int) { done += int64(n); progress(done, s.Size) }})
	if checksum == "" {
		return m.whileClosed(name, func() error { return s.Seal(ctx, to) })
	}
	sum, err := s.Verify(ctx, to)
	if err == nil && sum != checksum {
		return msg.Fail("refuse.snapshot-changed", "path", name)
	}
	return err
}

func (m Machine) copyMember(ctx context.Context, r plan.Rebuild, progress func(done, total int64)) error {
	member := path.Join(r.DataDir, "member")
	entries, total, err := m.inventory(plan.Safeguard{Closed: member}, "/")
	if err != nil {
		return err
	}
	for i, e := range entries {
		entries[i].copy = m.Path(plan.Staged(r.Workspace)) + e.copy[len(member):]
	}
	return m.whileClosed(member, func() error { return duplicateAll(ctx, entries, total, progress) })
}

// checkMember reads what a tool has made, so that nothing unsound is swapped in.
func (m Machine) checkMember(ctx context.Context, dir string) error {
	wal, err := etcdfiles.ReadWAL(ctx, os.DirFS(m.Path(path.Join(dir, "member/wal"))))
	if err != nil {
		return err
	}
	var contents etcdfiles.Contents
	err = m.withSnapshot(path.Join(dir, "member/snap/db"), func(s etcdfiles.Snapshot) (err error) {
		contents, err = s.Contents(ctx)
		return err
	})
	if err == nil && (wal.ID == "" || wal.Damage+contents.Damage != "") {
		return msg.Fail("refuse.rebuilt-unsound").With(wal.Damage + contents.Damage)
	}
	return err
}
