package flows

// Lines that name no cause, but tell the checks what the kubelet is doing.
const (
	exitLine           = "kubelet-exit"
	commandLine        = "kubelet-command-failed"
	registeredLine     = "kubelet-registered"
	rejectedLine       = "kubelet-register-rejected"
	sandboxFailLine    = "kubelet-sandbox-failed"
	imageCollectedLine = "kubelet-image-collected"
)

var kubeletMarkers = lines{
	line(exitLine, "failed to run kubelet", "failed to load kubelet config", "failed to parse kubelet flag", "failed to start ContainerManager").by(byKubelet...),
	line(commandLine, `"command failed"`).by(byKubelet...),
	line(rejectedLine, "Unable to register node").by(byKubelet...),
	line(sandboxFailLine, "CreatePodSandbox for pod failed").by(byKubelet...).matching(`pod="(?P<pod>[^"/]+/[^"]+)"`),
	line(imageCollectedLine, "Removing image to free bytes").by(byKubelet...),
	nodeRegistered,
}
