because.foreign-snapshot: "{{.path}} was taken of another cluster, or of an earlier installation. Its members were: {{.members}}"
question.foreign-snapshot: "Do you mean to replace this cluster with that one? Its certificates and service account keys must be here too."
effect.foreign-snapshot: "This cluster is replaced with another, whose members were: {{.members}}"
effect.gives-up:
  plural: keys
  one: "You give up {{.place}}: revision {{.revision}}, {{.keys}} key. It is not deleted."
  other: "You give up {{.place}}: revision {{.revision}}, {{.keys}} keys. It is not deleted."
because.unread-copy: "{{.place}} contains data that could not be read in full, and that may be another cluster's, or newer. This fix goes on from {{.from}}, with revision {{.kept_revision}} and {{.kept_keys}} keys."
because.other-history:
  plural: keys
  one: "{{.place}} contains cluster {{.cluster}}, at revision {{.revision}} with {{.keys}} key. {{.from}} serves cluster {{.kept_cluster}}, at revision {{.kept_revision}} with {{.kept_keys}} keys. After a rejoin, what is only here is out of the cluster's reach. If the data here is the right one, rejoin the other side instead."
  other: "{{.place}} contains cluster {{.cluster}}, at revision {{.revision}} with {{.keys}} keys. {{.from}} serves cluster {{.kept_cluster}}, at revision {{.kept_revision}} with {{.kept_keys}} keys. After a rejoin, what is only here is out of the cluster's reach. If the data here is the right one, rejoin the other side instead."
because.own-is-newer:
  plural: keys
  one: "This member's own data in {{.place}} is intact, at revision {{.revision}} with {{.keys}} key. {{.from}} has revision {{.kept_revision}} and {{.kept_keys}} keys. If etcd will not start, rebuild-from-database keeps the member's data."
  other: "This member's own data in {{.place}} is intact, at revision {{.revision}} with {{.keys}} keys. {{.from}} has revision {{.kept_revision}} and {{.kept_keys}} keys. If etcd will not start, rebuild-from-database keeps the member's data."
because.copy-is-newer:
  plural: keys
  one: "{{.place}} has revision {{.revision}} and {{.keys}} key. This fix goes on from {{.from}}, with revision {{.kept_revision}} and {{.kept_keys}} keys. To lose less, recover from {{.place}} instead."
  other: "{{.place}} has revision {{.revision}} and {{.keys}} keys. This fix goes on from {{.from}}, with revision {{.kept_revision}} and {{.kept_keys}} keys. To lose less, recover from {{.place}} instead."
refuse.peer-emptied:
  plural: keys
  one: "{{.host}} serves a cluster that is almost empty, at revision {{.revision}} with {{.keys}} key, so this member will not join it. Stop etcd there. Bring the members that have the data back to quorum, or continue from one of them alone; {{.host}} then rejoins."
  other: "{{.host}} serves a cluster that is almost empty, at revision {{.revision}} with {{.keys}} keys, so this member will not join it. Stop etcd there. Bring the members that have the data back to quorum, or continue from one of them alone; {{.host}} then rejoins."
because.data-beneath:
  plural: keys
  one: "etcd began to write to {{.place}} without its disk {{.ago}} ago, and has {{.keys}} key there. Mounting {{.mount}} hides it, and the cluster goes back to what is on the disk, which may be that much older. To keep it instead, use the remedy forget-etcd-disk."
  other: "etcd began to write to {{.place}} without its disk {{.ago}} ago, and has {{.keys}} keys there. Mounting {{.mount}} hides them, and the cluster goes back to what is on the disk, which may be that much older. To keep them instead, use the remedy forget-etcd-disk."
effect.needs-encryption: "Its objects are encrypted with {{.names}}. Every API server needs these in its encryption configuration, which cannot be checked from here."
refuse.encryption: "{{.path}} has objects encrypted with {{.names}}, which the API server here does not have, so it could not read them. Add them to {{.config}} from a backup, and check again."

refuse.unmounted: "{{.mount}} is not mounted. Starting now would begin on an empty directory, so mount it first."
refuse.pods-unmounted: "{{.mount}} is declared in {{.place}} and is not mounted, so pods would start without their images or volumes. Stop the kubelet and the runtime, mount it, and check again. If the disk is gone for good, remove that entry."
because.unmounted: "Declared and not mounted: {{.mounts}}. A pod with a hostPath or a local volume there would start on an empty directory."
question.unused-mounts: "Are you sure that no pod keeps data there? If one does, mount the disk first."

refuse.pod-stays: "Pod {{.pod}} did not stop. Check that the kubelet runs."

refuse.etcd-data: "This would change etcd's data in {{.path}}, which only an etcd recovery may touch."
refuse.data-link: "{{.path}} is a symlink, so a safety copy would miss what it leads to. Stop etcd, put the real files in its place, and check again."
refuse.others-joined: "Other members have joined since the fix, so this one's data cannot be taken back alone."

effect.etcd-starts: "etcd starts on the data it has. Do not confirm while the cluster is being restored from a snapshot: that stops etcd on purpose."
effect.interrupts-etcd: "This interrupts the etcd member here. Unless other members have quorum, the cluster's API goes down."
effect.interrupts-only-member: "This interrupts the cluster's only etcd member, so the API goes down until it is back."
effect.others-keep-quorum: "This interrupts the etcd member here. {{.others}} other voters of {{.count}} serve now, so the cluster keeps its quorum."
effect.others-lose-quorum: "This interrupts the etcd member here, and the cluster loses its quorum: {{.needed}} of {{.count}} voters are needed, and only {{.others}} besides this one serve. The API goes down until it is back."

effect.was-disabled: "{{.unit}} is disabled, and will start at every boot from now on. Do not confirm if somebody disabled it on purpose."
effect.maybe-upgraded: "The cluster could not be asked which kubelet started the running pods. If it was another minor version, every container on this node can restart."
effect.maybe-evicted: "The cluster could not be asked about this node. If it has been out of touch for five minutes, its pods have been evicted, and the kubelet will stop them."
effect.kubelet-upgraded: "The running pods were started by kubelet {{.was}}, and {{.version}} takes over. Across minor versions, that can restart every container on this node. Drain the node first if you can."
effect.pods-evicted: "This node has been out of service for {{.for}}, so the cluster has probably evicted its pods. The kubelet will stop those, even if they still serve, and delete their emptyDir volumes."
effect.restarts: "{{.name}} restarts."

refuse.etcd-reset-setting: "This could start etcd, which is set to {{.setting}} and would drop the other members. Remove that setting first."
refuse.etcd-emptied: "This could start etcd on {{.path}}, where a new, empty cluster has taken the real one's place. Restore the data first, or keep etcd stopped meanwhile: wizard fix etcd-data-missing --remedy stop-etcd"

refuse.second-manifest: "{{.path}} declares the pod {{.pod}} too, and the kubelet loads every file there. Move it out of that directory, so that only {{.manifest}} counts, and check again."
refuse.runtime-first: "The container runtime does not answer, so etcd's pod could be neither stopped nor started. Repair it first: wizard --symptom kubelet"
refuse.kubelet-first: "The kubelet does not stay up, so it would neither stop nor start etcd's pod. Repair it first: wizard --symptom kubelet"
