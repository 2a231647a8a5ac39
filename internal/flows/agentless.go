package flows

// These checks are about the kubelet, its runtime or its Node, which a k3s server with disable-agent lacks.
// They are marked here, where Go sees no cycle in their declarations.
func init() {
	for _, check := range []*Check{
		runtimeCheck, kernelCheck, kubeletConfigCheck, cgroupDriverCheck, kubeletRunningCheck, checkpointCheck, imagesCheck, podsCheck,
		identityCheck, versionCheck, registeredCheck, heartbeatCheck, readyCheck, plegCheck, cniCheck, nameLookupCheck,
	} {
		check.needsAgent = true
	}
}
