package host

import (
	"cmp"
	"slices"
	"strings"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/human"
	"k8s-wizard/internal/lists"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// journalKept is the least of journald's history that stays.
const journalKept = 64 << 20

func shrinkLogs(env diagnosis.Env, _ diagnosis.Finding) (plan.Plan, error) {
	p, cures, err := logsPlan(env)
	if err == nil && !cures {
		err = diagnosis.ErrDoesNotApply
	}
	p.Why, p.Verify = msg.New("why.shrink-logs"), diagnosis.VerifyBy(ids.DiskCheck)
	return p, err
}

// shrinkLogsPartly loses the logs and leaves the fault, so it has nothing to verify.
func shrinkLogsPartly(env diagnosis.Env, _ diagnosis.Finding) (plan.Plan, error) {
	p, cures, err := logsPlan(env)
	if err != nil || cures {
		err = diagnosis.ErrDoesNotApply // shrinkLogs reports an error
	}
	p.Why = msg.New("why.shrink-logs-partly")
	return p, err
}

// logsPlan also reports whether it ends every shortage.
func logsPlan(env diagnosis.Env) (p plan.Plan, cures bool, err error) {
	short, err := shortages(env)
	if err != nil {
		return p, false, err
	}
	p, cures = plan.Plan{Risk: plan.Destructive, FreesSpace: true, Lasting: msg.New("lasting.shrink-logs")}, true
	for _, s := range short {
		var logs facts.Logs
		if !s.inodes { // an emptied file keeps its inode
			if logs, err = facts.ShrinkableLogs.Ask(env, s.disk.Mount); err != nil {
				return p, false, err
			}
		}
		steps, freed := shrink(logs, s.deficit+headroom(env, s), max(s.disk.Size/1000, 1<<20))
		p.Steps, cures = append(p.Steps, steps...), cures && freed >= s.deficit
		if freed == 0 {
			p.Effects = append(p.Effects, msg.New("effect.disk-stays-full", "mount", s.disk.Mount))
			continue
		}
		p.Effects = append(p.Effects, msg.New("effect.frees", "mount", s.disk.Mount, "size", human.Bytes(freed)))
		if freed < s.deficit {
			p.Effects = append(p.Effects, msg.New("effect.frees-too-little", "size", human.Bytes(s.deficit-freed)))
		}
	}
	if len(p.Steps) == 0 {
		return p, false, diagnosis.ErrDoesNotApply
	}
	return p, cures, nil
}

// headroom is what to free beyond the shortage, so that the disk is not short again at once.
func headroom(env diagnosis.Env, s shortage) int64 {
	room := s.disk.Size / 100
	if s.disk.Free == 0 {
		room += s.disk.Size / 20 // root may have used up its reserve, which is refilled first
	}
	if signal, _, crossed := strings.Cut(s.threshold, "<"); crossed && !s.inodes {
		room += inspect.AmountOf(minimumReclaim(env, signal), s.disk.Size)
	}
	return room
}

// minimumReclaim is how far past a threshold the kubelet wants to get before it ends DiskPressure.
func minimumReclaim(env diagnosis.Env, signal string) string {
	option := facts.KubeletOption{
		Flag: "--eviction-minimum-reclaim", Key: []string{"evictionMinimumReclaim", signal},
		Default: distro.Of(env.Node).MinimumReclaim(),
	}
	setting, err := inspect.KubeletOption(env, option)
	if err != nil {
		return option.Default
	} else if !strings.Contains(setting.Value, "=") {
		return setting.Value
	}
	_, rest, _ := strings.Cut(setting.Value, signal+"=")
	amount, _, _ := strings.Cut(rest, ",")
	return amount
}

// shrink takes the largest logs until it has the wanted bytes, and none that is worth less than worthIt.
func shrink(logs facts.Logs, wanted, worthIt int64) (steps []plan.Step, freed int64) {
	const mostFiles = 30
	journal := facts.LogFile{Bytes: logs.OldJournals - journalKept}
	candidates := slices.DeleteFunc(slices.Clone(logs.Files), func(f facts.LogFile) bool {
		return !plan.MayTruncate(f.Path)
	})
	candidates = append(candidates, journal)
	slices.SortFunc(candidates, func(a, b facts.LogFile) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Path, b.Path))
	})
	var files []facts.LogFile
	for _, log := range lists.First(mostFiles, candidates) {
		if freed >= wanted || log.Bytes < worthIt {
			break
		}
		if log == journal {
			steps, log.Bytes = vacuum(logs.OldJournals, wanted-freed)
		} else {
			files = append(files, log)
		}
		freed += log.Bytes
	}
	// By name, so that the plan stays the same while they grow.
	slices.SortFunc(files, func(a, b facts.LogFile) int { return cmp.Compare(a.Path, b.Path) })
	for _, file := range files {
		steps = append(steps, plan.Step{Action: &plan.Truncate{Path: file.Path, Inode: file.Inode, Size: file.Bytes}})
	}
	return steps, freed
}

// vacuum keeps as much of the journal as it can.
// It goes by doublings, so that the plan stays the same while that grows.
func vacuum(archived, wanted int64) (steps []plan.Step, freed int64) {
	kept := int64(journalKept)
	for archived-2*kept >= wanted {
		kept *= 2
	}
	return []plan.Step{
		{
			Action: &plan.Run{
				Args:     []string{"journalctl", "--no-pager", "--quiet", "--output=short-iso", "--lines=2000"},
				Evidence: true,
			},
		},
		{Action: &plan.Run{Args: []string{"journalctl", "--vacuum-size=" + human.Int(kept>>20) + "M"}}},
	}, archived - kept
}
