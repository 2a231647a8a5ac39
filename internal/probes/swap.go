package probes

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

func init() {
	register(facts.SwapState, (*Run).swap)
	register(facts.SwapUnits, (*Run).swapUnits)
}

const swapTarget = "swap.target"

func kibibytes(field string) int64 {
	n, _ := strconv.ParseInt(field, 10, 64)
	return n << 10
}

func (run *Run) swap(context.Context, facts.None) (facts.Swap, error) {
	var swap facts.Swap
	areas, err := run.readOptional("/proc/swaps") // a kernel may be built without swap
	if err != nil {
		return swap, err
	}
	for line := range strings.Lines(string(areas)) {
		if f := strings.Fields(line); len(f) == 5 && f[0] != "Filename" {
			priority, _ := strconv.Atoi(f[4])
			swap.Active = append(swap.Active, facts.SwapArea{
				Path: conf.Fstab([]byte(line))[0].Device, Listed: f[0], IsFile: f[1] == "file",
				Size: kibibytes(f[2]), Used: kibibytes(f[3]), Priority: priority,
			})
		}
	}
	memory, _ := run.Host.ReadFile("/proc/meminfo") // without it, no swap in use is turned off
	for line := range strings.Lines(string(memory)) {
		// MemAvailable comes second, on the kernels that have it.
		if f := strings.Fields(line); len(f) > 1 && (f[0] == "MemFree:" || f[0] == "MemAvailable:") {
			swap.Available = kibibytes(f[1])
		}
	}
	fstab, err := run.mountTable("/etc/fstab")
	for _, entry := range fstab {
		if entry.Type == "swap" && !slices.Contains(entry.Options, "noauto") {
			swap.Declared = append(swap.Declared, facts.SwapEntry{
				Device: entry.Device, Line: entry.Line, Exists: run.Host.Exists(devicePath(entry.Device)),
			})
		}
	}
	mask, _ := run.Host.Readlink("/etc/systemd/system/" + swapTarget)
	k, _ := run.nextLaunch()
	swap.OffAtBoot, swap.OffAtStart = mask == "/dev/null" || k.turnsSwapOff, k.turnsSwapOff
	return swap, err
}

var swapoffBeforeStart = regexp.MustCompile(`(?m)^\s*ExecStartPre\s*=.*swapoff`)

func (run *Run) runsSwapoff(unitFile string) bool {
	content, _ := run.Host.ReadFile(unitFile) // unitCommand reports a failure
	return swapoffBeforeStart.Match(content)
}

// devicePath follows fstab's UUID= and LABEL= to udev's links.
func devicePath(device string) string {
	if tag, value, tagged := strings.Cut(device, "="); tagged && !path.IsAbs(device) {
		return "/dev/disk/by-" + strings.ToLower(tag) + "/" + strings.Trim(value, `"`)
	}
	return device
}

// swapUnits ends with swap.target, through which fstab, zram-generator and discovered partitions all go.
func (run *Run) swapUnits(ctx context.Context, _ facts.None) ([]string, error) {
	names := []string{
		"armbian-zram-config.service", "dphys-swapfile.service", "systemd-swap.service",
		"zram-config.service", "zram-swap.service", "zramswap.service",
	}
	for _, link := range run.Host.Glob("/etc/systemd/system/*.wants/*.swap") {
		if !slices.Contains(names, path.Base(link)) {
			names = append(names, path.Base(link))
		}
	}
	names = append(names, swapTarget)
	units, err := run.units(ctx, names...)
	return slices.DeleteFunc(names, func(name string) bool {
		unit := units[name]
		return !unit.Loaded || unit.Masked || !unit.Enabled && name != swapTarget
	}), err
}
