package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/etcdstate"
	"k8s-wizard/internal/msg"
)

func (a *app) snapshotsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "snapshots [PATH]", Short: a.say(msg.New("command.snapshots")), Args: arguments(0, 1)}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		place := absolute(optional(args))
		if _, err := a.Host.Stat(place); place != "" && a.from == "" && err != nil {
			return facts.CannotRead(place, err)
		}
		s, err := a.session(true)
		if err != nil {
			return err
		}
		list, err := s.Snapshots(a.ctx, place)
		switch {
		case err != nil:
			return facts.Explain(err)
		case slices.ContainsFunc(list, etcdstate.Snapshot.Usable):
		case slices.ContainsFunc(list, etcdstate.Snapshot.Unread), place == "" && !a.Host.Privileged:
			a.exit = exitNoVerdict
		default:
			a.exit = exitFault
		}
		if a.wantsJSON() {
			return printJSON(a, a.view.SnapshotsJSON(list))
		}
		a.print(a.view.Snapshots(list)...)
		return nil
	}
	return cmd
}
