package ids

import (
	"k8s-wizard/internal/diagnosis"
)

// Those of package host.
const (
	CgroupVersionUnsupported diagnosis.CauseID = "cgroup-version-unsupported"
	InotifyExhausted         diagnosis.CauseID = "inotify-exhausted"
	KernelDefaultsProtected  diagnosis.CauseID = "kernel-defaults-protected"
	KernelNetworkPrereq      diagnosis.CauseID = "kernel-network-prereq"
	SwapEnabled              diagnosis.CauseID = "swap-enabled"
)

// Those of package runtime.
const (
	BinaryWrongArch      diagnosis.CauseID = "binary-wrong-arch"
	CgroupDriverMismatch diagnosis.CauseID = "cgroup-driver-mismatch"
	CRIUnavailable       diagnosis.CauseID = "cri-unavailable"
	ImagePullFailed      diagnosis.CauseID = "image-pull-failed"
	PLEGUnhealthy        diagnosis.CauseID = "pleg-unhealthy"
	RuntimeDown          diagnosis.CauseID = "runtime-down"
)

// Those of package kubelet.
const (
	KubeletConfigMissing diagnosis.CauseID = "kubelet-config-missing"
	KubeletConfigInvalid diagnosis.CauseID = "kubelet-config-invalid"
	NodeNameLookupSlow   diagnosis.CauseID = "node-name-lookup-slow"
	CSINodeInitTimeout   diagnosis.CauseID = "csinode-init-timeout"
)

// Those of package network.
const (
	CNINotReady         diagnosis.CauseID = "cni-not-ready"
	HTTPProxyIntercepts diagnosis.CauseID = "http-proxy-intercepts"
	KubeProxyDown       diagnosis.CauseID = "kube-proxy-down"
	NodeIPWrong         diagnosis.CauseID = "node-ip-wrong"
	PortInUse           diagnosis.CauseID = "port-in-use"
)

// Those of package controlplane.
const (
	ControlPlaneDown   diagnosis.CauseID = "control-plane-down"
	ServerUnreachable  diagnosis.CauseID = "server-unreachable"
	DNSFailure         diagnosis.CauseID = "dns-failure"
	CertSANMissing     diagnosis.CauseID = "cert-san-missing"
	CAMismatch         diagnosis.CauseID = "ca-mismatch"
	ProxyUpstreamWrong diagnosis.CauseID = "proxy-upstream-wrong"
)

// Those of package join.
const (
	TokenInvalid diagnosis.CauseID = "token-invalid"
)

// Those of package rancher.
const (
	RancherAgentDisconnected diagnosis.CauseID = "rancher-agent-disconnected"
)

// Those of package etcd.
const (
	DockerDataRootChanged diagnosis.CauseID = "docker-data-root-changed"
	EtcdContainerMissing  diagnosis.CauseID = "etcd-container-missing"
	EtcdStopped           diagnosis.CauseID = "etcd-stopped"
	EtcdDataDirPermission diagnosis.CauseID = "etcd-data-dir-permission"
	EtcdWALCorrupt        diagnosis.CauseID = "etcd-wal-corrupt"
	EtcdDBCorrupt         diagnosis.CauseID = "etcd-db-corrupt"
	EtcdMemberConflict    diagnosis.CauseID = "etcd-member-conflict"
	EtcdQuorumLost        diagnosis.CauseID = "etcd-quorum-lost"
)

// Those of package webhook.
const (
	WebhookBackendDown     diagnosis.CauseID = "webhook-backend-down"
	WebhookNoEndpoints     diagnosis.CauseID = "webhook-no-endpoints"
	WebhookUnreachable     diagnosis.CauseID = "webhook-unreachable"
	WebhookProxyDialFailed diagnosis.CauseID = "webhook-proxy-dial-failed"
	WebhookCertExpired     diagnosis.CauseID = "webhook-cert-expired"
	WebhookLeftRelaxed     diagnosis.CauseID = "webhook-left-relaxed"
	APIServiceUnavailable  diagnosis.CauseID = "apiservice-unavailable"
)
