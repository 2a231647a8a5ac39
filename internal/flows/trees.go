package flows

import (
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// Symptom is what the operator came with.
type Symptom string

const (
	Join    Symptom = "join"
	Kubelet Symptom = "kubelet"
	Webhook Symptom = "webhook"
	Etcd    Symptom = "etcd"
	// NotSure walks all four trees.
	NotSure Symptom = "all"
)

// Symptoms lists the four trees.
func Symptoms() []Symptom { return []Symptom{Join, Kubelet, Webhook, Etcd} }

// Title names the symptom as an operator would.
func (s Symptom) Title() msg.Message { return msg.New("symptom." + string(s)) }

// Step is a check, and the steps that depend on how it ends. Steps in one list
// are independent, so they run together.
type Step struct {
	Check *Check
	IfOK  []Step
	// IfNot is walked when the check failed or could not run.
	IfNot []Step
}

// Next returns the steps that follow a result.
func (s Step) Next(status Status) []Step {
	switch status {
	case OK:
		return s.IfOK
	case Failed, CouldNotCheck:
		return s.IfNot
	default:
		return nil
	}
}

func each(checks ...*Check) []Step {
	steps := make([]Step, len(checks))
	for i, check := range checks {
		steps[i].Check = check
	}
	return steps
}

// Tree is the symptom's decision tree.
func (s Symptom) Tree() []Step {
	base := each(runtimeCheck, componentsCheck)
	base = append(base, each(diskCheck, memoryCheck, selinuxCheck)...)
	reports := each(relaxedCheck, pastedErrorCheck, rancherLogCheck)
	reporting := []Step{{Check: heartbeatCheck}, {Check: readyCheck, IfNot: each(plegCheck)}, {Check: cniCheck}}
	registration := []Step{{Check: registeredCheck, IfOK: reporting, IfNot: each(nameLookupCheck)}}
	registration = append(each(joinCheck, certificatesCheck, acceptedCheck, identityCheck, versionCheck), registration...)
	kubelet := slices.Concat(each(kernelCheck, kubeletConfigCheck, cgroupDriverCheck, kubeletRunningCheck), registration, each(podsCheck))
	kubelet = append(kubelet, Step{Check: checkpointCheck})
	webhooks := []Step{{Check: webhookListCheck, IfOK: each(slices.Concat([]*Check{conversionListCheck}, hopChecks(), []*Check{aggregatedCheck})...)}}
	etcd := slices.Concat(each(etcdDataCheck, etcdProcessCheck),
		[]Step{{Check: etcdServingCheck, IfNot: each(snapshotsCheck)}},
		each(etcdQuorumCheck, etcdSpaceCheck, etcdFilesCheck, etcdAccessCheck, etcdIdentityCheck, etcdAddressCheck, etcdSyncCheck, etcdTokenCheck, snapshotAskedCheck))
	server := []Step{{Check: serverCheck, IfNot: each(upstreamCheck)}}
	network := each(apiServerCheck, hostNetworkCheck, firewallCheck, httpProxyCheck, portsCheck, imagesCheck, rancherAgentCheck)
	switch s {
	case Join:
		return slices.Concat(base, each(cleanCheck, binariesCheck), server, network, each(kernelCheck, kubeletConfigCheck, kubeletRunningCheck), registration, reports)
	case Kubelet:
		return slices.Concat(base, kubelet, each(portsCheck), reports)
	case Webhook:
		return slices.Concat(each(serverCheck, httpProxyCheck, firewallCheck), webhooks, reports)
	case Etcd:
		return slices.Concat(base, etcd, reports)
	default:
		return slices.Concat(base, etcd, each(cleanCheck, binariesCheck), server, network, kubelet, webhooks, reports)
	}
}

// Checks lists the checks of a tree, whatever its gates would say.
func (s Symptom) Checks() []*Check { return flatten(s.Tree()) }

// AllChecks adds those that only verify a fix.
func AllChecks() []*Check { return append(NotSure.Checks(), agentRolloutCheck, etcdAPICheck) }

func flatten(steps []Step) []*Check {
	var checks []*Check
	for _, step := range steps {
		checks = slices.Concat(checks, []*Check{step.Check}, flatten(step.IfOK), flatten(step.IfNot))
	}
	return checks
}

// redirect says where to go when this node cannot answer for the symptom.
func (s Symptom) redirect(n facts.Node) []Instruction {
	switch {
	case s == Webhook && n.Layout.Admin.Kubeconfig == "":
		return []Instruction{advise(msg.New("guide.go-to-control-plane"), "wizard", "--symptom", string(s))}
	case (s == Join || s == Kubelet) && n.Distribution == facts.EtcdAlone:
		return []Instruction{advise(msg.New("guide.etcd-alone"), "wizard", "--symptom", string(Etcd))}
	case s == Etcd && n.Layout.Etcd == nil && n.Layout.SQLite == "":
		return []Instruction{advise(msg.New("guide.go-to-etcd-host"), "wizard", "--symptom", string(s))}
	}
	return nil
}
