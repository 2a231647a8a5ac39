package flows

// Lines that name no cause, but tell the checks what the kubelet, containerd or Rancher's agent is doing.
const (
	exitLine           = "kubelet-exit"
	commandLine        = "kubelet-command-failed"
	registeredLine     = "kubelet-registered"
	rejectedLine       = "kubelet-register-rejected"
	sandboxFailLine    = "kubelet-sandbox-failed"
	imageCollectedLine = "kubelet-image-collected"
	containerdExitLine = "containerd-exit"
	tunnelDialLine     = "agent-tunnel-dial"
	tunnelFailLine     = "agent-tunnel-failed"
)

var liveMarkers = lines{
	line(exitLine, "failed to run kubelet", "failed to load kubelet config", "failed to parse kubelet flag", "failed to start ContainerManager").by(byKubelet...).until(nodeRegistered),
	line(commandLine, `"command failed"`).by(byKubelet...).until(nodeRegistered),
	line(rejectedLine, "Unable to register node").by(byKubelet...).until(nodeRegistered),
	line(sandboxFailLine, "CreatePodSandbox for pod failed").by(byKubelet...).matching(`pod="(?P<pod>[^"/]+/[^"]+)"`),
	line(imageCollectedLine, "Removing image to free bytes").by(byKubelet...),
	nodeRegistered,
	// containerd prints the error that ends it after its own name, and not inside a record's quotes.
	line(containerdExitLine, "containerd: ", "level=fatal").by("containerd").matching(`^[^"]*(?:"[^"]*"[^"]*)*(?:containerd: |level=fatal)`).until(runtimeStarted),
	line(tunnelDialLine, "Connecting to proxy").by("agent"),
	line(tunnelFailLine, "Failed to connect to proxy").by("agent"),
}
