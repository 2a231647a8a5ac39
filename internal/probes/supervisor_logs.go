package probes

import (
	"path"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

// supervisorLogFile is zero where RKE2 or k3s logs to the journal.
func (run *Run) supervisorLogFile(s supervisor, config *supervisorConfig, unit node.Unit) facts.LogSource {
	file := run.logOf(s.unit, unit).Path
	if own := config.value("log"); own != "" && !config.isSet("alsologtostderr") {
		file = path.Join("/", own) // a unit runs in the root directory
	}
	if file == "" {
		return facts.LogSource{}
	}
	return facts.LogSource{Path: file, Component: s.name()}
}

// rke2KubeletLog follows the klog flag that RKE2 takes out of kubelet-arg and obeys itself.
// It is zero where that sends the kubelet's lines to RKE2's own log.
func rke2KubeletLog(config *supervisorConfig, dataDir string) facts.LogSource {
	file, _, given := conf.Flag(config.flagsFor("kubelet"), "--log-file")
	switch {
	case !given:
		file = path.Join(dataDir, "agent/logs/kubelet.log")
	case file == "":
		return facts.LogSource{}
	}
	return facts.LogSource{Path: path.Join("/", file), Component: "kubelet"}
}
