package inspect

import (
	"path"
	"strings"
)

// IsUnder reports whether file is dir or lies beneath it.
func IsUnder(file, dir string) bool {
	return strings.HasPrefix(path.Clean(file)+"/", strings.TrimSuffix(path.Clean(dir), "/")+"/")
}

const HostsFile = "/etc/hosts"

const (
	SystemAgentUnit   = "rancher-system-agent.service"
	SystemAgentConfig = "/etc/rancher/agent/config.yaml"
)

const FstabFile = "/etc/fstab"
