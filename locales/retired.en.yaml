# No longer said, but named by sessions and journals that earlier releases saved.
detail.webhooks-by-url: "{{.count}} configured; {{.url}} called by URL are not checked"
evidence.scaled-to-zero: "Deployment {{.deployment}} is scaled to 0"
effect.may-deadlock: "The pod may not start: {{.name}} checks new pods in its own namespace, and cannot answer until it runs."
refuse.webhook-deadlock: "{{.name}} must approve new pods in its own namespace, so a deleted pod could not come back."
guide.pick-sound-snapshot: "In Rancher, you can choose the newest snapshot that verifies here instead."
