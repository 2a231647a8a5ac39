package flows

const (
	APIServiceUnavailable    CauseID = "apiservice-unavailable"
	BinaryWrongArch          CauseID = "binary-wrong-arch"
	CAMismatch               CauseID = "ca-mismatch"
	CertExpired              CauseID = "cert-expired"
	CertMissing              CauseID = "cert-missing"
	CertSANMissing           CauseID = "cert-san-missing"
	CgroupControllerMissing  CauseID = "cgroup-controller-missing"
	CgroupDriverMismatch     CauseID = "cgroup-driver-mismatch"
	CgroupKmemLeak           CauseID = "cgroup-kmem-leak"
	CgroupVersionUnsupported CauseID = "cgroup-version-unsupported"
	ClockSkew                CauseID = "clock-skew"
	CNINotReady              CauseID = "cni-not-ready"
	ControlPlaneDown         CauseID = "control-plane-down"
	ControlPlaneMissing      CauseID = "control-plane-missing"
	CRIUnavailable           CauseID = "cri-unavailable"
	CSIMigrationDisabled     CauseID = "csimigration-disabled"
	CSINodeInitTimeout       CauseID = "csinode-init-timeout"
	DiskFull                 CauseID = "disk-full"
	DNSFailure               CauseID = "dns-failure"
	DockerDataRootChanged    CauseID = "docker-data-root-changed"
	EtcdAddressChanged       CauseID = "etcd-address-changed"
	EtcdClusterIDMismatch    CauseID = "etcd-cluster-id-mismatch"
	EtcdContainerMissing     CauseID = "etcd-container-missing"
	EtcdDataDirPermission    CauseID = "etcd-data-dir-permission"
	EtcdDataMissing          CauseID = "etcd-data-missing"
	EtcdDBCorrupt            CauseID = "etcd-db-corrupt"
	EtcdMemberConflict       CauseID = "etcd-member-conflict"
	EtcdMemberRemoved        CauseID = "etcd-member-removed"
	EtcdNospace              CauseID = "etcd-nospace"
	EtcdQuorumLost           CauseID = "etcd-quorum-lost"
	EtcdSlowDisk             CauseID = "etcd-slow-disk"
	EtcdSnapshotCorrupt      CauseID = "etcd-snapshot-corrupt"
	EtcdSnapshotMisnamed     CauseID = "etcd-snapshot-misnamed"
	EtcdSnapshotMissing      CauseID = "etcd-snapshot-missing"
	EtcdStopped              CauseID = "etcd-stopped"
	EtcdTokenMismatch        CauseID = "etcd-token-mismatch"
	EtcdWALCorrupt           CauseID = "etcd-wal-corrupt"
	FirewallBlocksPort       CauseID = "firewall-blocks-port"
	HTTPProxyIntercepts      CauseID = "http-proxy-intercepts"
	ImagePullFailed          CauseID = "image-pull-failed"
	InotifyExhausted         CauseID = "inotify-exhausted"
	KernelDefaultsProtected  CauseID = "kernel-defaults-protected"
	KernelNetworkPrereq      CauseID = "kernel-network-prereq"
	KmsgUnavailable          CauseID = "kmsg-unavailable"
	KubeletCheckpointCorrupt CauseID = "kubelet-checkpoint-corrupt"
	KubeletConfigInvalid     CauseID = "kubelet-config-invalid"
	KubeletConfigMissing     CauseID = "kubelet-config-missing"
	NoDefaultRoute           CauseID = "no-default-route"
	NodeIdentityMismatch     CauseID = "node-identity-mismatch"
	NodeIPWrong              CauseID = "node-ip-wrong"
	NodeNameConflict         CauseID = "node-name-conflict"
	NodeNameInvalid          CauseID = "node-name-invalid"
	NodeNameLookupSlow       CauseID = "node-name-lookup-slow"
	NodePasswordRejected     CauseID = "node-password-rejected"
	OutOfMemory              CauseID = "out-of-memory"
	PLEGUnhealthy            CauseID = "pleg-unhealthy"
	PortInUse                CauseID = "port-in-use"
	ProxyUpstreamWrong       CauseID = "proxy-upstream-wrong"
	RancherAgentDisconnected CauseID = "rancher-agent-disconnected"
	ResolvConfMissing        CauseID = "resolv-conf-missing"
	RuntimeDown              CauseID = "runtime-down"
	SELinuxDenied            CauseID = "selinux-denied"
	ServerUnreachable        CauseID = "server-unreachable"
	StaleClusterState        CauseID = "stale-cluster-state"
	SubnetOverlap            CauseID = "subnet-overlap"
	SwapEnabled              CauseID = "swap-enabled"
	TokenInvalid             CauseID = "token-invalid"
	VersionSkew              CauseID = "version-skew"
	VXLANChecksumOffload     CauseID = "vxlan-checksum-offload"
	WebhookBackendDown       CauseID = "webhook-backend-down"
	WebhookCAMismatch        CauseID = "webhook-ca-mismatch"
	WebhookCertExpired       CauseID = "webhook-cert-expired"
	WebhookDeadlock          CauseID = "webhook-deadlock"
	WebhookFlapping          CauseID = "webhook-flapping"
	WebhookLeftRelaxed       CauseID = "webhook-left-relaxed"
	WebhookNoEndpoints       CauseID = "webhook-no-endpoints"
	WebhookProxyDialFailed   CauseID = "webhook-proxy-dial-failed"
	WebhookServiceMissing    CauseID = "webhook-service-missing"
	WebhookUnreachable       CauseID = "webhook-unreachable"
)

