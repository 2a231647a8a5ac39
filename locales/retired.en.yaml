# Messages that the code no longer says, and that a released version may have stored. Move one here; never delete it.
lasting.kubeadm-kubelet-renewal: "Point kubelet.conf at /var/lib/kubelet/pki/kubelet-client-current.pem once that exists, so that rotation keeps it valid. Check the other nodes too, and copy admin.conf to wherever kubectl reads it."
why.reschedule-pod: "Node {{.node}} is down. Once the pod is marked as deleted, its controller starts another elsewhere."
