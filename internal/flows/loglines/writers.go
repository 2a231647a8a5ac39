package loglines

import (
	"slices"
)

// ByNode is whom a signature counts for if it names no writer: the cluster's own programs, and those of the host
// that they depend on. A workload or another daemon prints the same errors about its own
// certificates, ports and servers.
var ByNode = slices.Concat(ByKubelet, []string{
	"kube", "etcd", "kine", "rke", "rancher", "cattle", "fleet", "microk8s",
	"talos", "sealos", "edgecore", "konnectivity", "cloud-controller",
	"containerd", "docker", "crio", "cri-o", "crictl", "runc", "crun", "isulad",
	"cni", "calico", "tigera", "flannel", "cilium", "weave", "multus",
	"antrea", "coredns", "node-cache", "nginx", "haproxy", "keepalived",
	"csi", "longhorn", "iscsi", "multipath", "mount", "lvm", "fsck",
	"kernel", "systemd", "modprobe", "audit", "setroubleshoot", "firewalld",
	"iptables", "NetworkManager", "chrony", "ntpd", "syslog", "ansible",
})

// byAnyone is for an error that the cluster itself gave to its caller. Every name contains the empty string.
var byAnyone = []string{""}
