package chock

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/cli"
	"chock/internal/cli/logs"
	"chock/internal/session/history"
	"chock/internal/sessionlog"
	"chock/internal/sessionlog/export"
)

// sessionCommands are the commands under `chock sessions` that change or copy a session.
type sessionCommands struct{ *app }

func (a *app) forSessions() sessionCommands { return sessionCommands{a} }

// fileCommands are those that copy or delete logs.
func (a sessionCommands) fileCommands() []*cobra.Command {
	var to string
	var all bool
	export := cli.AllFlag(&cobra.Command{
		Use:   "export [ID] --to DIR",
		Short: "Copy the logs, seals and recorded files of one session or of the whole project",
		Args:  cobra.MaximumNArgs(1),
		RunE:  a.RunE(func(args []string) error { return a.export(args, all, to) }),
	}, &all)
	export.Flags().Var(cli.Named(&to, "DIR"), "to", "the folder to copy into")
	_ = export.MarkFlagRequired("to") // it exists
	return append(a.removeCommands(), export, a.shipCommand())
}

func (a sessionCommands) export(args []string, all bool, to string) error {
	refs, err := a.InScope(all)
	if len(args) > 0 {
		refs = make([]sessionlog.Ref, 1)
		refs[0], err = a.Find(args)
	}
	if err != nil || len(refs) == 0 {
		return cmp.Or(err, exit.Misusef("%s", logs.None("sessions", all)))
	}
	copied := 0
	for _, ref := range refs {
		exportErr := export.Export(to, ref.Path, history.Attachments(ref)...)
		err = errors.Join(err, exportErr)
		if exportErr == nil {
			copied++
		}
	}
	a.Console.Info(fmt.Sprintf("exported %s to %s", text.Count(copied, "session"), text.Line(to)))
	return err
}
