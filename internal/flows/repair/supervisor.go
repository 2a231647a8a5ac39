package repair

import (
	"path"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// ThenRestartSupervisor is an edit that RKE2 or k3s reads only as it starts.
func ThenRestartSupervisor(env diagnosis.Env, edit plan.Step) plan.Plan {
	supervisor := env.Node.Layout.Kubelet
	restarts := msg.New("effect.supervisor-restarts", "unit", supervisor.Unit)
	return plan.Plan{
		Steps:   append([]plan.Step{edit}, Restart(supervisor)...),
		Effects: []msg.Message{restarts}, UndoEffects: []msg.Message{restarts},
	}
}

// JoinSettingPlan changes what RKE2 or k3s joins with, and has it try again.
func JoinSettingPlan(env diagnosis.Env, setting facts.Setting, value, secret string) (plan.Plan, error) {
	if setting.Path == "" || setting.Format == "" {
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	}
	put := conf.Change{Op: conf.Put, Format: setting.Format, Key: setting.Key, Value: value}
	if setting.Format == conf.Flags {
		put.Line = setting.Line
	}
	edit, err := EditFile(env, plan.Edit{
		File: facts.Location{Path: setting.Path}, Changes: []conf.Change{put}, Secret: secret,
	})
	p := ThenRestartSupervisor(env, edit)
	p.Risk = plan.Safe
	if path.Base(setting.Path) == "50-rancher.yaml" {
		p.Lasting = msg.New("lasting.rancher-rewrites", "path", setting.Path)
	}
	return p, err
}