// Causes is the catalogue. A cause stands before those it explains, and findings keep this order.
func Causes() []*Cause {
	return []*Cause{
		clockSkew, noDefaultRoute, cgroupKmemLeak, inotifyExhausted, diskFull, outOfMemory, selinuxDenied,
		cgroupVersionUnsupported, cgroupControllerMissing, swapEnabled, kernelDefaultsProtected, kmsgUnavailable,
		kubeletConfigInvalid, kubeletCheckpointCorrupt, kernelNetworkPrereq, subnetOverlap,
		criUnavailable, runtimeDown, dockerDataRootChanged, binaryWrongArch,
		cgroupDriverMismatch, resolvConfMissing, nodeNameLookupSlow,
		httpProxyIntercepts, firewallBlocksPort, nodeNameConflict,
		etcdDataMissing, etcdContainerMissing, etcdDataDirPermission, etcdTokenMismatch, etcdDBCorrupt, etcdWALCorrupt,
		etcdMemberRemoved, etcdClusterIDMismatch, etcdMemberConflict, etcdAddressChanged, etcdStopped,
		etcdSnapshotMissing, etcdSnapshotMisnamed, etcdSnapshotCorrupt, etcdNospace,
		staleClusterState, portInUse, certExpired, certMissing, certSANMissing, caMismatch, nodeIPWrong, dnsFailure,
		nodePasswordRejected, tokenInvalid, nodeNameInvalid, nodeIdentityMismatch, versionSkew, imagePullFailed,
		etcdSlowDisk, etcdQuorumLost, kubeletConfigMissing, controlPlaneDown, controlPlaneMissing, proxyUpstreamWrong,
		plegUnhealthy, serverUnreachable, csiNodeInitTimeout, csiMigrationDisabled, cniNotReady,
		vxlanChecksumOffload, webhookDeadlock, webhookCertExpired, webhookCAMismatch, webhookServiceMissing,
		webhookBackendDown, webhookNoEndpoints, webhookUnreachable, webhookFlapping, apiServiceUnavailable, webhookProxyDialFailed, webhookLeftRelaxed,
		rancherAgentDisconnected,
	}
}
