# Messages that the code no longer says, and that a released version may have stored. Move one here; never delete it.
lasting.kubeadm-kubelet-renewal: "等 /var/lib/kubelet/pki/kubelet-client-current.pem 生成后，让 kubelet.conf 引用它，之后即可自动轮换。请同时检查其他节点，并把 admin.conf 重新复制到 kubectl 使用的位置。"
