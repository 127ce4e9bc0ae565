package tool

import (
	"context"
	"errors"
	"strings"
	"time"

	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/sandbox/nix"
)

// attribute is a path of names in the project's flake.
type attribute []config.NixName

func (a attribute) join(quote string) string {
	names := make([]string, len(a))
	for i, name := range a {
		names[i] = string(name)
		if strings.Contains(names[i], ".") {
			names[i] = quote + names[i] + quote
		}
	}
	return strings.Join(names, ".")
}

func (a attribute) installable() (string, error) {
	if len(a) == 0 || len(a) > 16 {
		return "", callError(`attribute is a list of 1 to 16 names, such as ["default"].`)
	}
	for _, name := range a {
		if err := name.Check(); err != nil {
			return "", callErrorf("Not run: %v.", err)
		}
	}
	return ".#" + a.join("%22"), nil
}

func (b *Executor) nix(ctx context.Context, timeout time.Duration, args []string) (Result, error) {
	env, err := b.Nix.Prepare(ctx)
	if _, failed := errors.AsType[nix.Failure](err); failed {
		return Result{}, callErrorf("Not run: %v", err)
	} else if err != nil {
		return Result{}, err
	}
	result, err := b.launch(ctx, command{Argv: append([]string{"nix"}, args...), Timeout: timeout.Seconds()}, b.Root,
		env)
	result.Text = nix.CleanOutput(result.Text)
	return result, err
}

// LoadShell brings the dev shell up to date with the flake.
func (b *Executor) LoadShell(ctx context.Context) (err error) {
	if b.Nix != nil && b.Nix.Stale() {
		b.Gate.Yield(func() { err = b.Nix.Load(ctx) }) // its inputs may need a person's answer
	}
	if errors.Is(err, nix.ErrNoShell) {
		return nil
	}
	return err
}

// EnterShell lets a command run even if the flake is broken, since that may be how it is fixed.
func (b *Executor) EnterShell(ctx context.Context) error {
	err := b.LoadShell(ctx)
	if _, failed := errors.AsType[nix.Failure](err); !failed {
		return err
	}
	message := "the flake's dev shell was not loaded, so commands keep the environment that they had: " +
		text.Tail(err.Error(), 1500)
	b.Warn(message)
	b.shellNews = "\nNix: " + text.Flatten(message, 2000)
	return nil
}
