package chock

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"chock/internal/base/text"
	"chock/internal/cli/demo"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/session"
)

func (a runCommands) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use: "demo", Short: "Watch a whole session, with no key or network", Args: cobra.NoArgs,
		RunE: a.RunE(func([]string) error { return a.demo() }),
	}
}

func (a runCommands) demo() error {
	project, err := demo.NewProject()
	if err != nil {
		return fmt.Errorf("the demo's project cannot be made: %w", err)
	}
	a.Console.Info("This is a demo: a built-in script plays the model. " +
		"The sandbox, tools, commit, apply and log are real.")
	a.Console.Info("It works on a small project with a bug, in " + project.Root)
	o := session.Options{Project: project, Subdir: ".", Task: demo.Task, Model: demo.TaskModel()}
	if a.Console.Terminal(os.Stdin) == nil {
		a.Console.Info("Nobody is at a terminal to approve the commit, so a rule does.")
		o.Rules = []policy.Rule{{Action: policy.WorkspaceApply, Decision: policy.Allow}}
	}
	a.Console.Info("task: " + demo.Task)
	err = a.do(o)
	ref, findErr := a.Store().Newest(config.ProjectKey(project.Root))
	if findErr != nil {
		_ = os.RemoveAll(project.Root) // no session began, so there is nothing to look at
	}
	if err != nil || findErr != nil {
		return cmp.Or(err, findErr)
	}
	if err := a.Verify([]string{ref.Path}, nil); err != nil {
		return err
	}
	a.Console.Info("See the commit: git -C " + text.ShellWord(project.Root) + " show")
	a.Console.Info(`Then, in a project of your own: chock login && chock run "TASK"`)
	return nil
}
