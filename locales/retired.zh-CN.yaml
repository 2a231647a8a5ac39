# No longer said, but named by sessions and journals that earlier releases saved.
detail.webhooks-by-url: "共 {{.count}} 个，其中 {{.url}} 个通过 URL 调用，未检查"
evidence.scaled-to-zero: "Deployment {{.deployment}} 的副本数为 0"
effect.may-deadlock: "Pod 可能无法启动：{{.name}} 会检查其所在命名空间中新建的 Pod，而它自己启动之前无法响应。"
refuse.webhook-deadlock: "{{.name}} 会拦截其所在命名空间中 Pod 的创建，删除后新 Pod 将无法创建。"
guide.pick-sound-snapshot: "可以在 Rancher 中改选本机校验通过的最新快照。"
