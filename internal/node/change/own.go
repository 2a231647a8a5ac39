package change

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"k8s-wizard/internal/node"
	"k8s-wizard/internal/plan"
)

// Owners lists who has each of a data directory's files.
func (m Machine) Owners(dir string) (owners []plan.Ownership, err error) {
	err = m.WalkMember(dir, func(path string, info fs.FileInfo) {
		owners = append(owners, plan.Ownership{Path: path, Owner: node.OwnerOf(info), Mode: uint32(info.Mode().Perm())})
	})
	return owners, err
}

// Own gives files the modes that etcd itself would. An undo gives a file made since the fix what its directory had.
func (m Machine) Own(own plan.Own) error {
	earlier := make(map[string]plan.Ownership)
	for _, file := range own.Back {
		earlier[file.Path] = file
	}
	var failure error
	err := m.WalkMember(own.Dir, func(path string, info fs.FileInfo) {
		wanted, known := earlier[path]
		switch {
		case known:
		case own.Back != nil:
			wanted = plan.Ownership{Owner: earlier[filepath.Dir(path)].Owner, Mode: uint32(info.Mode().Perm())}
		case info.IsDir():
			wanted = plan.Ownership{Owner: own.Owner, Mode: 0o700}
		default:
			wanted = plan.Ownership{Owner: own.Owner, Mode: 0o600}
		}
		failure = errors.Join(failure, os.Chown(m.Path(path), wanted.Owner.UID, wanted.Owner.GID),
			os.Chmod(m.Path(path), fs.FileMode(wanted.Mode)))
	})
	return errors.Join(err, failure)
}
