package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"chock/internal/base/text"
)

// Assignment is a ticket as a fleet asks for it.
type Assignment struct {
	Epic, Ticket Name
	// Spec is the whole file.
	Title, Spec string
	Base        Base
	After       []Prior
	// Shared is set if the ticket travels between machines.
	Shared bool
}

// Base is the branch that requests go to, and the commit at which a fleet found it.
type Base struct {
	Branch string `json:"branch"`
	Commit string `json:"commit"`
}

// Worker runs the tickets that a fleet assigns to this machine.
type Worker struct {
	r *Repo
}

// Worker returns the [Worker].
func (r *Repo) Worker() Worker { return Worker{r} }

// Serve takes a ticket from wherever it stands, in a `chalk run` of its own, and waits for that. It is
// safe to repeat: a ticket that is done, or that waits for a person, is only reported. Started is told of a run.
func (wk Worker) Serve(ctx context.Context, o Assignment, started func()) (Outcome, error) {
	t, waited, err := wk.await(ctx, o.Ticket)
	if err != nil {
		return Outcome{}, err
	}
	outcome, runs, err := t.assignee().accept(ctx, o, waited)
	if err != nil {
		outcome = Outcome{}
	}
	if err != nil || !runs {
		t.Release()
		return outcome, err
	}
	started()
	code, message, err := t.assignee().runChild(ctx)
	if err != nil {
		return Outcome{}, err
	}
	if t, _, err = wk.await(context.WithoutCancel(ctx), o.Ticket); err != nil {
		return Outcome{}, err
	}
	defer t.Release()
	outcome = t.closer().outcome()
	if code != 0 && !text.Blank(message) { // it failed before it had the ticket, or crashed
		outcome.Reason = text.Flatten(message, mostReason)
	}
	if outcome.Phase == Idle {
		outcome.Phase = phaseAfter(cmp.Or(code, ExitFailed))
	}
	if err := t.sharer().share(); err != nil {
		return outcome, err
	}
	return outcome, context.Cause(ctx)
}

// await locks a ticket as soon as no other process has it. It writes only to the ticket's log, since a worker may hold
// many tickets at once.
func (wk Worker) await(ctx context.Context, name Name) (t *LockedTicket, waited bool, err error) {
	quiet := *wk.r
	quiet.Out = Discard{}
	quiet.Store = StoreIn(wk.r.Dirs)
	for {
		if t, err = quiet.lock(name, nil, time.Second); !errors.Is(err, ErrBusy) {
			break
		}
		waited = true
		if ctx.Err() != nil {
			return nil, false, context.Cause(ctx)
		}
	}
	if err != nil {
		return nil, false, err
	}
	t.Repo = t.Repo.at(cmp.Or(t.State.Worktree, wk.r.Main))
	if t.State.Phase == Running {
		t.restorer().recover(ctx)
	}
	if t.settings, err = t.Repo.Settings(); err != nil {
		t.Release()
	}
	return t, waited, err
}

// assignee runs a ticket that a fleet has assigned.
type assignee struct {
	t *LockedTicket
}

func (l *LockedTicket) assignee() assignee { return assignee{l} }

// accept makes the ticket ready to run, unless there is nothing for a run to do.
func (as assignee) accept(ctx context.Context, o Assignment, waited bool) (_ Outcome, runs bool, err error) {
	if o.Shared {
		if err := as.t.sharer().fetch(ctx, true); err != nil {
			return Outcome{}, false, err
		}
	}
	merged, err := as.t.Repo.Worker().validate(o, as.t.State)
	outcome := as.t.closer().outcome()
	d := as.t.State.OpenDetention()
	switch {
	case err != nil:
		return Outcome{}, false, err
	case merged:
		outcome.Phase = Merged
		outcome.Commit = o.Base.Commit
		outcome.Done = true
		outcome.Reason = ""
		return outcome, false, nil
	case outcome.Done, d != nil && (waited || !d.Passing):
		return outcome, false, as.t.sharer().share() // its last push may have failed
	case as.t.State.Epic == "" || as.t.State.Phase == Closed && !as.t.State.Finished():
		return outcome, true, as.create(ctx, o)
	}
	return outcome, true, as.checkOut()
}

// Validate refuses an order whose name is another ticket's.
func (wk Worker) Validate(o Assignment) error {
	s, err := wk.r.Folder(o.Ticket).Load()
	if err == nil {
		_, err = wk.validate(o, s)
	}
	return err
}

// Belonging is the line by which a spec names its epic.
func Belonging(epic Name) string { return "Part of the epic `" + string(epic) + "`." }

// validate also reports whether the base has the ticket's work already.
func (wk Worker) validate(o Assignment, s *State) (merged bool, _ error) {
	taken := func(by string) (bool, error) {
		return false, notReadyf("%s is not of the epic %s, and %s; give the workstream another name",
			o.Ticket, o.Epic, by)
	}
	spec, err := wk.r.files().specIn(o.Base.Commit, o.Ticket)
	switch {
	case err == nil && strings.Contains(spec.Source, Belonging(o.Epic)):
		return len(spec.Open()) == 0, nil
	case s.Epic == o.Epic:
		return false, nil
	case err == nil:
		return taken(o.Base.Branch + " has " + o.Ticket.Spec())
	case s.Branch != "" && s.Phase != Closed:
		return taken("is a ticket here already")
	}
	hasBranch, err := wk.r.Remotes().has(o.Ticket.Branch())
	if hasBranch {
		return taken("the branch " + o.Ticket.Branch() + " exists")
	}
	return false, err
}

