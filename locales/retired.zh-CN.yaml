# Messages that the code no longer says, and that a released version may have stored. Move one here; never delete it.
lasting.kubeadm-kubelet-renewal: "等 /var/lib/kubelet/pki/kubelet-client-current.pem 生成后，让 kubelet.conf 引用它，之后即可自动轮换。请同时检查其他节点，并把 admin.conf 重新复制到 kubectl 使用的位置。"
why.reschedule-pod: "节点 {{.node}} 已宕机。Pod 被标记为删除后，控制器会在其他节点上另起一个。"
