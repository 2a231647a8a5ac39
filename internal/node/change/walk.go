package change

import (
	"io/fs"
	"path/filepath"

	"k8s-wizard/internal/facts"
)

// FilesIn lists the regular files of a directory and of those below it. Any other path stands for itself.
func (m Machine) FilesIn(path string) ([]string, error) {
	if info, err := m.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil //nolint:nilerr // what is wrong with it shows when it is read
	}
	var files []string
	err := m.walk(path, func(path, _ string, info fs.FileInfo) {
		if info.Mode().IsRegular() {
			files = append(files, path)
		}
	})
	return files, err
}

// walk follows root if it is a symlink, and no symlink below it.
func (m Machine) walk(root string, visit func(path, source string, info fs.FileInfo)) error {
	resolved, err := filepath.EvalSymlinks(m.Path(root))
	if err != nil {
		return facts.ProblemOf(root, err)
	}
	return filepath.Walk(resolved, func(source string, info fs.FileInfo, err error) error {
		if err == nil {
			visit(filepath.Join(root, source[len(resolved):]), source, info)
		}
		return err
	})
}
