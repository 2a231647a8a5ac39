package flows

import "k8s-wizard/internal/msg"

var joinFlow = Flow{
	Symptom:  Join,
	Start:    []CheckID{joinCheck, registeredCheck, heartbeatCheck, readyCheck, kubeletRunningCheck},
	Also:     []CheckID{runtimeCheck, componentsCheck, diskCheck, memoryCheck, selinuxCheck, portsCheck, cniCheck, nameLookupCheck},
	Redirect: unlessKubeletHere,
}

var kubeletFlow = Flow{
	Symptom:  Kubelet,
	Start:    []CheckID{kubeletRunningCheck, registeredCheck, heartbeatCheck, readyCheck, podsCheck},
	Also:     []CheckID{componentsCheck, joinCheck, certificatesCheck, acceptedCheck, identityCheck, versionCheck},
	Redirect: unlessKubeletHere,
}

var webhookFlow = Flow{
	Symptom: Webhook,
	Start:   []CheckID{webhookListCheck, conversionListCheck, admissionCheck, aggregatedCheck},
	Also:    []CheckID{serverCheck, httpProxyCheck, firewallCheck, egressCheck},
	Redirect: func(env Env) []Instruction {
		if env.Node.Layout.Admin.Kubeconfig != "" {
			return nil
		}
		return []Instruction{advise(msg.New("guide.go-to-control-plane"), "wizard", "--symptom", string(Webhook))}
	},
	Onward: wayToWebhooks,
}

var etcdFlow = Flow{
	Symptom: Etcd,
	Start:   []CheckID{etcdServingCheck, etcdQuorumCheck},
	Also:    []CheckID{runtimeCheck, diskCheck, memoryCheck, selinuxCheck},
	Redirect: func(env Env) []Instruction {
		if env.Node.Layout.Etcd != nil || env.Node.Layout.SQLite != "" {
			return nil
		}
		return []Instruction{advise(msg.New("guide.go-to-etcd-host"), "wizard", "--symptom", string(Etcd))}
	},
}

func unlessKubeletHere(env Env) []Instruction {
	if !env.Node.OnlyEtcd() {
		return nil
	}
	return []Instruction{advise(msg.New("guide.etcd-alone"), "wizard", "--symptom", string(Etcd))}
}
