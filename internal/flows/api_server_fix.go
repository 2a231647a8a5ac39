package flows

import (
	"path"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

func restoreAPIManifest(env Env, _ Finding) (plan.Plan, error) {
	manifest, err := apiServerManifest(env)
	if err != nil {
		return plan.Plan{}, err
	}
	// A copy of another version is left from an upgrade. Among several, only the operator can choose.
	copies := slices.DeleteFunc(manifest.Copies, func(c facts.ManifestCopy) bool { return c.Tag != manifest.SiblingTag })
	if !manifestGone(env, manifest) || len(copies) != 1 {
		return plan.Plan{}, errDoesNotApply
	}
	text, err := wholeText(env, copies[0].Path)
	if err != nil {
		return plan.Plan{}, err
	}
	write, err := editFile(env, plan.Edit{
		File: facts.Location{Path: path.Join(env.Node.Kubelet.StaticPodDir, apiServerName+".yaml")}, Replace: &plan.Content{Text: text}, Mode: 0o600,
	})
	return apiServerPlan(msg.New("why.restore-api-manifest", "path", copies[0].Path), write), err
}

// startAPIServer starts all of the control plane that was stopped, the API server first.
func startAPIServer(env Env, _ Finding) (plan.Plan, error) {
	if env.Node.Layout.Agentless {
		return startAgentlessServer(env)
	}
	down := containersDown(env, append([]string{apiServerName}, controllerNames...)...)
	api, apiIsDown := down.Named(apiServerName)
	stopped := slices.DeleteFunc(down, func(c facts.Container) bool { return !wasStopped(c) })
	if len(stopped) == 0 || apiIsDown && !wasStopped(api) {
		return plan.Plan{}, errDoesNotApply
	}
	var steps []plan.Step
	var list []string
	for _, c := range stopped {
		steps, list = append(steps, plan.Do(plan.Start, facts.Service{Container: c.Name})), append(list, c.Name)
	}
	names := strings.Join(list, ", ")
	p := apiServerPlan(msg.New("why.start-containers", "names", names), steps...)
	p.UndoEffects = []msg.Message{msg.New("effect.containers-stop", "names", names)}
	if !apiIsDown {
		p.UndoRisk, p.Effects = plan.Disruptive, []msg.Message{msg.New("effect.controllers-start")}
	} else if len(stopped) == 1 {
		p.Why = msg.New("why.start-api-server")
	}
	return p, nil
}

func startAgentlessServer(env Env) (plan.Plan, error) {
	service := env.Node.Layout.Kubelet
	process, err := facts.ServiceState.Ask(env, service)
	if err == nil && !strings.HasPrefix(process.State, "inactive") { // one that crashes needs its reason removed instead
		return plan.Plan{}, errDoesNotApply
	}
	return apiServerPlan(msg.New("why.start-server-unit", "unit", service.Unit), plan.Do(plan.Start, service)), err
}

func apiServerPlan(why msg.Message, steps ...plan.Step) plan.Plan {
	return plan.Plan{
		Why: why, Risk: plan.Disruptive, UndoRisk: plan.Destructive, Steps: steps,
		Effects:     []msg.Message{msg.New("effect.api-starts")},
		UndoEffects: []msg.Message{msg.New("effect.api-stops")},
		Verify:      checkIDs(apiServerCheck, serverCheck),
	}
}
