package change

import (
	"context"
	"errors"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/plan"
)

// Reset reads the unit only now, because its arguments and environment may hold the token.
func (m Machine) Reset(ctx context.Context, reset plan.Reset) error {
	unit, err := m.Unit(ctx, reset.Unit)
	if err != nil {
		return err
	}
	files, problem := m.UnitFiles(unit)
	if problem != nil {
		return problem
	}
	words, commandErr := conf.ServiceCommand(files, m.ReadFile)
	variables, variablesErr := conf.ServiceEnvironment(files, m.ReadFile)
	if err := errors.Join(commandErr, variablesErr); err != nil {
		return err
	}
	var args []string
	for i := 0; i < len(words); i++ {
		// A reset is refused while a server is set, and its flag may not be given under both its names.
		if name, _, joined := strings.Cut(words[i].Text, "="); name != "--server" && name != "-s" {
			args = append(args, words[i].Text)
		} else if !joined {
			i++
		}
	}
	environment := []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root"}
	for name, value := range variables {
		environment = append(environment, name+"="+value)
	}
	j, err := m.start(ctx, append(args, reset.Args...), "/", environment)
	if err != nil {
		return err
	}
	return j.finish(false, "cluster membership has been reset", "cluster-reset was successfully performed")
}
