package node

import (
	"context"
	"strconv"
	"strings"
	"time"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

// Unit is a systemd unit's state.
type Unit struct {
	Loaded bool
	// Active and Sub are systemd's two state words, such as activating and auto-restart.
	Active, Sub string
	Enabled     bool
	Masked      bool
	PID         int
	Restarts    int
	// SinceBoot is when its main process last started.
	SinceBoot time.Duration
	// Files are the unit file and its drop-ins, in load order.
	Files []string
}

// Units reads several units in one call. Without systemd, none is loaded.
func (h *Host) Units(ctx context.Context, names ...string) (map[string]Unit, error) {
	units := make(map[string]Unit, len(names))
	if !h.Exists("/run/systemd/system") {
		return units, nil
	}
	const properties = "--property=LoadState,ActiveState,SubState,UnitFileState,MainPID,NRestarts," +
		"ExecMainStartTimestampMonotonic,FragmentPath,DropInPaths"
	output, err := h.Run(ctx, "systemctl", append([]string{"show", properties, "--"}, names...)...)
	if err != nil {
		return nil, err
	}
	for i, block := range strings.Split(strings.TrimSpace(string(output)), "\n\n") {
		if i < len(names) {
			units[names[i]] = parseUnit(block)
		}
	}
	return units, nil
}

// Unit reads one unit.
func (h *Host) Unit(ctx context.Context, name string) (Unit, error) {
	units, err := h.Units(ctx, name)
	return units[name], err
}

// UnitFiles reads a unit's file and its drop-ins. The problem is that of the first that cannot be read.
func (h *Host) UnitFiles(unit Unit) (files []conf.File, problem *facts.Problem) {
	for _, path := range unit.Files {
		content, err := h.ReadFile(path)
		if err != nil && problem == nil {
			problem = facts.ProblemOf(path, err)
		}
		files = append(files, conf.File{Path: path, Content: content})
	}
	return files, problem
}

func parseUnit(block string) Unit {
	values := make(map[string]string)
	for line := range strings.Lines(block) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[key] = value
	}
	// Older systemd lacks some properties; they read as zero.
	number := func(key string) int {
		n, _ := strconv.Atoi(values[key])
		return n
	}
	return Unit{
		Loaded:    values["LoadState"] != "" && values["LoadState"] != "not-found",
		Active:    values["ActiveState"],
		Sub:       values["SubState"],
		Enabled:   strings.HasPrefix(values["UnitFileState"], "enabled") || values["UnitFileState"] == "static",
		Masked:    values["LoadState"] == "masked",
		PID:       number("MainPID"),
		Restarts:  number("NRestarts"),
		SinceBoot: time.Duration(number("ExecMainStartTimestampMonotonic")) * time.Microsecond,
		Files:     strings.Fields(values["FragmentPath"] + " " + values["DropInPaths"]),
	}
}

// Journal returns the last lines a unit logged since boot.
func (h *Host) Journal(ctx context.Context, unit string, lines int) ([]byte, error) {
	return h.Run(ctx, "journalctl", "--no-pager", "--quiet", "--boot", "--output=short-iso",
		"--lines="+strconv.Itoa(lines), "--unit="+unit)
}
