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

// Tree is the symptom's decision tree. NotSure's is made of the same groups, so a check
// added to one of them also runs when everything is checked.
func (s Symptom) Tree() []Step {
	host := each(runtimeCheck, supervisorCheck, componentsCheck, diskCheck, memoryCheck, selinuxCheck)
	installed := each(cleanCheck, binariesCheck)
	network := slices.Concat(
		[]Step{{Check: serverCheck, IfNot: each(upstreamCheck)}},
		each(apiServerCheck, hostNetworkCheck, firewallCheck, httpProxyCheck, portsCheck, imagesCheck, rancherAgentCheck))
	registration := append(
		each(joinCheck, certificatesCheck, acceptedCheck, identityCheck, versionCheck),
		Step{
			Check: registeredCheck,
			IfOK:  []Step{{Check: heartbeatCheck}, {Check: readyCheck, IfNot: each(plegCheck)}, {Check: cniCheck}},
		},
		Step{Check: nameLookupCheck})
	kubelet := slices.Concat(
		each(kernelCheck, kubeletConfigCheck, cgroupDriverCheck, kubeletRunningCheck),
		registration,
		each(podsCheck, kubeProxyCheck, checkpointCheck))
	webhooks := []Step{{
		Check: webhookListCheck,
		IfOK:  slices.Concat(each(conversionListCheck), each(hopChecks()...), each(aggregatedCheck)),
	}}
	etcd := slices.Concat(
		each(etcdDataCheck, etcdProcessCheck),
		[]Step{{Check: etcdServingCheck, IfNot: each(snapshotsCheck)}},
		each(etcdQuorumCheck, etcdSpaceCheck, etcdFilesCheck, etcdAccessCheck, etcdIdentityCheck, etcdAddressCheck, etcdSyncCheck, etcdTokenCheck, snapshotAskedCheck))
	reports := each(relaxedCheck, pastedErrorCheck, rancherLogCheck)

	switch s {
	case Join:
		return slices.Concat(host, installed, network, each(kernelCheck, kubeletConfigCheck, kubeletRunningCheck), registration, reports)
	case Kubelet:
		return slices.Concat(host, kubelet, each(portsCheck), reports)
	case Webhook:
		return slices.Concat(each(serverCheck, httpProxyCheck, firewallCheck), webhooks, reports)
	case Etcd:
		return slices.Concat(host, etcd, reports)
	default:
		return slices.Concat(host, etcd, installed, network, kubelet, webhooks, reports)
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
