package ids

import (
	"k8s-wizard/internal/diagnosis"
)

// Those of package host.
const (
	DiskCheck    diagnosis.CheckID = "disks-have-room"
	KernelCheck  diagnosis.CheckID = "kernel-settings"
	MemoryCheck  diagnosis.CheckID = "memory-suffices"
	SELinuxCheck diagnosis.CheckID = "selinux-allows"
)

// Those of package runtime.
const (
	BinariesCheck     diagnosis.CheckID = "binaries-fit"
	CgroupDriverCheck diagnosis.CheckID = "cgroup-drivers"
	ImagesCheck       diagnosis.CheckID = "system-images"
	PLEGCheck         diagnosis.CheckID = "runtime-keeps-up"
	RuntimeCheck      diagnosis.CheckID = "runtime-answers"
)

// Those of package kubelet.
const (
	KubeletRunningCheck diagnosis.CheckID = "kubelet-running"
	PodsCheck           diagnosis.CheckID = "pods-start"
	NameLookupCheck     diagnosis.CheckID = "name-lookup"
	NodeRegisteredCheck diagnosis.CheckID = "node-registered"
	HeartbeatCheck      diagnosis.CheckID = "kubelet-reports"
	NodeReadyCheck      diagnosis.CheckID = "node-ready"
	SupervisorCheck     diagnosis.CheckID = "supervisor-starts"
)

// Those of package network.
const (
	CNICheck         diagnosis.CheckID = "pod-network"
	FirewallCheck    diagnosis.CheckID = "firewall-open"
	HostNetworkCheck diagnosis.CheckID = "host-network"
	HTTPProxyCheck   diagnosis.CheckID = "proxy-bypassed"
	KubeProxyCheck   diagnosis.CheckID = "kube-proxy-runs"
	PortsCheck       diagnosis.CheckID = "ports-free"
)

// Those of package controlplane.
const (
	APIServerCheck   diagnosis.CheckID = "api-server-runs"
	ServerCheck      diagnosis.CheckID = "server-answers"
	JoinCommandCheck diagnosis.CheckID = "join-command"
)

// Those of package certs.
const (
	CertificatesCheck diagnosis.CheckID = "certificates"
)

// Those of package join.
const (
	JoinAcceptedCheck diagnosis.CheckID = "join-accepted"
	NodeNameCheck     diagnosis.CheckID = "node-name"
	LeftoversCheck    diagnosis.CheckID = "node-clean"
	VersionCheck      diagnosis.CheckID = "versions-fit"
)

// Those of package rancher.
const (
	RancherLogCheck diagnosis.CheckID = "rancher-log"
)

// Those of package pasted.
const (
	PastedErrorCheck diagnosis.CheckID = "pasted-error"
)

// Those of package etcd.
const (
	NodeContainersCheck diagnosis.CheckID = "node-containers"
	EtcdServingCheck    diagnosis.CheckID = "etcd-serving"
	EtcdQuorumCheck     diagnosis.CheckID = "etcd-quorum"
)

// Those of package webhook.
const (
	WebhookListCheck      diagnosis.CheckID = "webhook-configurations"
	ConversionListCheck   diagnosis.CheckID = "conversion-webhooks"
	WebhookEgressCheck    diagnosis.CheckID = "webhook-egress"
	WebhookNetworkCheck   diagnosis.CheckID = "webhook-network"
	WebhookAdmissionCheck diagnosis.CheckID = "webhook-admission"
	AggregatedAPIsCheck   diagnosis.CheckID = "aggregated-apis"
	SilentPodsCheck       diagnosis.CheckID = "webhook-pods-answer"
	ProxiedCallsCheck     diagnosis.CheckID = "webhook-calls-direct"
)
