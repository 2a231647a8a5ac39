package network

import (
	"slices"
	"strings"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/lists"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// leftoverUnits maps the units of other installations to whether they may run a control plane.
// etcd.service is not among them: it may be anyone's database.
var leftoverUnits = map[string]bool{
	"kubelet.service": false, "k3s-agent.service": false, "k3s-node.service": false, "rke2-agent.service": false,
	"k3s.service": true, "rke2-server.service": true,
	"kube-apiserver.service": true, "snap.microk8s.daemon-kubelite.service": true,
}

// hasLiveCluster reports whether the unit's own API server answers. Then it may be the
// one that is wanted, and the installation that was detected the leftover.
func hasLiveCluster(env diagnosis.Env, unit string) bool {
	server, err := facts.APIServer.Ask(env, facts.ServerQuery{Kubeconfig: distro.KubeconfigOfUnit(unit)})
	env.Unanswered(err)
	// One that is unwell, or whose certificate has expired, is still there.
	return err == nil && (server.FailedAt == "" || server.Verified || server.FailedAt == facts.HopDates)
}

func stopLeftoverUnits(env diagnosis.Env, _ diagnosis.Finding) (plan.Plan, error) {
	conflicts, err := portConflicts(env)
	if err != nil {
		return plan.Plan{}, err
	}
	p := plan.Plan{
		Risk: plan.Disruptive, UndoRisk: plan.Disruptive,
		Verify: diagnosis.VerifyBy(ids.PortsCheck, ids.KubeletRunningCheck, ids.ServerCheck),
	}
	var units []string
	var owners []facts.Service
	for _, c := range conflicts {
		unit := facts.Service{Unit: c.holder.Unit}
		server, leftover := leftoverUnits[unit.Unit]
		if !leftover || unit == env.Node.Layout.Kubelet || hasLiveCluster(env, unit.Unit) {
			return p, diagnosis.ErrDoesNotApply
		}
		owners = lists.AppendNew(owners, c.claim.service)
		if slices.Contains(units, unit.Unit) {
			continue
		}
		units = append(units, unit.Unit)
		state, err := facts.ServiceState.Ask(env, unit)
		if err != nil {
			return p, err
		}
		if state.Enabled {
			p.Steps = append(p.Steps, plan.Do(plan.Disable, unit))
		}
		p.Steps = append(p.Steps, plan.Do(plan.Stop, unit))
		if server {
			p.Risk = plan.Destructive
		}
	}
	// A restart ends the back-off.
	for _, owner := range owners {
		p.Steps = append(p.Steps, plan.Do(plan.Restart, owner))
	}
	names := strings.Join(units, ", ")
	p.Why = msg.New("why.stop-leftover-unit", "units", names)
	p.Effects = []msg.Message{msg.New("effect.leftover-stops", "units", names)}
	p.UndoEffects = []msg.Message{msg.New("effect.ports-contested", "units", names)}
	return p, nil
}
