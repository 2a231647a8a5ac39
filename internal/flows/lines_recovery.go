package flows

// Lines that a program prints only once it is past a fault. An event in `kubectl describe`
// ends only other events: it stands below the conditions, however old it is.
var (
	// systemd says "Started kubelet" of every launch, however short.
	kubeletStarted = line("kubelet-started", "Started kubelet").with("server.go").by(byKubelet...)
	// The kubelet starts cAdvisor and its container manager after it says that it has started, and this after both.
	managersStarted = line("kubelet-managers-started", "Starting Kubelet Plugin Manager").by(byKubelet...)
	nodeRegistered  = line("kubelet-registered", "Successfully registered node", "was previously registered").by(byKubelet...)
	nodeReady       = line("kubelet-ready", `event="NodeReady"`, "Recording NodeReady event", "as it just became ready").by(byKubelet...)
	runtimeAnswered = line("kubelet-runtime-answered", "Container runtime initialized").by(byKubelet...)
	// The kubelet can free only disk space without evicting pods.
	diskEased        = line("kubelet-pressure-eased", "manager: able to reduce").by(byKubelet...)
	diskEasedEvent   = line("disk-eased-event", "status is now: NodeHasNoDiskPressure")
	memoryEasedEvent = line("memory-eased-event", "status is now: NodeHasSufficientMemory")

	runtimeStarted = line("runtime-started", "containerd successfully booted", "containerd is now running", "Daemon has completed initialization")
	// containerd boots whether or not the dockerd above it can.
	dockerStarted  = line("docker-started", "Daemon has completed initialization")
	sandboxStarted = line("sandbox-started", "returns sandbox id", "Ran pod sandbox")
	flannelStarted = line("flannel-started", "Wrote flannel subnet file to", "Wrote subnet file to")
	calicoStarted  = line("calico-started", "Calico node started successfully")

	apiAnswered = line("api-answered", "Caches are synced", "successfully acquired lease")
	apiServing  = line("api-serving", "Kube API server is now running", "All control plane components are healthy", "The API server is healthy after", "kube-apiserver is healthy after")
	kubeadmDone = line("kubeadm-done", "This node has joined the cluster", "has initialized successfully").with("node has joined", "Your Kubernetes")
	rkeDone     = line("rke-done", "Finished building Kubernetes cluster successfully")
	// Before each snapshot, RKE's etcd-rolling-snapshots reads the cluster's state from the API.
	rkeStateSaved = line("rke-state-saved", "Successfully written state file content to file")
	// People write the same words about the nodes that work.
	agentStarted = line("agent-started", "agent is up and running", "k3s is up and running", "rke2 is up and running").with("level=info", "INFO[")
	// By now the supervisor has accepted the token and the node's password. The API server may still be out of reach.
	agentConfigured = line("agent-configured", "Running kubelet --")

	agentAccepted    = line("rancher-agent-accepted", "Starting plan monitor")
	rancherAnswered  = line("rancher-answered", "/ping is accessible", "Successfully tested Rancher connection")
	rancherTookToken = line("rancher-took-token", "Successfully downloaded Rancher connection information", "Successfully downloaded and validated Rancher connection")

	// RKE takes a snapshot only of a member that has just passed its health check.
	etcdServing   = line("etcd-serving", "ready to serve client requests", "Created local backup").by(byEtcd...)
	leaderElected = line("etcd-leader-elected", "elected leader", "became leader at term").with("at term").by(byEtcd...)
	alarmDisarmed = line("etcd-alarm-disarmed", "alarm disarmed", "NOSPACE disarmed successfully", "Alarms disarmed on etcd server").
			unless("CORRUPT").by(byEtcd...)
	etcdRestored = line("etcd-restored", "Finished restoring snapshot", "Managed etcd cluster membership has been reset", "Etcd is running, restart without --cluster-reset")
)

// joined ends whatever kept a node from reaching its cluster.
var joined = lines{nodeRegistered, kubeadmDone}
