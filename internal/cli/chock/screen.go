package chock

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"chock/internal/agent/skills"
	"chock/internal/base/exit"
	"chock/internal/config"
	"chock/internal/provider"
	"chock/internal/session"
	"chock/internal/sessionlog"
	"chock/internal/ui/console"
	"chock/internal/ui/tui"
	"chock/internal/workspace"
)

// fullScreen reports whether bare `chock` has a terminal that can show one.
func (a *app) fullScreen() bool {
	return !a.Console.JSON && console.IsTerminal(os.Stdin) && console.Capable(os.Stdout)
}

// converse holds a conversation on the full screen.
func (a *app) converse(o session.Options, f runFlags) error {
	choice, err := session.KeepChoice(o, f.Choice)
	if err == nil {
		_, err = o.Operator.Provider(a.Dirs, choice.Provider)
	}
	if err != nil { // a new user is told so with no flash of a screen
		return exit.Misused(err)
	}
	untouched := *o.Project // the session changes its own
	surveyed := func() (*workspace.Project, config.Project) {
		project := untouched
		settings, _ := o.Operator.Project(project.Root) // opening the session reports a fault
		_ = session.Survey(a.Dirs, o.Operator, &project, settings)
		return &project, settings
	}
	outcome, err := tui.Run(a.Ctx, tui.Config{
		Options: o, Console: a.Console, Pick: f.pick,
		Choose: func(words string) (session.Model, error) { // the screen waits for one choice before the next
			model, err := a.choose(o.Operator, choice, words)
			if err == nil {
				choice.Provider = model.Setup().Provider
			}
			return model, err
		},
		ChooseFor: func(ref sessionlog.Ref) (session.Model, error) {
			resumed := o
			resumed.Resume = &ref
			model, err := session.ChooseModel(a.Ctx, resumed, f.Choice, a.Console.Warn)
			if err == nil {
				choice.Provider = model.Setup().Provider
			}
			return model, err
		},
		Models: func() ([]tui.Option, error) { return a.modelOptions(o.Operator) },
		Commands: func() skills.Library {
			project, settings := surveyed()
			return session.LoadSkills(skills.Commands, a.Dirs, settings, session.Locator(project))
		},
		Files: func() []string {
			project, _ := surveyed()
			return project.Names()
		},
	})
	return exitWith(outcome, err)
}

// choose reads "MODEL", "PROVIDER" or "PROVIDER MODEL". A model alone is one of the provider in use.
func (a *app) choose(operator config.Operator, choice provider.Choice, words string) (session.Model, error) {
	isProvider := func(name string) bool {
		return slices.ContainsFunc(operator.Usable(a.Dirs), func(p config.Provider) bool { return p.Name == name })
	}
	switch cut := strings.LastIndexByte(words, ' '); {
	case words == "":
	case isProvider(words):
		choice.Provider = words
		choice.Model = ""
	case cut >= 0:
		choice.Provider = strings.TrimSpace(words[:cut])
		choice.Model = words[cut+1:]
	default:
		choice.Model = words
	}
	return provider.Choose(a.Ctx, operator, a.Dirs, choice, a.Console.Warn)
}

func (a *app) modelOptions(operator config.Operator) (options []tui.Option, failed error) {
	for _, p := range operator.Usable(a.Dirs) {
		rows, err := a.modelsOf(p, operator)
		failed = errors.Join(failed, err)
		for _, row := range rows {
			cells := row.cells()
			options = append(options, tui.Option{Value: p.Name + " " + row.Model, Label: row.Model, Detail: fmt.Sprintf("%s · window %s · price %s", p.Name, cells[2], cells[3])})
		}
	}
	if len(options) == 0 && failed == nil {
		failed = errors.New("no provider lists its models; name one, as in /model PROVIDER MODEL")
	}
	return options, failed
}
