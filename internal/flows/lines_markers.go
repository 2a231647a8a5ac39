package flows

import "slices"

// Lines that name no cause, but tell the checks what the kubelet, containerd or Rancher's agent is doing.
var (
	exitLines = lines{
		line("kubelet-exit", "failed to run kubelet", "failed to load kubelet config", "failed to parse kubelet flag", "failed to start ContainerManager").by(byKubelet...),
		line("kubelet-command-failed", `"command failed"`).by(byKubelet...),
	}.until(nodeRegistered)
	rejectedLines       = lines{line("kubelet-register-rejected", "Unable to register node").by(byKubelet...).until(nodeRegistered)}
	sandboxFailLines    = lines{line("kubelet-sandbox-failed", "CreatePodSandbox for pod failed").by(byKubelet...).matching(`pod="(?P<pod>[^"/]+/[^"]+)"`)}
	imageCollectedLines = lines{line("kubelet-image-collected", "Removing image to free bytes").by(byKubelet...)}
	// containerd prints the error that ends it after its own name, and not inside a record's quotes.
	containerdExitLines = lines{line("containerd-exit", "containerd: ", "level=fatal").by("containerd").matching(`^[^"]*(?:"[^"]*"[^"]*)*(?:containerd: |level=fatal)`).until(runtimeStarted)}
	tunnelDialLine      = line("agent-tunnel-dial", "Connecting to proxy").by("agent")
	tunnelFailLine      = line("agent-tunnel-failed", "Failed to connect to proxy").by("agent")
)

// liveMarkers lists them all, for the probes to look for.
var liveMarkers = slices.Concat(
	exitLines, rejectedLines, sandboxFailLines, imageCollectedLines, containerdExitLines, lines{tunnelDialLine, tunnelFailLine},
)
