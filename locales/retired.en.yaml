# Messages that the code no longer says, and that a released version may have stored. Move one here; never delete it.
lasting.kubeadm-kubelet-renewal: "Point kubelet.conf at /var/lib/kubelet/pki/kubelet-client-current.pem once that exists, so that rotation keeps it valid. Check the other nodes too, and copy admin.conf to wherever kubectl reads it."
why.reschedule-pod: "Node {{.node}} is down. Once the pod is marked as deleted, its controller starts another elsewhere."
then.rejoin-supervised: "On {{.host}}, once the one before it has joined: move {{.path}} aside, set server to {{.here}}, and start {{.unit}}."
refuse.no-server: "This server has no server setting, so with empty data it would create a new cluster. Set it to the supervisor's URL on {{.host}} first."
effect.database-is-newer: "This member's own database is intact and newer, at revision {{.revision}}. Rebuilding from it loses less."
evidence.refounded: "etcd created a new cluster here at {{.time}}, long after the installation. It lacks even kubeadm's own configuration"
