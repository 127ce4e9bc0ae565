package chockcli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"chock/internal/config"
	"chock/internal/demo"
	"chock/internal/policy"
	"chock/internal/session"
	"chock/internal/text"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use: "demo", Short: "Watch a whole session, with no key or network", Args: cobra.NoArgs,
		RunE: a.does(func([]string) error { return a.demo() }),
	}
}

func (a *app) demo() error {
	project, err := demo.NewProject()
	if err != nil {
		return fmt.Errorf("the demo's project cannot be made: %w", err)
	}
	a.console.Say("This is a demo: a built-in script plays the model. The sandbox, tools, commit, apply and log are real.")
	a.console.Say("It works on a small project with a bug, in " + project.Root)
	o := session.Options{Project: project, Subdir: ".", Task: demo.Task, Model: demo.TaskModel()}
	if a.console.Terminal(os.Stdin) == nil {
		a.console.Say("Nobody is at a terminal to approve the commit, so a rule does.")
		o.Rules = []policy.Rule{{Action: policy.WorkspaceApply, Decision: policy.Allow}}
	}
	a.console.Say("task: " + demo.Task)
	err = a.do(o)
	ref, findErr := a.store().Newest(config.ProjectKey(project.Root))
	if findErr != nil {
		_ = os.RemoveAll(project.Root) // no session began, so there is nothing to look at
	}
	if err != nil || findErr != nil {
		return cmp.Or(err, findErr)
	}
	if err := a.verify([]string{ref.Path}); err != nil {
		return err
	}
	a.console.Say("See the commit: git -C " + text.ShellWord(project.Root) + " show")
	a.console.Say(`Then, in a project of your own: chock login && chock run "TASK"`)
	return nil
}
