package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"chock/internal/base/text"
	"chock/internal/chalk/chalkconf"
	"chock/internal/chalk/lesson"
	"chock/internal/checkout"
	"chock/internal/config"
	"chock/internal/session/workbench"
	"chock/internal/workspace"
)

// LockedTicket is one ticket, which is this process's until Release.
type LockedTicket struct {
	// Confirm, if set, asks the person about a push that needs their yes. It returns nil for a yes.
	Confirm func(question string) error
	// hooks are the person's, and pushable the commits that have passed the one for a push.
	hooks    checkout.Hooks
	pushable []string

	Repo      *Repo
	State     *State
	folder    Folder
	lock, log *os.File

	settings chalkconf.Settings
	// settingFiles are where the settings really are, which links may hide.
	settingFiles []string
	models       map[Kind]workbench.Agent
	identity     func() lesson.Repository
	bench        *workbench.Workbench
	screen       *screen
	// waited is the time slept on usage limits, and storeFailed says that the person has been told.
	waited      time.Duration
	storeFailed bool

	signing proofSigning
	seen    sighting
	journal journal
	sharing
}

// Current returns the ticket whose branch is checked out.
func (r *Repo) Current() (name Name, branch string, err error) {
	if _, branch, err = r.Here.Head(); err != nil {
		return "", "", err
	}
	name, _ = OfBranch(branch)
	if name == "" {
		return "", "", notReadyf("%s is no ticket's branch; "+
			"change to a ticket's worktree (`chalk status` lists them), or make one with `chalk new TICKET \"title\"`",
			cmp.Or(branch, "a detached HEAD"))
	}
	return name, branch, nil
}

// Lock holds the ticket whose branch is checked out. Inherited is the lock that a parent handed over, or nil.
func (r *Repo) Lock(ctx context.Context, inherited *os.File) (*LockedTicket, error) {
	if err := r.Here.Recover(ctx); err != nil {
		return nil, err
	}
	name, _, err := r.Current()
	if err != nil {
		return nil, err
	}
	settings, err := r.Settings()
	if err != nil {
		return nil, err
	}
	t, err := r.lock(name, inherited, time.Second)
	if errors.Is(err, ErrBusy) {
		return nil, notReadyf("%s is already running; "+
			"follow it with `chalk logs %[1]s -f`, or end it with `chalk stop %[1]s`", name)
	} else if err != nil {
		return nil, err
	}
	if err := t.recoverRun(ctx); err != nil {
		t.Release()
		return nil, err
	}
	t.useSettings(settings)
	t.claimed = true
	return t, nil
}

// recoverRun parks the work of a run that was killed.
func (t *LockedTicket) recoverRun(ctx context.Context) error {
	t.restorer().recover(ctx)
	if t.State.Phase == Running {
		return notReadyf("the last run's work could be neither parked nor copied out; "+
			"fix the cause above, or copy the work out and remove %s", t.folder.path(deskFolder))
	}
	return nil
}

func (t *LockedTicket) loadSettings() error {
	settings, err := t.Repo.Settings()
	if err == nil {
		t.useSettings(settings)
	}
	return err
}

func (t *LockedTicket) useSettings(settings chalkconf.Settings) {
	root := t.Repo.Here.Root
	t.settings = settings
	t.settingFiles = nil
	for _, name := range []string{config.ProjectFile, chalkconf.File, settings.Textbook} {
		if path, _ := config.ProjectPath(root, name); path != "" {
			t.settingFiles = append(t.settingFiles, strings.TrimPrefix(path, root+"/"))
		}
	}
}

func (r *Repo) lock(name Name, lock *os.File, patience time.Duration) (*LockedTicket, error) {
	return r.lockIn(r.Folder, name, lock, patience)
}

func (r *Repo) lockIn(
	folderOf func(Name) Folder, name Name, lock *os.File, patience time.Duration,
) (_ *LockedTicket, err error) {
	if err := r.claimState(); err != nil {
		return nil, err
	}
	t := &LockedTicket{
		Repo:     r,
		folder:   folderOf(name),
		lock:     lock,
		identity: sync.OnceValue(r.Identity),
		screen:   &screen{voice: r.Out},
	}
	t.journal.t = t
	if t.hooks, err = r.Here.AtMain().Hooks(); err != nil {
		return nil, err
	}
	if lock == nil {
		t.lock, err = t.folder.lock(patience)
	} else {
		err = t.folder.Adopt(lock)
	}
	if err != nil {
		return nil, err
	}
	if t.State, err = t.folder.Load(); err == nil {
		t.log, err = os.OpenFile(t.folder.Log(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, t.lock.Close())
	}
	r.Out.SetPrefix("[" + string(t.State.Ticket) + "] ")
	r.Out.CopyTo(t.log)
	return t, nil
}

// Release lets go of the ticket.
func (t *LockedTicket) Release() {
	t.journal.close()
	t.Repo.Out.Activity("")
	t.Repo.Out.SetPrefix("")
	t.Repo.Out.CopyTo(nil)
	_ = t.log.Close()
	_ = t.lock.Close() // both were written unbuffered
}

// Detach starts a command that runs the ticket in the background, and gets the lock as its descriptor 3.
// It returns the exit code.
func (t *LockedTicket) Detach(ctx context.Context, cmd *exec.Cmd) int {
	if code := t.closer().printNextSteps(func() error { return t.preparer().prepare(ctx) }); code != 0 {
		return code
	}
	return t.Background(cmd)
}

// Background is Detach with no checks.
func (t *LockedTicket) Background(cmd *exec.Cmd) int {
	t.journal.close()      // the run opens it again
	t.Repo.Out.CopyTo(nil) // the run says all that belongs in the log
	cmd.Dir = t.Repo.Here.Root
	cmd.ExtraFiles = []*os.File{t.lock}
	cmd.Stderr = t.log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		t.closer().printOutcome(err)
		return ExitFailed
	}
	_ = sign(t.lock, cmd.Process.Pid) // the run does so too, a moment later
	t.infof("running in the background, as process %d; to follow it, or to end it:", cmd.Process.Pid)
	t.Repo.Out.Paste(fmt.Sprintf("chalk logs %s -f", t.State.Ticket), fmt.Sprintf("chalk stop %s", t.State.Ticket))
	return 0
}

