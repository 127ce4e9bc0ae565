package tool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/sandbox/nix"
)

var provideTool = define[provideArgs]("provide_tool",
	"Put a package of nixpkgs on PATH for the rest of this session, when a program is missing.",
	`{"type":"object","properties":{"program":{"type":"string","description":"The package's name, `+
		`such as ripgrep for rg"}},"required":["program"]}`)

type provideArgs struct{ Program config.NixName }

func (p provideArgs) subject() string { return string(p.Program) }

func (p provideArgs) run(ctx context.Context, b *Executor) (Result, error) {
	if err := p.Program.Check(); err != nil {
		return Result{}, callErrorf("Nothing was provided: %v.", err)
	}
	// The rule was read at the start, and a promise may have been made since.
	if q := (approval.Question{Action: policy.NixBuild}); b.Gate.Cap(q).Capped {
		return Result{}, b.Gate.Refuse(q,
			b.Gate.Cap(q).Source()+" caps it")
	}
	paths, err := b.Provide(ctx, p.Program)
	var programs []string
	if err == nil {
		programs, err = b.Nix.Programs(ctx, paths)
	}
	if _, failed := errors.AsType[nix.Failure](err); failed {
		return Result{}, callErrorf("nixpkgs#%s was not provided: %v", p.Program, err)
	}
	if len(programs) == 0 {
		return Result{
			IsError: true,
			Text: fmt.Sprintf("nixpkgs#%s has no programs. Its files are in %s.",
				p.Program, strings.Join(paths, " and ")),
		}, err
	}
	return Result{
		Text: fmt.Sprintf("nixpkgs#%s is on PATH for the rest of this session, with: %s.",
			p.Program, text.Truncate(strings.Join(programs, " "), 1000)),
	}, err
}

// howToProvide points a failure to find a program at the tool that would fix it, after a space.
func (b *Executor) howToProvide(failure string) string {
	missing := strings.Contains(failure, "not found") || strings.Contains(strings.ToLower(failure), "no such file")
	if !missing || !slices.Contains(b.Tools.Names(), provideTool.Name) {
		return ""
	}
	return " provide_tool can add a missing program. It takes the package's name, which is often not the program's."
}
