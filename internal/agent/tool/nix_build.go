package tool

import (
	"context"
	"strings"

	"chock/internal/policy"
)

var nixBuild = define[buildArgs]("nix_build", "Build a flake output. Nix sees only tracked files.",
	`{"type":"object","properties":{
		"attribute":{"type":"array","items":{"type":"string"},"description":"Such as [\"default\"]"}
	},"required":["attribute"]}`)

type buildArgs struct{ Attribute attribute }

func (a buildArgs) subject() string { return a.Attribute.join("") }
func (buildArgs) details() []string { return nil }

func (a buildArgs) actions(context.Context, *Executor) ([]string, error) {
	_, err := a.Attribute.installable()
	return []string{policy.NixBuild + "." + a.subject()}, err
}

func (a buildArgs) run(ctx context.Context, b *Executor) (Result, error) {
	installable, _ := a.Attribute.installable() // actions has checked it
	result, err := b.nix(ctx, b.Nix.Timeout,
		[]string{"build", "--no-link", "--json", "--print-build-logs", "--no-write-lock-file", installable})
	result.Text = strings.Replace(result.Text, raiseTimeout, "The deadline is .nix.build_timeout_s in chock.zon.", 1)
	return result, err
}
