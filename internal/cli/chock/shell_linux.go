package chock

import (
	"errors"

	"chock/internal/base/exit"
	"chock/internal/sandbox"
	"chock/internal/ui/passthrough"
)

// startShell falls back on sh where the person's own shell is not in the sandbox.
const startShell = `if [ -x "$SHELL" ]; then exec "$SHELL"; fi; exec sh`

func (a workspaceCommands) shell(args []string) error {
	stored, err := a.resumable(args)
	if err != nil {
		return err
	}
	stored.InImage = true
	stored.Progress = a.Console.Info
	visit, err := stored.Enter(a.Ctx)
	if err != nil {
		return err
	}
	defer visit.Close()
	a.Console.Activity("loading the dev shell")
	if err := visit.EnterShell(a.Ctx, a.Console.Warn); err != nil {
		return err
	}
	if visit.ServicesPending() {
		a.Console.Activity("waiting for the services")
	}
	if err := visit.AwaitServices(a.Ctx, visit.Vars); err != nil {
		return err
	}
	for _, problem := range visit.ServiceProblems() {
		a.Console.Warn(problem.String())
	}
	a.Console.Activity("")
	relay := passthrough.New(a.Console)
	if relay.HasTerminal() {
		a.Console.Info("This shell is in the sandbox, on the agent's copy. Leave it with exit.")
	}
	var status sandbox.Status
	shell := sandbox.Command{Argv: []string{"sh", "-c", startShell}}
	err = connect(relay, shell, func(cmd sandbox.Command) (err error) {
		status, err = visit.Run(a.Ctx, cmd)
		return err
	})
	switch {
	case err != nil:
		return err
	case status.NotStarted != "":
		return errors.New(status.NotStarted)
	case status.Signal != 0:
		return exit.Signal(status.Signal)
	}
	return exit.Code(status.Code)
}
