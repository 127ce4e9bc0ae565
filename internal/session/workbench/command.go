package workbench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"chock/internal/base/secret"
	"chock/internal/base/text"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/proof"
	"chock/internal/proof/sandboxed"
	"chock/internal/runenv"
	"chock/internal/sandbox"
	"chock/internal/workspace"
)

// TestCommand is a command to run on a commit.
type TestCommand struct {
	Commit string
	// Edits are made to the commit's files first, and are dropped with the sandbox.
	Edits  []proof.Edit
	Argv   []string
	Output io.Writer
	// Answer, if set, gets the standard output, and Output only the errors.
	Answer  io.Writer
	Timeout time.Duration
	// Trusted is set if the commit is on a branch, so what it builds may be kept for later trials.
	Trusted bool
	// Report, if set, matches files that the command writes, and Read gets them.
	Report string
	Read   func(io.Reader)
	// Opened, if set, gets the hash of the sandbox.
	Opened func(hash string)
}

// ErrTimeout means that the command was killed when its time ran out.
var ErrTimeout = errors.New("timed out")

// SetUp runs a command with the package registries open, unless a rule denies them.
// What it installs is in every later sandbox. It returns the committed files that it changed, to no effect.
func (wb *Workbench) SetUp(ctx context.Context, t TestCommand) (status sandbox.Status, altered []string, err error) {
	wb.agent.Git().Reuser.Withdraw(wb.installed)
	wb.installed = nil
	wb.built = nil
	c, err := wb.cleanConfig(t.Commit, wb.setUpDir())
	if err := errors.Join(err, workspace.RemoveAll(wb.agentScratch())); err != nil {
		return status, nil, err
	}
	c.Layers.Over = ""
	c.HomeBase = ""
	c.ProtectCache = !t.Trusted
	c.Gate = wb.installing()
	if status, err = runCommand(ctx, c, t); err == nil {
		wb.installed, altered, err = wb.clean.Git().Reuser.Made()
	}
	return status, altered, err
}

// installing is the gate of a command that may fetch packages.
func (wb *Workbench) installing() *approval.Gate {
	gate := wb.gate()
	gate.Policy.Saved = append(slices.Clip(gate.Policy.Saved), policy.OpenRegistries())
	return gate
}

// Test runs a command in a fresh sandbox, on exactly a commit and what the set-up installed.
func (wb *Workbench) Test(ctx context.Context, t TestCommand) (status sandbox.Status, err error) {
	scratch := wb.testScratch()
	if t.Trusted {
		scratch = filepath.Join(wb.Dir, "base")
		wb.built = nil
	}
	c, err := wb.cleanConfig(t.Commit, scratch)
	if err != nil {
		return status, err
	}
	c.ProtectCache = !t.Trusted
	c.Gate = wb.gate()
	if status, err = runCommand(ctx, c, t); err != nil || !t.Trusted {
		return status, err
	}
	made, _, err := wb.clean.Git().Reuser.Made()
	for i, path := range workspace.Paths(made) {
		if slices.Contains(wb.Project.Outputs, path) {
			wb.built = append(wb.built, made[i])
		}
	}
	return status, err
}

// runCommand runs a command in a sandbox of its own, with the granted secrets masked in its output.
func runCommand(ctx context.Context, c runenv.Config, t TestCommand) (status sandbox.Status, err error) {
	env, err := runenv.OpenAndCheckOut(ctx, c)
	if err != nil {
		return status, err
	}
	defer env.Close()
	if t.Opened != nil {
		t.Opened(env.Spec.Hash())
	}
	if err := env.EnterShell(ctx, func(warning string) { fmt.Fprintln(t.Output, "chalk: "+warning) }); err != nil {
		return status, err
	}
	if err := sandboxed.Apply(ctx, env.Run, t.Edits); err != nil {
		return status, err
	}
	if err := env.AwaitServices(ctx, env.Vars); err != nil {
		return status, err
	}
	if t.Report != "" { // a report that was committed must not pass for this run's
		limited, cancel := t.limit(ctx)
		defer cancel()
		if err := env.RemoveReports(limited, t.Report); err != nil {
			return status, err
		}
	}
	tail := &text.Last{Limit: 64 << 10}
	output := &secret.Writer{Set: c.Grants.Secrets, To: io.MultiWriter(t.Output, tail)}
	cmd := sandbox.Command{Argv: t.Argv, Stdout: output, Early: t.Report == ""}
	if t.Answer != nil {
		cmd.Stdout = t.Answer
		cmd.Stderr = output
	}
	limited, cancel := t.limit(ctx)
	defer cancel()
	status, err = env.Run(limited, cmd)
	flushErr := output.Flush()
	if status.WantedWriteExecute && !status.OK() && c.Gate != nil {
		fmt.Fprintln(t.Output, "chalk: the command was "+c.Gate.ExplainJIT())
	}
	for _, refusal := range env.Proxy.TakeRefusals() {
		fmt.Fprintln(t.Output, "chalk: network: "+refusal)
	}
	if err == nil && !status.OK() {
		if why := c.Workspace.WhyUnclean(tail.String()); why != "" {
			fmt.Fprintln(t.Output, "chalk: "+why)
		}
	}
	for _, note := range env.ServiceNotes("chalk") {
		fmt.Fprintln(t.Output, note)
	}
	if err := cmp.Or(err, flushErr); err != nil || t.Report == "" {
		return status, err
	}
	limited, cancel = t.limit(ctx)
	defer cancel()
	return status, env.ReadReports(limited, t.Report, t.Read)
}

// limit gives one step of a command its time.
func (t TestCommand) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, t.Timeout, ErrTimeout)
}
