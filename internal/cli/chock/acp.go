package chock

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"chock/internal/cli"
	"chock/internal/config"
	"chock/internal/provider"
	"chock/internal/session"
	"chock/internal/ui/acp"
	"chock/internal/workspace"
)

func (a *app) acpCommand() *cobra.Command {
	var f runFlags
	var login bool
	cmd := &cobra.Command{
		Use: "acp", Short: "Be an editor's agent, over the Agent Client Protocol on stdio", Args: cobra.NoArgs,
		RunE: a.Does(func([]string) error {
			if login {
				return a.login(f.Provider)
			}
			return acp.Serve(a.Ctx, os.Stdin, os.Stdout, acp.Config{
				Version: cli.Version(),
				Prepare: func(dir string) (session.Options, error) { return a.editorOptions(f, dir) },
				Choose: func(ctx context.Context, o session.Options) (session.Model, error) {
					return a.editorModel(ctx, o, f.Choice)
				},
				FindKey: func() error { return a.findKey(f.Provider) },
			})
		}),
	}
	cmd.Flags().BoolVar(&login, acp.LoginFlag, false, "ask for a key, as chock login does, and exit")
	a.sessionFlags(cmd, &f)
	return cmd
}

func (a *app) editorOptions(f runFlags, dir string) (o session.Options, err error) {
	o = f.Options
	o.Dirs = a.Dirs
	if o.Operator, err = config.LoadOperator(a.Dirs, a.bundles...); err != nil {
		return o, err
	}
	o.Project, o.Subdir, err = workspace.At(dir)
	return o, err
}

func (a *app) editorModel(ctx context.Context, o session.Options, choice provider.Choice) (session.Model, error) {
	choice, err := session.KeepChoice(o, choice)
	if err != nil {
		return nil, err
	}
	if err := a.findKey(choice.Provider); err != nil {
		return nil, err
	}
	return session.ChooseModel(ctx, o, choice, a.Console.Warn)
}

// findKey returns an acp.NoKey if the named provider, or else the usual one, lacks a key that a login would give it.
func (a *app) findKey(name string) error {
	operator, err := config.LoadOperator(a.Dirs, a.bundles...)
	if err != nil {
		return err
	}
	p, err := operator.Provider(a.Dirs, name)
	if err != nil {
		if errors.Is(err, config.ErrNoProvider) {
			return acp.NoKey{Err: err}
		}
		return err
	}
	_, err = p.Credential(a.Dirs)
	if errors.Is(err, config.ErrNoCredential) {
		return acp.NoKey{Err: err}
	}
	return err
}
