package cli

import (
	"github.com/spf13/cobra"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/msg"
)

func (a *app) causesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "causes [ID]", Short: a.say(msg.New("command.causes")), Args: arguments(0, 1)}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		causes := flows.Catalog().Causes()
		if len(args) == 1 {
			cause, err := findCause(args[0])
			if err != nil {
				return err
			}
			causes = []*diagnosis.Cause{cause}
		}
		switch {
		case a.wantsJSON():
			return printJSON(a, a.view.CausesJSON(causes))
		case len(args) == 1:
			a.print(a.view.Cause(causes[0])...)
		default:
			a.print(a.view.Catalogue(causes)...)
		}
		return nil
	}
	return cmd
}

func findCause(id string) (*diagnosis.Cause, error) {
	if cause := flows.Catalog().Cause(diagnosis.CauseID(id)); cause != nil {
		return cause, nil
	}
	return nil, msg.Fail("error.no-such-cause", "id", id)
}
