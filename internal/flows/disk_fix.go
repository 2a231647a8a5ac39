package flows

import (
	"cmp"
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// journalKept is how much of journald's history stays.
const journalKept = 64 << 20

func shrinkLogs(env Env, _ Finding) (plan.Plan, error) {
	short, err := shortages(env)
	if err != nil {
		return plan.Plan{}, err
	}
	p := plan.Plan{
		Why: msg.New("why.shrink-logs"), Risk: plan.Destructive, FreesSpace: true,
		Lasting: msg.New("lasting.shrink-logs"), Verify: checkIDs(diskCheck),
	}
	for _, s := range short {
		if s.inodes {
			continue // an emptied file keeps its inode
		}
		logs, err := facts.ShrinkableLogs.Ask(env, s.disk.Mount)
		if err != nil {
			return p, err
		}
		steps, freed := shrink(logs, max(s.disk.Size/1000, 1<<20))
		if len(steps) == 0 {
			continue
		}
		p.Steps = append(p.Steps, steps...)
		p.Effects = append(p.Effects, msg.New("effect.frees", "mount", s.disk.Mount, "size", size(freed)))
		if freed < s.lacks {
			p.Effects = append(p.Effects, msg.New("effect.frees-too-little", "size", size(s.lacks-freed)))
		}
	}
	if len(p.Steps) == 0 {
		return p, errDoesNotApply
	}
	return p, nil
}

// shrink gives up only what is worth at least that many bytes.
func shrink(logs facts.Logs, worthIt int64) (steps []plan.Step, freed int64) {
	const mostFiles = 30
	if excess := logs.OldJournals - journalKept; excess >= worthIt {
		freed, steps = excess, []plan.Step{
			{Run: &plan.Run{Args: []string{"journalctl", "--no-pager", "--quiet", "--output=short-iso", "--lines=2000"}, Evidence: true}},
			{Run: &plan.Run{Args: []string{"journalctl", "--vacuum-size=" + itoa(journalKept>>20) + "M"}}},
		}
	}
	files := slices.DeleteFunc(logs.Files, func(f facts.LogFile) bool { return f.Bytes < worthIt || !plan.MayTruncate(f.Path) })
	slices.SortFunc(files, func(a, b facts.LogFile) int { return cmp.Compare(b.Bytes, a.Bytes) })
	files = atMost(mostFiles, files)
	// By name, so that the plan stays the same while they grow.
	slices.SortFunc(files, func(a, b facts.LogFile) int { return cmp.Compare(a.Path, b.Path) })
	for _, file := range files {
		steps = append(steps, plan.Step{Truncate: &plan.Truncate{Path: file.Path, Inode: file.Inode, Size: file.Bytes}})
		freed += file.Bytes
	}
	return steps, freed
}
