# Messages that the code no longer says, and that a released version may have stored. Move one here; never delete it.
lasting.kubeadm-kubelet-renewal: "等 /var/lib/kubelet/pki/kubelet-client-current.pem 生成后，让 kubelet.conf 引用它，之后即可自动轮换。请同时检查其他节点，并把 admin.conf 重新复制到 kubectl 使用的位置。"
why.reschedule-pod: "节点 {{.node}} 已宕机。Pod 被标记为删除后，控制器会在其他节点上另起一个。"
then.rejoin-supervised: "等前一个成员加入后，在 {{.host}} 上把 {{.path}} 移到别处，把 server 指向 {{.here}}，再启动 {{.unit}}。"
refuse.no-server: "本机没有配置 server，数据为空时它会新建一个集群。请先把 server 设为 {{.host}} 上 supervisor 的地址。"
effect.database-is-newer: "本成员自己的数据库完好，而且比快照新（revision {{.revision}}），用它重建丢失的数据更少。"
evidence.refounded: "etcd 于 {{.time}} 在这里新建了一个集群，远晚于安装时间，其中连 kubeadm 自己的配置都没有"
