guide.ask-the-node: "日志能反映的情况有限。要检查节点本身，请在该节点上运行："
guide.prove-on-node: "要在节点上核实，请在该节点上运行："
evidence.seen-more: "另有 {{.count}} 处日志指向同一问题"
evidence.recovered: "之后已恢复"
evidence.stopped: "之后的日志里没有再出现，可能已经恢复，但没有日志能证实。"
evidence.logged: "日志中出现 {{.count}} 次"
evidence.logged-at: "日志中出现 {{.count}} 次（{{.time}}）"
evidence.logged-between: "日志中出现 {{.count}} 次（{{.first}} 至 {{.last}}）"

evidence.logged-ago: "日志中出现 {{.count}} 次，最近一次在 {{.ago}} 前"

note.lines-cut: "至少有 {{.count}} 行被分页器或 systemctl status 截断，可能因此漏掉故障。请加上 --no-pager -l 获取完整的日志："
note.too-many-targets: "同一条报错涉及的对象或主机超过 {{.most}} 个，只列出最近 {{.most}} 个的名称。"
note.more-logs: "另有 {{.count}} 份日志存在同样的情况"

hop.api-server: "API server"
hop.egress: "代理"
hop.service: "Service"
hop.endpoints: "端点"
hop.network: "Pod 网络"
hop.pod: "Pod"
hop.tls: "TLS"
hop.call: "响应"

guide.visit-unknown-host: "登录报错所指的节点，在那台机器上运行向导："
guide.visit-host: "登录 {{.host}}，在那台机器上运行向导："

detail.recognised: "识别出 {{.count}} 条已知报错"

symptom.join: "worker 节点无法加入集群"
symptom.kubelet: "kubelet 不断重启"
symptom.webhook: "webhook 调用报 503"
symptom.etcd: "etcd 丢失或无法启动"
symptom.all: "不确定，全部检查一遍"
