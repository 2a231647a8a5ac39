package flows

// Causes is the catalogue. A cause stands before those it explains, and findings keep this order.
func Causes() []*Cause {
	return []*Cause{
		clockSkew, noDefaultRoute, cgroupKmemLeak, inotifyExhausted, diskFull, outOfMemory, selinuxDenied,
		cgroupVersionUnsupported, cgroupControllerMissing, swapEnabled, kernelDefaultsProtected, kmsgUnavailable,
		supervisorFlagUnknown, etcdUserMissing, serverConfigMismatch,
		kubeletConfigInvalid, kubeletCheckpointCorrupt, kernelNetworkPrereq, subnetOverlap,
		criUnavailable, runtimeDown, dockerDataRootChanged, binaryWrongArch,
		cgroupDriverMismatch, resolvConfMissing, nodeNameLookupSlow,
		httpProxyIntercepts, firewallBlocksPort, nodeNameConflict,
		etcdDataMissing, etcdContainerMissing, etcdDataDirPermission, etcdTokenMismatch, etcdResetRefused, etcdDBCorrupt, etcdWALCorrupt,
		etcdMemberRemoved, etcdClusterIDMismatch, etcdMemberConflict, etcdAddressChanged, etcdStopped,
		etcdSnapshotMissing, etcdSnapshotMisnamed, etcdSnapshotCorrupt, etcdNospace,
		staleClusterState, portInUse, certExpired, certMissing, certSANMissing, caMismatch, nodeIPWrong, dnsFailure,
		nodePasswordRejected, tokenInvalid, nodeNameInvalid, nodeIdentityMismatch, versionSkew, imagePullFailed,
		etcdSlowDisk, etcdQuorumLost, kubeletConfigMissing, controlPlaneDown, controlPlaneMissing, proxyUpstreamWrong,
		plegUnhealthy, serverUnreachable, csiNodeInitTimeout, csiMigrationDisabled, cniNotReady, kubeProxyDown,
		vxlanChecksumOffload, webhookDeadlock, webhookCertExpired, webhookCAMismatch, webhookServiceMissing,
		webhookBackendDown, webhookNoEndpoints, webhookUnreachable, webhookFlapping, apiServiceUnavailable, webhookProxyDialFailed, webhookLeftRelaxed,
		rancherAgentDisconnected,
	}
}
