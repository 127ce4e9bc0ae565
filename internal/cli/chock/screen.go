package chock

import (
	"errors"
	"fmt"
	"os"

	"chock/internal/base/exit"
	"chock/internal/config"
	"chock/internal/protocol"
	"chock/internal/provider"
	"chock/internal/session"
	"chock/internal/session/host"
	"chock/internal/ui/console"
	"chock/internal/ui/tui"
)

// fullScreen reports whether bare `chock` has a terminal that can show one.
func (a runCommands) fullScreen() bool {
	return !a.Console.JSON && console.IsTerminal(os.Stdin) && console.Capable(os.Stdout)
}

// converse holds a conversation on the full screen.
func (a runCommands) converse(o session.Options, f runFlags) error {
	choice, err := session.KeepChoice(o, f.Choice)
	if err == nil {
		_, err = o.Operator.Provider(a.Dirs, choice.Provider)
	}
	if err != nil { // a new user is told so with no flash of a screen
		return exit.Misused(err)
	}
	c := tui.Config{Project: a.hostProject(o, f.Choice), Console: a.Console, Pick: f.pick}
	if o.Resume != nil {
		c.Resume = o.Resume.ID
	}
	return tui.Run(a.Ctx, c)
}

func (a runCommands) hostProject(o session.Options, choice provider.Choice) *host.Project {
	o.Resume = nil // the client says which session it wants
	return host.NewProject(host.ProjectConfig{
		Options:    o,
		Choice:     choice,
		ListModels: func() ([]protocol.Option, error) { return a.modelOptions(o.Operator) },
		Warn:       a.Console.Warn,
	})
}

func (a runCommands) modelOptions(operator config.Operator) (options []protocol.Option, failed error) {
	for _, p := range operator.Usable(a.Dirs) {
		rows, err := a.modelsOf(p, operator)
		failed = errors.Join(failed, err)
		for _, row := range rows {
			cells := row.cells()
			options = append(options, protocol.Option{
				Value:  p.Name + " " + row.Model,
				Label:  row.Model,
				Detail: fmt.Sprintf("%s · window %s · price %s", p.Name, cells[2], cells[3]),
			})
		}
	}
	if len(options) == 0 && failed == nil {
		failed = errors.New("no provider lists its models; name one, as in /model PROVIDER MODEL")
	}
	return options, failed
}
