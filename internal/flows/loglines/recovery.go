package loglines

import (
	"k8s-wizard/internal/diagnosis"
)

// Lines that a program prints only once it is past a fault. An event in `kubectl describe`
// ends only other events: it stands below the conditions, however old it is.
var (
	// systemd says "Started kubelet" of every launch, however short.
	KubeletStarted = diagnosis.Line("kubelet-started", "Started kubelet").With("server.go").By(ByKubelet...)
	// The kubelet starts cAdvisor and its container manager after it says that it has started, and this after both.
	ManagersStarted = diagnosis.Line("kubelet-managers-started", "Starting Kubelet Plugin Manager").By(ByKubelet...)
	NodeRegistered  = diagnosis.Line("kubelet-registered",
		"Successfully registered node", "was previously registered").By(ByKubelet...)
	NodeReady = diagnosis.Line("kubelet-ready", `event="NodeReady"`,
		"Recording NodeReady event", "as it just became ready").By(ByKubelet...)
	RuntimeAnswered = diagnosis.Line("kubelet-runtime-answered", "Container runtime initialized").By(ByKubelet...)
	// The kubelet can free only disk space without evicting pods.
	DiskEased        = diagnosis.Line("kubelet-pressure-eased", "manager: able to reduce").By(ByKubelet...)
	DiskEasedEvent   = diagnosis.Line("disk-eased-event", "status is now: NodeHasNoDiskPressure")
	MemoryEasedEvent = diagnosis.Line("memory-eased-event", "status is now: NodeHasSufficientMemory")

	RuntimeStarted = diagnosis.Line("runtime-started", "containerd successfully booted",
		"containerd is now running", "Daemon has completed initialization")
	// containerd boots whether or not the dockerd above it can.
	DockerStarted  = diagnosis.Line("docker-started", "Daemon has completed initialization")
	SandboxStarted = diagnosis.Line("sandbox-started", "returns sandbox id", "Ran pod sandbox")
	FlannelStarted = diagnosis.Line("flannel-started", "Wrote flannel subnet file to", "Wrote subnet file to")
	CalicoStarted  = diagnosis.Line("calico-started", "Calico node started successfully")

	APIAnswered = diagnosis.Line("api-answered", "Caches are synced", "successfully acquired lease")
	APIServing  = diagnosis.Line("api-serving", "Kube API server is now running",
		"All control plane components are healthy",
		"The API server is healthy after", "kube-apiserver is healthy after")
	KubeadmDone = diagnosis.Line("kubeadm-done", "This node has joined the cluster",
		"has initialized successfully").With("node has joined", "Your Kubernetes")
	RKEDone = diagnosis.Line("rke-done", "Finished building Kubernetes cluster successfully")
	// Before each snapshot, RKE's etcd-rolling-snapshots reads the cluster's state from the API.
	RKEStateSaved = diagnosis.Line("rke-state-saved", "Successfully written state file content to file")
	// People write the same words about the nodes that work.
	AgentStarted = diagnosis.Line("agent-started", "agent is up and running",
		"k3s is up and running", "rke2 is up and running").With("level=info", "INFO[")
	// By now the supervisor has accepted the token and the node's password. The API server may still be out of reach.
	AgentConfigured = diagnosis.Line("agent-configured", "Running kubelet --")

	AgentAccepted   = diagnosis.Line("rancher-agent-accepted", "Starting plan monitor")
	RancherAnswered = diagnosis.Line("rancher-answered",
		"/ping is accessible", "Successfully tested Rancher connection")
	RancherTookToken = diagnosis.Line("rancher-took-token", "Successfully downloaded Rancher connection information",
		"Successfully downloaded and validated Rancher connection")

	// RKE takes a snapshot only of a member that has just passed its health check.
	EtcdServing = diagnosis.Line("etcd-serving",
		"ready to serve client requests", "Created local backup").By(ByEtcd...)
	LeaderElected = diagnosis.Line("etcd-leader-elected",
		"elected leader", "became leader at term").With("at term").By(ByEtcd...)
	AlarmDisarmed = diagnosis.Line("etcd-alarm-disarmed", "alarm disarmed",
		"NOSPACE disarmed successfully", "Alarms disarmed on etcd server").
		Unless("CORRUPT").By(ByEtcd...)
	EtcdRestored = diagnosis.Line("etcd-restored", "Finished restoring snapshot",
		"Managed etcd cluster membership has been reset", "Etcd is running, restart without --cluster-reset")
)

// Joined ends whatever kept a node from reaching its cluster.
var Joined = diagnosis.Signatures{NodeRegistered, KubeadmDone}
