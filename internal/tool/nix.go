package tool

import (
	"context"
	"errors"
	"strings"
	"time"

	"chock/internal/config"
	"chock/internal/nix"
	"chock/internal/policy"
	"chock/internal/text"
)

var nixEval = define[evalArgs]("nix_eval", "Evaluate a Nix expression. It is pure, so it reads no file, and it builds nothing.",
	`{"type":"object","properties":{
		"expression":{"type":"string"},
		"attribute":{"type":"array","items":{"type":"string"},"description":"An output of the project's flake, which the expression sees as: it"},
		"timeout_s":{"type":"number","description":"Default: 60"}
	},"required":["expression"]}`)

var nixBuild = define[buildArgs]("nix_build", "Build an output of the project's flake, and return its paths. Nix sees only the files that git tracks.",
	`{"type":"object","properties":{
		"attribute":{"type":"array","items":{"type":"string"},"description":"Such as [\"default\"] or [\"checks\",\"x86_64-linux\",\"test\"]"}
	},"required":["attribute"]}`)

// attribute is a path of names in the project's flake.
type attribute []config.NixName

func (a attribute) join(quote string) string {
	names := make([]string, len(a))
	for i, name := range a {
		if names[i] = string(name); strings.Contains(names[i], ".") {
			names[i] = quote + names[i] + quote
		}
	}
	return strings.Join(names, ".")
}

func (a attribute) installable() (string, error) {
	if len(a) == 0 || len(a) > 16 {
		return "", mistake(`attribute is a list of 1 to 16 names, such as ["default"].`)
	}
	for _, name := range a {
		if err := name.Check(); err != nil {
			return "", mistakef("Not run: %v.", err)
		}
	}
	return ".#" + a.join("%22"), nil
}

type evalArgs struct {
	Expression string
	Attribute  attribute
	Timeout    float64 `json:"timeout_s"`
}

func (a evalArgs) subject() string {
	return strings.TrimSpace(a.Attribute.join("") + " " + a.Expression)
}

func (a evalArgs) run(ctx context.Context, b *Box) (Result, error) {
	timeout, err := seconds(a.Timeout, time.Minute, defaultTimeout)
	if err != nil {
		return Result{}, err
	}
	if text.Blank(a.Expression) || len(a.Expression) > 64<<10 || strings.Contains(a.Expression, "\x00") {
		return Result{}, mistake("An expression is text of up to 64 KiB.")
	}
	what := []string{"--expr", a.Expression}
	if len(a.Attribute) > 0 {
		installable, err := a.Attribute.installable()
		if err != nil {
			return Result{}, err
		}
		what = []string{"--no-write-lock-file", installable, "--apply", "it: " + a.Expression}
	}
	return b.nix(ctx, timeout, append([]string{"eval", "--option", "pure-eval", "true", "--option", "allow-import-from-derivation", "false"}, what...))
}

type buildArgs struct{ Attribute attribute }

func (a buildArgs) subject() string { return a.Attribute.join("") }
func (buildArgs) details() []string { return nil }

func (a buildArgs) actions(context.Context, *Box) ([]string, error) {
	_, err := a.Attribute.installable()
	return []string{policy.NixBuild + "." + a.subject()}, err
}

func (a buildArgs) run(ctx context.Context, b *Box) (Result, error) {
	installable, _ := a.Attribute.installable() // actions has checked it
	result, err := b.nix(ctx, b.Nix.Timeout, []string{"build", "--no-link", "--json", "--print-build-logs", "--no-write-lock-file", installable})
	result.Text = strings.Replace(result.Text, raiseTimeout, "The deadline is .nix.build_timeout_s in chock.zon.", 1)
	return result, err
}

func (b *Box) nix(ctx context.Context, timeout time.Duration, args []string) (Result, error) {
	env, err := b.Nix.Prepare(ctx)
	if _, failed := errors.AsType[nix.Failure](err); failed {
		return Result{}, mistakef("Not run: %v", err)
	} else if err != nil {
		return Result{}, err
	}
	result, err := b.launch(ctx, command{Argv: append([]string{"nix"}, args...), Timeout: timeout.Seconds()}, b.Root, env)
	result.Text = nix.Tidy(result.Text)
	return result, err
}

// LoadShell brings the dev shell up to date with the flake.
func (b *Box) LoadShell(ctx context.Context) (err error) {
	if b.Nix != nil && b.Nix.Stale() {
		b.Gate.Yield(func() { err = b.Nix.Load(ctx) }) // its inputs may need a person's answer
	}
	if errors.Is(err, nix.ErrNoShell) {
		return nil
	}
	return err
}

// EnterShell lets a command run even if the flake is broken, since that may be how it is mended.
func (b *Box) EnterShell(ctx context.Context) error {
	err := b.LoadShell(ctx)
	if _, failed := errors.AsType[nix.Failure](err); !failed {
		return err
	}
	words := "the flake's dev shell was not loaded, so commands keep the environment that they had: " + text.Tail(err.Error(), 1500)
	b.Warn(words)
	b.shellNews = "\nNix: " + text.Flat(words, 2000)
	return nil
}
