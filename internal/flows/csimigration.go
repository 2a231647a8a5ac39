package flows

import (
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const (
	csiMigrationGate = "CSIMigration"
	// The gate is locked on from the first of these releases, and unknown from the second.
	csiMigrationLocked, csiMigrationGone = 25, 27
)

const CSIMigrationDisabled CauseID = "csimigration-disabled"

var _ = kubeletSubject.AddCause(Cause{
	ID:         CSIMigrationDisabled,
	Symptom:    Kubelet,
	Layer:      NodeLayer,
	Check:      kubeletConfigCheck,
	Remedies:   []Remedy{{ID: "restore-csimigration", Plan: restoreCSIMigration}},
	Signatures: csiMigrationDisabledLines,
	Guide: func(env Env, _ Finding) []Instruction {
		name := env.Node.Kubelet.NodeName
		return append([]Instruction{advise(msg.New("guide.time-own-name", "name", name), "getent", "hosts", name)},
			throughRancher(env, msg.New("guide.remove-settings", "names", csiMigrationGate+"=false"))...)
	},
})

var csiMigrationDisabledLines = lines{
	warns("csimigration-gate-off", "CSIMigration=false", "CSIMigration:false").with("--feature-gates", "feature gates:"),
}

func refusesCSIMigration(env Env, gate facts.NamedSetting) bool {
	minor := kubeletMinor(env)
	return gate.Name == csiMigrationGate && (minor >= csiMigrationGone || minor >= csiMigrationLocked && !isTrue(gate.Setting))
}

func csiMigrationMentions(env Env) []refusal {
	start, _ := kubeletInputs(env) // checkFilesExist reports a failure
	var mentions []refusal
	for _, gate := range start.Gates {
		if gate.Name == csiMigrationGate {
			mentions = append(mentions, refusal{gate, true})
		}
	}
	return mentions
}

func checkCSIMigration(env Env) (Result, error) {
	mentions := csiMigrationMentions(env)
	if len(mentions) == 0 || kubeletMinor(env) >= csiMigrationLocked || isTrue(mentions[len(mentions)-1].Setting) {
		return nothingWrong(nil)
	}
	evidence := []Evidence{{Text: msg.New("evidence.option", "name", csiMigrationGate, "value", "false"), Source: mentions[len(mentions)-1].Place()}}
	switch volumes, err := facts.InTreeVolumes.Ask(env, facts.None{}); {
	case err != nil:
	case len(volumes) == 0:
		evidence = append(evidence, Evidence{Text: msg.New("evidence.no-migrated-volumes")})
	default:
		evidence = append(evidence, Evidence{Text: msg.New("evidence.migrated-volumes", "count", itoa(len(volumes))), Quote: strings.Join(atMost(5, volumes), " ")})
	}
	return warned(raw(csiMigrationGate+"=false"), found(CSIMigrationDisabled, Confirmed, evidence...)), nil
}

func restoreCSIMigration(env Env, f Finding) (plan.Plan, error) {
	steps, err := removeSettings(env, csiMigrationMentions(env))
	if err != nil {
		return plan.Plan{}, err
	}
	if env.Result(nameLookupCheck).Found(NodeNameLookupSlow) {
		return plan.Plan{}, msg.Fail("refuse.lookup-still-slow", "name", env.Node.Kubelet.NodeName)
	}
	volumes, err := facts.InTreeVolumes.Ask(env, facts.None{})
	if err != nil {
		return plan.Plan{}, err
	}
	if len(volumes) > 0 {
		return plan.Plan{}, msg.Fail("refuse.migrated-volumes", "name", env.Node.Kubelet.NodeName)
	}
	return thenRestartKubelet(env, f, plan.Plan{
		Why: msg.New("why.restore-csimigration"), Steps: steps, Lasting: overwrittenBy(env, steps), Verify: checkIDs(kubeletConfigCheck),
	})
}
