// Package repair holds the steps and parts of plans that the remedies of several subjects are made of.
package repair

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// EditFile pins an edit to the file as it is now, and proves that it applies.
func EditFile(env diagnosis.Env, edit plan.Edit) (plan.Step, error) {
	var err error
	if edit.Before, err = facts.FileAt.Ask(env, edit.File); err != nil {
		return plan.Step{}, err
	}
	if _, err := edit.Diff(); err != nil {
		return plan.Step{}, msg.Fail("refuse.cannot-edit", "path", edit.File.String()).With(err.Error())
	}
	return plan.Step{Action: &edit}, nil
}

// ChangeFile makes all of a plan's changes to one host file, which need not exist yet.
func ChangeFile(env diagnosis.Env, path string, changes ...conf.Change) (plan.Step, error) {
	return EditFile(env, plan.Edit{File: facts.Location{Path: path}, Changes: changes})
}

// ChangeSetting edits a setting where its value really comes from. There is no step
// when the file is right already and the program has just not read it.
func ChangeSetting(env diagnosis.Env, setting facts.Setting, value string) ([]plan.Step, error) {
	if setting.Path == "" {
		return nil, diagnosis.ErrDoesNotApply
	}
	if cmp.Or(setting.Written, setting.Value) == value {
		return nil, nil
	}
	step, err := EditFile(env, plan.Edit{
		File: facts.Location{Path: setting.Path},
		Set:  &plan.SetKey{Format: setting.Format, Key: setting.Key, Line: setting.Line, Value: value},
	})
	return []plan.Step{step}, err
}

// Restart picks up changed unit files on the way.
func Restart(service facts.Service) []plan.Step {
	if service.Unit == "" {
		return []plan.Step{plan.Do(plan.Restart, service)}
	}
	return []plan.Step{plan.Do(plan.ReloadUnits, facts.Service{}), plan.Do(plan.Restart, service)}
}

// ChangeFiles makes one step of each file's changes.
func ChangeFiles(env diagnosis.Env, byFile map[string][]conf.Change) ([]plan.Step, error) {
	var steps []plan.Step
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		step, err := ChangeFile(env, file, byFile[file]...)
		if err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// WholeText is a file's text if no secret was masked in it, so that it can be written back.
func WholeText(env diagnosis.Env, path string) (string, error) {
	file, err := facts.FileAt.Ask(env, facts.Location{Path: path})
	if sum := sha256.Sum256([]byte(file.Text)); err == nil && hex.EncodeToString(sum[:]) != file.SHA256 {
		return "", diagnosis.ErrDoesNotApply
	}
	return file.Text, err
}

// Reversible is a command with its undo, and the sign by which to tell that it has run.
func Reversible(do, undo []string, done plan.Sign) plan.Step {
	return plan.Step{Action: &plan.Run{Args: do, Undo: undo, Done: &done}}
}

// MountStep mounts a disk as fstab or its unit declares it.
func MountStep(disk facts.UnmountedDisk) plan.Step {
	if disk.Unit != "" {
		return plan.Do(plan.Start, facts.Service{Unit: disk.Unit})
	}
	return Reversible([]string{"mount", disk.Point}, []string{"umount", disk.Point},
		plan.Sign{File: "/proc/self/mounts", Words: disk.Point})
}
