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
	// Shared says that the ticket travels between machines.
	Shared bool
}

// Base is the branch that requests go to, and the commit at which a fleet found it.
type Base struct {
	Branch string `json:"branch"`
	Commit string `json:"commit"`
}

// Serve takes a ticket from wherever it stands, in a `chalk run` of its own, and waits for that. It is
// safe to repeat: a ticket that is done, or that waits for a person, is only reported. Started hears of a run.
func (r *Repo) Serve(ctx context.Context, o Assignment, started func()) (Outcome, error) {
	t, waited, err := r.await(ctx, o.Ticket)
	if err != nil {
		return Outcome{}, err
	}
	outcome, runs, err := t.accept(ctx, o, waited)
	if err != nil {
		outcome = Outcome{}
	}
	if err != nil || !runs {
		t.Release()
		return outcome, err
	}
	started()
	code, words, err := t.runChild(ctx)
	if err != nil {
		return Outcome{}, err
	}
	if t, _, err = r.await(context.WithoutCancel(ctx), o.Ticket); err != nil {
		return Outcome{}, err
	}
	defer t.Release()
	outcome = t.outcome()
	if code != 0 && !text.Blank(words) { // it failed before it had the ticket, or crashed
		outcome.Reason = text.Flat(words, mostReason)
	}
	if outcome.Phase == Idle {
		outcome.Phase = phaseAfter(cmp.Or(code, ExitFailed))
	}
	if err := t.share(); err != nil {
		return outcome, err
	}
	return outcome, context.Cause(ctx)
}

// await holds a ticket once nobody else does, and speaks only to its log. Many may be held at once.
func (r *Repo) await(ctx context.Context, name Name) (t *LockedTicket, waited bool, err error) {
	quiet := *r
	quiet.Out, quiet.Store = Discard{}, StoreIn(r.Dirs)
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
	t.Repo = t.Repo.at(cmp.Or(t.State.Worktree, r.Main))
	if t.State.Phase == Running {
		t.recover(ctx)
	}
	if t.settings, err = t.Repo.Settings(); err != nil {
		t.Release()
	}
	return t, waited, err
}

// accept makes the ticket ready to run, unless there is nothing for a run to do.
func (t *LockedTicket) accept(ctx context.Context, o Assignment, waited bool) (_ Outcome, runs bool, err error) {
	if o.Shared {
		if err := t.fetch(ctx, true); err != nil {
			return Outcome{}, false, err
		}
	}
	merged, err := t.Repo.validate(o, t.State)
	outcome := t.outcome()
	d := t.State.OpenDetention()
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
		return outcome, false, t.share() // its last push may have failed
	case t.State.Epic == "" || t.State.Phase == Closed && !t.State.Finished():
		return outcome, true, t.create(ctx, o)
	}
	return outcome, true, t.checkOut()
}

// Validate refuses an order whose name is another ticket's.
func (r *Repo) Validate(o Assignment) error {
	s, err := r.Folder(o.Ticket).Load()
	if err == nil {
		_, err = r.validate(o, s)
	}
	return err
}

// Belonging is the line by which a spec names its epic.
func Belonging(epic Name) string { return "Part of the epic `" + string(epic) + "`." }

// validate also reports whether the base has the ticket's work already.
func (r *Repo) validate(o Assignment, s *State) (merged bool, _ error) {
	taken := func(by string) (bool, error) {
		return false, notReadyf("%s is not of the epic %s, and %s; give the workstream another name", o.Ticket, o.Epic, by)
	}
	spec, err := r.specIn(o.Base.Commit, o.Ticket)
	switch {
	case err == nil && strings.Contains(spec.Source, Belonging(o.Epic)):
		return len(spec.Open()) == 0, nil
	case s.Epic == o.Epic:
		return false, nil
	case err == nil:
		return taken(o.Base.Branch + " has " + o.Ticket.Spec())
	case s.Branch != "" && s.Phase != Closed:
		return taken("is a ticket here already")
	case len(r.tips(o.Ticket.Branch())) > 0:
		return taken("the branch " + o.Ticket.Branch() + " exists")
	}
	return false, nil
}

