package change

import (
	"archive/zip"
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"k8s-wizard/internal/etcdfiles"
	"k8s-wizard/internal/plan"
)

// Place gives the copy its name only once it is whole, since a pending restore may take it at once.
func (m Machine) Place(ctx context.Context, p plan.Place, progress func(done, total int64)) error {
	to := m.Path(p.To)
	unfinished := filepath.Join(filepath.Dir(to), ".wizard-snapshot.part")
	if err := makeDirs(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	_ = os.Remove(unfinished) // from a wizard that was killed
	defer os.Remove(unfinished)
	err := m.withSnapshot(p.Snapshot, func(s etcdfiles.Snapshot) error {
		if err := m.EnsureRoom(to, s.Size, p.KeepFree); err != nil {
			return err
		}
		database := func(file io.Writer) error { return m.copySnapshot(ctx, s, p.Snapshot, p.Checksum, file, progress) }
		if name, zipped := strings.CutSuffix(path.Base(p.To), ".zip"); zipped {
			return writeNew(unfinished, func(file io.Writer) error { return packForRKE(file, name, s, database) })
		}
		return writeNew(unfinished, database)
	})
	if err != nil {
		return err
	}
	return move(unfinished, to, 0o700)
}

// packForRKE carries the cluster's state along, where the snapshot has it.
func packForRKE(file io.Writer, name string, s etcdfiles.Snapshot, database func(io.Writer) error) error {
	archive := zip.NewWriter(file)
	entry, err := archive.Create("/backup/" + name)
	if err == nil {
		err = database(entry)
	}
	for i := 0; err == nil && s.Archive != nil && i < len(s.Archive.File); i++ {
		if state := *s.Archive.File[i]; strings.HasSuffix(state.Name, ".rkestate") {
			state.Name = "/etc/kubernetes/" + name + ".rkestate"
			err = archive.Copy(&state)
			break
		}
	}
	if err != nil {
		return err
	}
	return archive.Close()
}
