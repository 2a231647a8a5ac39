package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/view"
)

func (a *app) historyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "history", Short: a.say(msg.New("command.history")), Args: arguments(0, 0)}
	cmd.RunE = func(*cobra.Command, []string) error {
		logs, logsErr := a.store().List()
		records, recordsErr := a.engine().History()
		if !a.Host.Privileged && a.stateDir == "" {
			a.warn(a.view.Line(view.Caution, msg.New("history.not-root", "command", a.view.Sudo)))
		}
		// What can be read is listed even if some of it cannot.
		if a.wantsJSON() {
			return cmp.Or(printJSON(a, a.view.HistoryJSON(logs, records)), recordsErr, logsErr)
		}
		a.print(a.view.History(logs, records)...)
		return cmp.Or(recordsErr, logsErr)
	}
	return cmd
}