// create makes the branch, with the spec. The state comes first, so that a fleet which is killed here can go on.
func (as assignee) create(ctx context.Context, o Assignment) error {
	start := o.Base.Commit
	after := slices.DeleteFunc(slices.Clone(o.After),
		func(p Prior) bool { return as.t.Repo.creator().within(p.Commit, []string{start}) })
	for _, p := range after {
		if err := as.t.sharer().fetchPrior(ctx, p); err != nil {
			return err
		}
		if as.t.Repo.creator().within(start, []string{p.Commit}) { // the others are merged by the run
			start = p.Commit
		}
	}
	tip, err := as.t.Repo.Here.Refs().Keep(o.Ticket.startRef(), start, func() (string, error) {
		tree, err := as.t.Repo.Here.TreeWithFile(start, o.Ticket.Spec(), o.Spec)
		if err != nil {
			return "", err
		}
		return as.t.Repo.files().commit(tree, as.t.subject(writesSpec), "", start)
	})
	if err != nil {
		return err
	}
	as.t.State = &State{
		Format:   stateFormat,
		Ticket:   o.Ticket,
		Title:    o.Title,
		Phase:    Idle,
		Branch:   o.Ticket.Branch(),
		Base:     o.Base.Branch,
		Tip:      tip,
		Start:    as.t.Repo.Remotes().startFrom(o.Base),
		Unhooked: tip,
		Epic:     o.Epic,
		After:    after,
		Shared:   o.Shared,
	}
	if err := as.t.save(); err != nil {
		return err
	}
	if err := as.checkOut(); err != nil {
		return err
	}
	return as.t.Repo.Here.Refs().DeleteRefs(o.Ticket.startRef())
}

// startRef keeps a fleet ticket's first commit until its branch is made.
func (n Name) startRef() string { return "refs/chalk/starting/" + string(n) }

// worktreeChanges are made one at a time, since git fails on another's that is half made.
var worktreeChanges sync.Mutex

// checkOut makes the ticket's worktree, and its branch, if they are missing.
func (as assignee) checkOut() error {
	as.t.State.Worktree = cmp.Or(as.t.State.Worktree, as.t.Repo.creator().worktreeOf(as.t.State.Ticket))
	if !as.hasWorktree() {
		start := as.t.State.Tip
		if tip, err := as.t.Repo.Remotes().local(as.t.State.Branch); err != nil {
			return err
		} else if tip != "" {
			start = ""
		}
		if err := as.t.Repo.creator().addWorktree(as.t.State.Worktree, as.t.State.Branch, start); err != nil {
			return notReady(err)
		}
	}
	return as.t.save()
}

func (as assignee) hasWorktree() bool {
	return as.t.State.Worktree != "" && exists(as.t.State.Worktree+"/.git")
}

// runChild runs the ticket in a child process, which stops if this process does. It returns the child's exit code and
// stderr.
func (as assignee) runChild(ctx context.Context) (code int, message string, _ error) {
	runtime.LockOSThread() // the kernel watches the thread
	defer runtime.UnlockOSThread()
	problems := &text.Last{Limit: 4 << 10}
	cmd := Self("run", "--"+ServedFlag)
	cmd.Dir = as.t.State.Worktree
	cmd.ExtraFiles = []*os.File{as.t.lock}
	cmd.Stderr = problems
	cmd.WaitDelay = time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
	err := cmd.Start()
	as.t.Release()
	if err != nil {
		return 0, "", err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })()
	_ = cmd.Wait() // the code says it
	return cmd.ProcessState.ExitCode(), problems.String(), nil
}

// HeldFlag tells a command that descriptor 3 is its lock, and ServedFlag that a fleet is waiting for it.
const (
	HeldFlag   = "held"
	ServedFlag = "served"
)

// Self is a command of this program, to which a lock is handed.
func Self(args ...string) *exec.Cmd {
	return &exec.Cmd{Path: "/proc/self/exe", Args: slices.Concat([]string{"chalk"}, args, []string{"--" + HeldFlag})}
}

// Finished reports whether all the work is done and reviewed.
func (s *State) Finished() bool {
	return s.Phase == Finished || s.Phase == Submitted || s.Ended() ||
		s.Phase == Closed && s.Pushed != "" && s.Pushed == s.Green
}

// Vacate removes a worktree that nobody will work in, as on a worker. The branches stay.
func (wk Worker) Vacate(name Name) error {
	if !exists(wk.r.creator().worktreeOf(name)) {
		return nil
	}
	lock, err := wk.r.Folder(name).lock(0)
	if errors.Is(err, ErrBusy) {
		return nil
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := wk.r.AtMain().Worker().removeWorktree(context.Background(),
		wk.r.creator().worktreeOf(name)); err != nil {
		return fmt.Errorf("%s was kept: %w", wk.r.creator().worktreeOf(name), err)
	}
	return nil
}

func (wk Worker) removeWorktree(ctx context.Context, dir string) (caches []string, _ error) {
	worktreeChanges.Lock()
	defer worktreeChanges.Unlock()
	return wk.r.Here.Worktrees().RemoveWorktree(ctx, dir)
}
