package tool

import (
	"context"
	"strings"
	"time"

	"chock/internal/base/text"
)

var nixEval = define[evalArgs]("nix_eval", "Evaluate a pure Nix expression.",
	`{"type":"object","properties":{
		"expression":{"type":"string"},
		"attribute":{"type":"array","items":{"type":"string"},"description":"A flake output, bound to: it"},
		"timeout_s":{"type":"number"}
	},"required":["expression"]}`)

type evalArgs struct {
	Expression string
	Attribute  attribute
	Timeout    float64 `json:"timeout_s"`
}

func (a evalArgs) subject() string {
	return strings.TrimSpace(a.Attribute.join("") + " " + a.Expression)
}

func (a evalArgs) run(ctx context.Context, b *Executor) (Result, error) {
	timeout, err := seconds(a.Timeout, time.Minute, defaultTimeout)
	if err != nil {
		return Result{}, err
	}
	if text.Blank(a.Expression) || len(a.Expression) > 64<<10 || strings.Contains(a.Expression, "\x00") {
		return Result{}, callError("An expression is text of up to 64 KiB.")
	}
	what := []string{"--expr", a.Expression}
	if len(a.Attribute) > 0 {
		installable, err := a.Attribute.installable()
		if err != nil {
			return Result{}, err
		}
		what = []string{"--no-write-lock-file", installable, "--apply", "it: " + a.Expression}
	}
	return b.nix(ctx, timeout, append([]string{
		"eval", "--option", "pure-eval", "true", "--option", "allow-import-from-derivation", "false",
	}, what...))
}
