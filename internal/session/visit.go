package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/sandbox"
	"chock/internal/sandbox/toolchain"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// Visit is a person's look at a workspace, which may be waiting for their answer.
type Visit struct {
	site *Env
	// scratch holds the visit's own changes to caches while the owner has its layers mounted.
	scratch string
}

// Enter builds the sandbox of a session's workspace, without owning the session.
func Enter(dirs config.Dirs, operator config.Operator, project *workspace.Project, ref sessionlog.Ref) (_ *Visit, err error) {
	var r record
	if _, err := sessionlog.ScanFile(ref.Path, r.fold); err != nil {
		return nil, err
	}
	settings, err := operator.Project(project.Root)
	if err != nil {
		return nil, exit.Misuse{Err: err}
	}
	if err := r.checkProjectKind(project, dirs, ref.ID); err != nil {
		return nil, err
	}
	s := newEnv(dirs, project, ref.ID, settings)
	if r.open == nil || !s.ws.Ready() {
		return nil, exit.Misuse{Err: NoWorkspace(ref.ID)}
	}
	rules, err := LoadRules(dirs, operator, project, settings)
	if err != nil {
		return nil, exit.Misuse{Err: err}
	}
	settings = rules.Settings
	if err := survey(dirs, operator, project, settings); err != nil {
		return nil, err
	}
	if err := s.resolve(context.Background(), r.lastRunGate(rules.Policy), project, settings, nil); err != nil {
		return nil, err
	}
	v := &Visit{site: s}
	layers := toolchain.Layers{Own: s.layers()}
	s.ws.Origin, s.shell, s.provided = r.origin(), r.devShell, func() []string { return r.provided }
	if s.lock, err = s.ws.Lock(0); errors.Is(err, workspace.ErrLive) {
		v.scratch, err = os.MkdirTemp(s.ws.Dir, "visit-")
		layers = toolchain.Layers{Own: v.scratch, Over: s.layers()}
	}
	if err == nil && s.lock != nil {
		err = s.ws.Lender().Relend(context.Background())
	}
	if err == nil {
		err = s.plan(dirs, operator, settings, layers, nil)
	}
	if err == nil {
		err = s.build()
	}
	if err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

// Close ends every process of the visit.
func (v *Visit) Close() {
	v.site.closeSandbox()
	if v.scratch != "" {
		_ = workspace.RemoveAll(v.scratch) // it goes with the workspace at the latest
	}
	v.site.release()
}

// Changes writes a session's work as a patch: all that is in its workspace, or once that has gone, what was last approved.
func Changes(ctx context.Context, o Options, out io.Writer) error {
	var r record
	if _, err := sessionlog.ScanFile(o.Resume.Path, r.fold); err != nil {
		return err
	}
	if branch := o.Resume.TicketBranch(); branch != "" {
		return fmt.Errorf("the work of a ticket's session is not in its log, but in the ticket's commits; "+
			"see them with: git log -p %s", text.ShellWord(".."+branch))
	}
	if r.open == nil && r.applied == nil {
		return nil
	} else if r.open == nil {
		from, err := o.Project.Tree(r.appliedOn)
		if err != nil {
			return err
		}
		return o.Project.Stream(nil, out, "diff-tree", "-p", "-M", "--end-of-options", from, r.applied.Head)
	}
	v, err := Enter(o.Dirs, o.Operator, o.Project, *o.Resume)
	if err != nil {
		return err
	}
	defer v.Close()
	return v.Diff(ctx, out)
}

// Approved writes the commits that a running session has stored at its ref, and is about to bring into the branch.
func Approved(ctx context.Context, o Options, out io.Writer) error {
	var r record
	if _, err := sessionlog.ScanFile(o.Resume.Path, r.fold); err != nil {
		return err
	}
	v, err := Enter(o.Dirs, o.Operator, o.Project, *o.Resume)
	if err != nil {
		return err
	}
	defer v.Close()
	head, err := o.Project.Commit(v.site.ws.Ref())
	if err != nil {
		return err
	}
	offer, err := v.site.ws.Git().Commits.OfferAgain(ctx, head, r.landed)
	if err != nil {
		return err
	}
	defer offer.Close()
	_, err = io.WriteString(out, offer.Diff())
	return err
}

// Diff writes all that the agent changed, committed or not.
func (v *Visit) Diff(ctx context.Context, out io.Writer) error { return v.site.ws.Diff(ctx, "", out) }

// EnterShell gives later programs the dev shell and the provided programs, as the agent had them.
func (v *Visit) EnterShell(ctx context.Context, warn func(string)) (err error) {
	v.site.env, err = v.site.environment(ctx, warn)
	return err
}

// Run runs a program at the project's root, as a tool call would. Its Env is added to the sandbox's.
func (v *Visit) Run(ctx context.Context, cmd sandbox.Command) (sandbox.Status, error) {
	cmd.Dir, cmd.Env = v.site.ws.Project.Root, sandbox.WithEnv(v.site.env, cmd.Env...)
	cmd.Devices = v.site.AttachedDevices()
	return v.site.sandbox.Run(ctx, cmd)
}
