apiVersion: kubeadm.k8s.io/v1beta3
kind: InitConfiguration
localAPIEndpoint:
  advertiseAddress: 10.0.3.10
nodeRegistration:
  criSocket: /run/containerd/containerd.sock
  taints: []
---
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: v1.23.6
etcd:
  local:
    imageTag: 3.4.23-0
apiServer:
  timeoutForControlPlane: 15m
  extraArgs:
    # Its metrics would take half an emulated core: see docs/lab.md.
    enable-priority-and-fairness: "false"
# An emulated processor can miss a lease renewal, which would restart these two.
controllerManager:
  extraArgs:
    leader-elect: "false"
scheduler:
  extraArgs:
    leader-elect: "false"
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
