package runtime

import (
	"slices"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/flows/repair"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

func importCommand(env diagnosis.Env, archive string) []string {
	runtime := env.Node.Layout.Runtime
	ctr := []string{"ctr"}
	switch supervisor := supervisorOfRuntime(env); {
	case runtime.Name == facts.Docker:
		return []string{"docker", "--host", "unix://" + runtime.Socket, "load", "--input", archive}
	case runtime.Name != facts.Containerd:
		return []string{"podman", "load", "--input", archive}
	case supervisor != nil:
		ctr = supervisor.Ctr
	}
	return append(ctr, "--address", runtime.Socket, "--namespace", "k8s.io", "images", "import", archive)
}

func importImage(env diagnosis.Env, _ diagnosis.Finding) (plan.Plan, error) {
	pulls, err := failedPulls(env)
	if err != nil {
		return plan.Plan{}, err
	}
	if _, err := inspect.Runtime(env); err != nil || env.Node.Layout.Runtime.Name == facts.OtherCRI {
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	}
	var archives []string
	var steps []plan.Step
	for _, pull := range pulls {
		holding, err := facts.ImageArchives.Ask(env, pull.Wanted.Value)
		if err != nil {
			return plan.Plan{}, err
		} else if holding == nil {
			return plan.Plan{}, diagnosis.ErrDoesNotApply
		}
		if !slices.Contains(archives, holding[0]) {
			archives = append(archives, holding[0])
			steps = append(steps, plan.Step{Action: &plan.Run{Args: importCommand(env, holding[0])}})
		}
	}
	return plan.Plan{
		Why:  msg.New("why.import-image", "path", strings.Join(archives, ", "), "image", pulls[0].Wanted.Value),
		Risk: plan.Disruptive, Steps: steps,
		Effects: []msg.Message{msg.New("effect.images-imported")},
		Lasting: msg.New("lasting.images"),
		Verify:  diagnosis.VerifyBy(ids.ImagesCheck),
	}, nil
}

func useLocalPause(env diagnosis.Env, _ diagnosis.Finding) (plan.Plan, error) {
	pulls, err := failedPulls(env)
	if err != nil {
		return plan.Plan{}, err
	}
	runtime := env.Node.Layout.Runtime
	if len(pulls) != 1 || !pulls[0].sandbox || pulls[0].Pauses == nil || runtime.Name != facts.Containerd {
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	}
	setting, pause := pulls[0].Wanted, pulls[0].Pauses[len(pulls[0].Pauses)-1]
	if supervisor := supervisorOfRuntime(env); supervisor != nil {
		if setting, err = facts.SupervisorKey.Ask(env, "pause-image"); err != nil {
			return plan.Plan{}, err
		}
		if setting.Value == "" {
			setting.Path = supervisor.File("config.yaml")
		}
	}
	if setting.Path == "" {
		return plan.Plan{}, diagnosis.ErrDoesNotApply
	}
	var steps []plan.Step
	if slices.Contains(pulls[0].Pauses, setting.Written) {
		pause = setting.Written // the file is right already
	} else {
		var edit plan.Step
		edit, err = repair.ChangeFile(env, setting.Path,
			conf.Change{Op: conf.Put, Format: setting.Format, Key: setting.Key, Value: pause})
		steps = append(steps, edit)
	}
	effects := []msg.Message{msg.New("effect.service-restarts", "name", runtime.Service.Unit)}
	return plan.Plan{
		Why: msg.New("why.use-local-pause", "image", pause), Risk: plan.Disruptive, UndoRisk: plan.Disruptive,
		Steps: append(steps, plan.Do(plan.Restart, runtime.Service)), Effects: effects, UndoEffects: effects,
		Lasting: msg.New("lasting.images"),
		Verify:  diagnosis.VerifyBy(ids.RuntimeCheck, ids.ImagesCheck, ids.PodsCheck),
	}, err
}
