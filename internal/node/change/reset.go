package change

import (
	"context"
	"errors"
	"os"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/plan"
)

// Reset reads the unit only now, because its arguments and environment may hold the token.
func (m Machine) Reset(ctx context.Context, reset plan.Reset) error {
	args, environment, err := m.resetCommand(ctx, reset)
	if err != nil {
		return err
	}
	// The flag is written before the reset begins, so it says nothing of how an earlier one ended.
	if reset.Flag != "" && m.Exists(reset.Flag) {
		if err := os.Remove(m.Path(reset.Flag)); err != nil {
			return err
		}
	}
	j, err := m.start(ctx, args, "/", environment)
	if err != nil {
		return err
	}
	return j.finish(false, "cluster membership has been reset")
}

// CanReset tries all that a reset needs before it runs.
func (m Machine) CanReset(ctx context.Context, reset plan.Reset) error {
	args, _, err := m.resetCommand(ctx, reset)
	if err != nil {
		return err
	}
	if _, found := m.FindCommand(args[0]); !found {
		return &facts.Problem{Reason: facts.Missing, Subject: args[0]}
	}
	return nil
}

func (m Machine) resetCommand(ctx context.Context, reset plan.Reset) (args, environment []string, err error) {
	unit, err := m.Unit(ctx, reset.Unit)
	if err != nil {
		return nil, nil, err
	}
	files, problem := m.UnitFiles(unit)
	if problem != nil {
		return nil, nil, problem
	}
	words, commandErr := conf.ServiceCommand(files, m.ReadFile)
	variables, variablesErr := conf.ServiceEnvironment(files, m.ReadFile)
	if err := errors.Join(commandErr, variablesErr); err != nil {
		return nil, nil, err
	}
	for i := 0; i < len(words); i++ {
		// A reset is refused while a server is set, and its flag may not be given under both its names.
		if name, _, joined := strings.Cut(words[i].Text, "="); name != "--server" && name != "-s" {
			args = append(args, words[i].Text)
		} else if !joined {
			i++
		}
	}
	environment = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root"}
	// With its log option, k3s would start itself again and send all that it prints to that file.
	environment = append(environment, "_K3S_LOG_REEXEC_=true")
	for name, value := range variables {
		environment = append(environment, name+"="+value)
	}
	return append(args, reset.Args...), environment, nil
}
