package session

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
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/sandbox"
	"chock/internal/sandbox/toolchain"
	"chock/internal/workspace"
)

// TestCommand is a command to run on a commit.
type TestCommand struct {
	Commit string
	Argv   []string
	Output io.Writer
	// Answer, if set, gets the standard output, and Output only the errors.
	Answer  io.Writer
	Timeout time.Duration
	// Trusted says that the commit is on a branch, so what it builds may be kept for later trials.
	Trusted bool
	// Report, if set, matches files that the command writes, and Read gets them.
	Report string
	Read   func(io.Reader)
}

// ErrTimeout means that the command was killed when its time ran out.
var ErrTimeout = errors.New("timed out")

// SetUp runs a command with the package registries open, unless a rule denies them.
// What it installs is in every later sandbox. It returns the committed files that it changed, to no effect.
func (d *Workbench) SetUp(ctx context.Context, t TestCommand) (status sandbox.Status, altered []string, err error) {
	d.work.Git().Reuser.Withdraw(d.installed)
	d.installed = nil
	d.built = nil
	s, layers, err := d.cleanSite(t.Commit, d.setUpDir(""))
	if err := errors.Join(err, workspace.RemoveAll(d.agentScratch())); err != nil {
		return status, nil, err
	}
	layers.Over = ""
	s.overlays = s.overlays[1:]
	if t.Trusted {
		s.overlays = nil
	}
	if status, err = d.try(ctx, s, layers, d.installing(), t); err == nil {
		d.installed, altered, err = d.clean.Git().Reuser.Made()
	}
	return status, altered, err
}

// installing is the gate of a command that may fetch packages.
func (d *Workbench) installing() *approval.Gate {
	gate := d.gate()
	gate.Policy.Saved = append(slices.Clip(gate.Policy.Saved), policy.Rule{Action: policy.Registry + "*", Decision: policy.Allow})
	return gate
}

// Test runs a command in a fresh sandbox, on exactly a commit and what the set-up installed.
func (d *Workbench) Test(ctx context.Context, t TestCommand) (status sandbox.Status, err error) {
	scratch := filepath.Join(d.Dir, "trial")
	if t.Trusted {
		scratch = filepath.Join(d.Dir, "base")
		d.built = nil
	}
	s, layers, err := d.cleanSite(t.Commit, scratch)
	if err != nil {
		return status, err
	}
	if t.Trusted {
		s.overlays = s.overlays[:1]
	}
	if status, err = d.try(ctx, s, layers, d.gate(), t); err != nil || !t.Trusted {
		return status, err
	}
	made, _, err := d.clean.Git().Reuser.Made()
	for i, path := range workspace.Paths(made) {
		if slices.Contains(d.Project.Outputs, path) {
			d.built = append(d.built, made[i])
		}
	}
	return status, err
}

func (d *Workbench) try(ctx context.Context, s *Env, layers toolchain.Layers, gate *approval.Gate, t TestCommand) (status sandbox.Status, err error) {
	defer s.Close()
	if err := d.open(ctx, s, layers, gate); err != nil {
		return status, err
	}
	env, err := s.environment(ctx, func(words string) { fmt.Fprintln(t.Output, "chalk: "+words) })
	if err != nil {
		return status, err
	}
	cmd := sandbox.Command{Dir: d.Project.Root, Env: sandbox.WithEnv(env, "PWD="+d.Project.Root), Devices: s.AttachedDevices()}
	run := func(stdout, stderr io.Writer, argv ...string) (sandbox.Status, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, t.Timeout, ErrTimeout)
		defer cancel()
		cmd.Argv = argv
		cmd.Stdout = stdout
		cmd.Stderr = stderr
		return s.sandbox.Run(ctx, cmd)
	}
	if t.Report != "" { // one that was committed must not pass for this run's
		if _, err := run(nil, nil, "bash", "-c", "IFS=; shopt -s globstar; rm -f -- $0", t.Report); err != nil {
			return status, err
		}
	}
	output := &secret.Writer{Set: s.secrets, To: t.Output}
	if t.Answer != nil {
		status, err = run(t.Answer, output, t.Argv...)
	} else {
		status, err = run(output, nil, t.Argv...)
	}
	err = cmp.Or(err, output.Flush())
	for _, refusal := range s.proxy.TakeRefusals() {
		fmt.Fprintln(t.Output, "chalk: network: "+refusal)
	}
	if err != nil || t.Report == "" {
		return status, err
	}
	// Read inside, where a link can lead to nothing of the host's.
	report, feed := io.Pipe()
	read := inBackground(func() (struct{}, error) {
		t.Read(report)
		return struct{}{}, report.Close()
	})
	masked := &secret.Writer{Set: s.secrets, To: feed}
	_, err = run(masked, io.Discard, "bash", "-c", "IFS=; shopt -s globstar; cat -- $0", t.Report)
	_ = masked.Flush()
	_ = feed.Close() // the reader may have had enough
	<-read.done
	if errors.Is(err, io.ErrClosedPipe) {
		err = nil
	}
	return status, err
}
