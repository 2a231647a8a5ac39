package inspect

import (
	"path"
	"strings"
)

// IsUnder reports whether file is dir or lies beneath it.
func IsUnder(file, dir string) bool {
	return strings.HasPrefix(path.Clean(file)+"/", strings.TrimSuffix(path.Clean(dir), "/")+"/")
}

// The host files that several subjects read and edit.
const (
	HostsFile = "/etc/hosts"
	FstabFile = "/etc/fstab"
)