// saveHere is save for a state that the next session's start, or the run's end, is about to share.
func (t *LockedTicket) saveHere() error {
	if err := write(t.folder, stateFile, t.State); err != nil {
		return fmt.Errorf("the run files cannot be written: %w", err)
	}
	return nil
}

func (t *LockedTicket) save() error {
	if err := t.saveHere(); err != nil || !t.claimed {
		return err
	}
	if err := t.sharer().share(); errors.Is(err, ErrTakenOver) {
		return err
	} else if err != nil { // the next push carries this one
		t.screen.Warn(err.Error())
	}
	return nil
}

func (t *LockedTicket) infof(format string, args ...any) {
	t.Repo.Out.Info(fmt.Sprintf(format, args...))
}

// benchName keeps apart the refs of two users of one repository.
func (t *LockedTicket) benchName() string { return config.ProjectKey(string(t.folder)) }

func (t *LockedTicket) openBench(ctx context.Context) (err error) {
	t.bench, err = t.Repo.newBench(ctx, t.settings, t.folder.path(deskFolder), t.benchName(),
		workspace.Origin{Base: t.State.floor(), Branch: t.State.Branch})
	return err
}

// freshBench opens an empty workbench. Any work in the previous one has been parked or copied out.
func (t *LockedTicket) freshBench(ctx context.Context) error {
	if err := workspace.RemoveAll(t.folder.path(deskFolder)); err != nil {
		return err
	}
	if err := t.openBench(ctx); err != nil {
		return err
	}
	return unbound(t.settings, t.bench)
}

func (r *Repo) newBench(
	ctx context.Context, s chalkconf.Settings, dir, name string, origin workspace.Origin,
) (_ *workbench.Workbench, err error) {
	o := workbench.WorkbenchOptions{
		Dirs:     r.Dirs,
		Project:  r.Here.AtMain(),
		Dir:      dir,
		Name:     name,
		Origin:   origin,
		CAFile:   s.ExtraCACerts,
		Worktree: r.Here.Root,
	}
	if o.Operator, err = config.LoadOperator(r.Dirs); err == nil {
		o.Settings, err = o.Operator.Project(r.rootWith(config.ProjectFile))
	}
	if err == nil { // an attempt can change the worktree's, and only the main checkout has the ignored one
		o.Settings.LoadDevContainer(r.Main)
		err = o.Settings.LoadClaudeSettings(r.Main)
	}
	if err != nil {
		return nil, notReady(err)
	}
	o.Approver = r.Approver
	o.Project.Progress = r.Out.Info
	return workbench.OpenWorkbench(ctx, o)
}

// clearBench is for a workbench whose work is safe elsewhere.
func (t *LockedTicket) clearBench() {
	t.signing.wait()
	if t.bench == nil {
		return
	}
	t.Repo.Out.Activity("removing the workspace")
	if err := t.bench.Remove(); err != nil {
		t.Repo.Out.Warn(fmt.Sprintf("%s was not removed: %v", t.bench.Dir, err))
	}
	t.bench = nil
}

// warnIfNotStored takes the outcome of a use of the database, which never stops a run.
func (t *LockedTicket) warnIfNotStored(err error) (ok bool) {
	if err == nil {
		return true
	}
	path := t.folder.path(databaseLog)
	if f, openErr := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); openErr == nil {
		fmt.Fprintln(f, time.Now().Format(time.RFC3339), text.Line(err.Error()))
		_ = f.Close()
	}
	t.State.RecordsMissing = true
	if !t.storeFailed {
		t.storeFailed = true
		t.Repo.Out.Warn(fmt.Sprintf("%s; the run goes on, but lessons and records may be missing (%s)",
			text.Flatten(err.Error(), 400), path))
	}
	return false
}

// saveLessons gives the database the lessons that it lacks, and keeps them for next time if it cannot take them.
func (t *LockedTicket) saveLessons() {
	for i, d := range t.State.Detentions {
		if d.Unsaved {
			t.State.Detentions[i].Unsaved = !t.warnIfNotStored(t.Repo.Store.Save(d.Lesson))
		}
	}
}
