package loglines

import (
	"slices"

	"k8s-wizard/internal/diagnosis"
)

// Lines that name no cause, but tell the checks what the kubelet, containerd or Rancher's agent is doing.
var (
	ExitLines = diagnosis.Signatures{
		diagnosis.Line("kubelet-exit", "failed to run kubelet", "failed to load kubelet config",
			"failed to parse kubelet flag", "failed to start ContainerManager").By(ByKubelet...),
		diagnosis.Line("kubelet-command-failed", `"command failed"`).By(ByKubelet...),
	}.Until(NodeRegistered)
	RejectedLines = diagnosis.Signatures{
		diagnosis.Line("kubelet-register-rejected", "Unable to register node").By(ByKubelet...).Until(NodeRegistered),
	}
	SandboxFailLines = diagnosis.Signatures{
		diagnosis.Line("kubelet-sandbox-failed", "CreatePodSandbox for pod failed").
			By(ByKubelet...).Matching(`pod="(?P<pod>[^"/]+/[^"]+)"`),
	}
	ImageCollectedLines = diagnosis.Signatures{
		diagnosis.Line("kubelet-image-collected", "Removing image to free bytes").By(ByKubelet...),
	}
	// containerd prints the error that ends it after its own name, and not inside a record's quotes.
	ContainerdExitLines = diagnosis.Signatures{
		diagnosis.Line("containerd-exit", "containerd: ", "level=fatal").By("containerd").
			Matching(`^[^"]*(?:"[^"]*"[^"]*)*(?:containerd: |level=fatal)`).Until(RuntimeStarted),
	}
	TunnelDialLine = diagnosis.Line("agent-tunnel-dial", "Connecting to proxy").By("agent")
	TunnelFailLine = diagnosis.Line("agent-tunnel-failed", "Failed to connect to proxy").By("agent")
)

// Markers lists them all, for the probes to look for.
var Markers = slices.Concat(
	ExitLines, RejectedLines, SandboxFailLines, ImageCollectedLines,
	ContainerdExitLines, diagnosis.Signatures{TunnelDialLine, TunnelFailLine},
)
