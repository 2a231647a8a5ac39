package facts

// HasKubernetes reports whether detection found any part of a cluster on this host.
func (n Node) HasKubernetes() bool { return n.Distribution != NoKubernetes }

// OnlyEtcd reports whether the host runs etcd and no kubelet.
func (n Node) OnlyEtcd() bool { return n.Distribution == EtcdAlone }
