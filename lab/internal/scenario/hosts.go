package scenario

// The host names that scenarios type or run on.
const (
	master123 = "k8s-master-01"
	master134 = "k8s-cp-01"
	worker01  = "k8s-worker-01"
	rkeNode   = "rke-node-01"
	rkeWorker = "rke-worker-02"
	etcdHost  = "etcd-01"
)