// create makes the branch, with the spec. The state comes first, so that a fleet which is killed here can go on.
func (t *LockedTicket) create(ctx context.Context, o Assignment) error {
	start := o.Base.Commit
	after := slices.DeleteFunc(slices.Clone(o.After), func(p Prior) bool { return t.Repo.within(p.Commit, []string{start}) })
	for _, p := range after {
		if err := t.fetchPrior(ctx, p); err != nil {
			return err
		}
		if t.Repo.within(start, []string{p.Commit}) { // the others are merged by the run
			start = p.Commit
		}
	}
	tip, err := t.Repo.Here.Keep(o.Ticket.startRef(), start, func() (string, error) {
		tree, err := t.Repo.Here.TreeWithFile(start, o.Ticket.Spec(), o.Spec)
		if err != nil {
			return "", err
		}
		return t.Repo.commit(tree, start, string(o.Ticket)+": write the spec", "")
	})
	if err != nil {
		return err
	}
	_ = os.Remove(t.folder.path(baselineFile)) // an earlier ticket had this name
	t.State = &State{Format: stateFormat, Ticket: o.Ticket, Title: o.Title, Phase: Idle, Branch: o.Ticket.Branch(), Base: o.Base.Branch, Tip: tip,
		Start: t.Repo.startFrom(o.Base), Unhooked: tip, Epic: o.Epic, After: after, Shared: o.Shared}
	if err := t.save(); err != nil {
		return err
	}
	if err := t.checkOut(); err != nil {
		return err
	}
	return t.Repo.Here.DeleteRefs(o.Ticket.startRef())
}

// startRef keeps a fleet ticket's first commit until its branch is made.
func (n Name) startRef() string { return "refs/chalk/starting/" + string(n) }

// worktreeChanges are made one at a time, since git fails on another's that is half made.
var worktreeChanges sync.Mutex

// checkOut makes the ticket's worktree, and its branch, if they are missing.
func (t *LockedTicket) checkOut() error {
	t.State.Worktree = cmp.Or(t.State.Worktree, t.Repo.worktreeOf(t.State.Ticket))
	if !t.hasWorktree() {
		start := t.State.Tip
		if tip, err := t.Repo.local(t.State.Branch); err != nil {
			return err
		} else if tip != "" {
			start = ""
		}
		if err := t.Repo.addWorktree(t.State.Worktree, t.State.Branch, start); err != nil {
			return notReady(err)
		}
	}
	return t.save()
}

func (t *LockedTicket) hasWorktree() bool {
	return t.State.Worktree != "" && exists(t.State.Worktree+"/.git")
}

// runChild hands the ticket to a run, which stops if this process does. It returns that one's exit code and stderr.
func (t *LockedTicket) runChild(ctx context.Context) (code int, words string, _ error) {
	runtime.LockOSThread() // the kernel watches the thread
	defer runtime.UnlockOSThread()
	faults := &text.Last{Limit: 4 << 10}
	cmd := Self("run", "--"+ServedFlag)
	cmd.Dir = t.State.Worktree
	cmd.ExtraFiles = []*os.File{t.lock}
	cmd.Stderr = faults
	cmd.WaitDelay = time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
	err := cmd.Start()
	t.Release()
	if err != nil {
		return 0, "", err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })()
	_ = cmd.Wait() // the code says it
	return cmd.ProcessState.ExitCode(), faults.String(), nil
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
	return s.Phase == Finished || s.Phase == Submitted || s.Phase == Closed && s.Pushed != "" && s.Pushed == s.Green
}

// Vacate removes a worktree that nobody will work in, as on a worker. The branches stay.
func (r *Repo) Vacate(name Name) error {
	if !exists(r.worktreeOf(name)) {
		return nil
	}
	lock, err := r.Folder(name).lock(0)
	if errors.Is(err, ErrBusy) {
		return nil
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := r.AtMain().removeWorktree(context.Background(), r.worktreeOf(name)); err != nil {
		return fmt.Errorf("%s was kept: %w", r.worktreeOf(name), err)
	}
	return nil
}

func (r *Repo) removeWorktree(ctx context.Context, dir string) (caches []string, _ error) {
	worktreeChanges.Lock()
	defer worktreeChanges.Unlock()
	return r.Here.RemoveWorktree(ctx, dir)
}
