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

// Held is one ticket, which is this process's until Release.
type Held struct {
	// Confirm, if set, asks the person about a push that needs their yes. It returns nil for a yes.
	Confirm func(question string) error
	// hooks are the person's, and pushable the commits that have passed the one for a push.
	hooks    checkout.Hooks
	pushable []string

	*Repo
	*State
	folder    Folder
	lock, log *os.File

	settings chalkconf.Settings
	// settingFiles are where the settings really are, which links may hide.
	settingFiles []string
	models       map[Kind]workbench.Agent
	identity     func() lesson.Repository
	desk         *workbench.Workbench
	screen       *screen
	// waited is the time slept on usage limits, and storeFailed says that the person has been told.
	waited      time.Duration
	storeFailed bool
	sharing
}

// Current returns the ticket whose branch is checked out.
func (r *Repo) Current() (name Name, branch string, err error) {
	if _, branch, err = r.Here.Head(); err != nil {
		return "", "", err
	}
	name, _ = OfBranch(branch)
	if name == "" {
		return "", "", notReadyf("%s is no ticket's branch; change to a ticket's worktree (`chalk status` lists them), or make one with `chalk new TICKET \"title\"`",
			cmp.Or(branch, "a detached HEAD"))
	}
	return name, branch, nil
}

// Take holds the ticket whose branch is checked out. Inherited is the lock that a parent handed over, or nil.
func (r *Repo) Take(ctx context.Context, inherited *os.File) (*Held, error) {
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
	t, err := r.hold(name, inherited, time.Second)
	if errors.Is(err, ErrBusy) {
		return nil, notReadyf("%s is already running; follow it with `chalk logs %[1]s -f`, or end it with `chalk stop %[1]s`", name)
	} else if err != nil {
		return nil, err
	}
	t.recover(ctx)
	if t.Phase == Running {
		t.Release()
		return nil, notReadyf("the last run's work is neither parked nor moved aside; mend the cause above, or copy the work out and remove %s", t.folder.path(deskFolder))
	}
	t.settings = settings
	t.claimed = true
	for _, name := range []string{config.ProjectFile, chalkconf.File, settings.Textbook} {
		if path, _ := config.ProjectPath(r.Here.Root, name); path != "" {
			t.settingFiles = append(t.settingFiles, strings.TrimPrefix(path, r.Here.Root+"/"))
		}
	}
	return t, nil
}

func (r *Repo) hold(name Name, lock *os.File, patience time.Duration) (*Held, error) {
	return r.holdIn(r.Folder, name, lock, patience)
}

func (r *Repo) holdIn(folderOf func(Name) Folder, name Name, lock *os.File, patience time.Duration) (_ *Held, err error) {
	if err := r.claimState(); err != nil {
		return nil, err
	}
	t := &Held{Repo: r, folder: folderOf(name), lock: lock, identity: sync.OnceValue(r.Identity), screen: &screen{voice: r.Voice}}
	if t.hooks, err = r.Here.AtMain().Hooks(); err != nil {
		return nil, err
	}
	if lock == nil {
		t.lock, err = t.folder.lock(patience)
	} else {
		err = t.folder.adopt(lock)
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
	r.Voice.Prefix = "[" + string(t.Ticket) + "] "
	r.Voice.Copy = t.log
	return t, nil
}

// Release lets go of the ticket.
func (t *Held) Release() {
	t.Voice.Activity("")
	t.Voice.Prefix = ""
	t.Voice.Copy = nil
	_ = t.log.Close()
	_ = t.lock.Close() // both were written unbuffered
}

// Detach starts a command that runs the ticket in the background, and gets the lock as its descriptor 3.
// It returns the exit code.
func (t *Held) Detach(ctx context.Context, cmd *exec.Cmd) int {
	if code := t.errand(func() error { return t.prepare(ctx) }); code != 0 {
		return code
	}
	return t.Background(cmd)
}

// Background is Detach with no checks.
func (t *Held) Background(cmd *exec.Cmd) int {
	t.Voice.Copy = nil // the run says all that belongs in the log
	cmd.Dir = t.Here.Root
	cmd.ExtraFiles = []*os.File{t.lock}
	cmd.Stderr = t.log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		t.tell(err)
		return ExitFailed
	}
	_ = sign(t.lock, cmd.Process.Pid) // the run does so too, a moment later
	t.sayf("running in the background, as process %d; to follow it, or to end it:", cmd.Process.Pid)
	t.Voice.Paste(fmt.Sprintf("chalk logs %s -f", t.Ticket), fmt.Sprintf("chalk stop %s", t.Ticket))
	return 0
}

func (t *Held) save() error {
	if err := write(t.folder, stateFile, t.State); err != nil {
		return fmt.Errorf("the run files cannot be written: %w", err)
	}
	if !t.claimed {
		return nil
	}
	if err := t.share(); errors.Is(err, ErrTakenOver) {
		return err
	} else if err != nil { // the next push carries this one
		t.screen.Warn(err.Error())
	}
	return nil
}

func (t *Held) sayf(format string, args ...any) { t.Voice.Info(fmt.Sprintf(format, args...)) }

// deskName keeps apart the refs of two users of one repository.
func (t *Held) deskName() string { return config.ProjectKey(string(t.folder)) }

func (t *Held) openDesk(ctx context.Context) (err error) {
	t.desk, err = t.newDesk(ctx, t.settings, t.folder.path(deskFolder), t.deskName(), workspace.Origin{Base: t.Tip, Branch: t.Branch})
	return err
}

// freshDesk starts from nothing. Any work in the last one was parked, or moved aside.
func (t *Held) freshDesk(ctx context.Context) error {
	if err := workspace.RemoveAll(t.folder.path(deskFolder)); err != nil {
		return err
	}
	if err := t.openDesk(ctx); err != nil {
		return err
	}
	return unbound(t.settings, t.desk)
}

func (r *Repo) newDesk(ctx context.Context, s chalkconf.Settings, dir, name string, origin workspace.Origin) (_ *workbench.Workbench, err error) {
	o := workbench.WorkbenchOptions{Dirs: r.Dirs, Project: r.Here.AtMain(), Dir: dir, Name: name, Origin: origin, CAFile: s.ExtraCACerts, Worktree: r.Here.Root}
	if o.Operator, err = config.LoadOperator(r.Dirs); err == nil {
		o.Settings, err = o.Operator.Project(r.holding(config.ProjectFile))
	}
	if err != nil {
		return nil, notReady(err)
	}
	o.Approver = r.Person
	o.Project.Progress = r.Voice.Info
	return workbench.OpenWorkbench(ctx, o)
}

// clearDesk is for a desk whose work is safe elsewhere.
func (t *Held) clearDesk() {
	if t.desk == nil {
		return
	}
	t.Voice.Activity("removing the workspace")
	if err := t.desk.Remove(); err != nil {
		t.Voice.Warn(fmt.Sprintf("%s was not removed: %v", t.desk.Dir, err))
	}
	t.desk = nil
}

// stored takes the outcome of a use of the database, which never stops a run.
func (t *Held) stored(err error) (ok bool) {
	if err == nil {
		return true
	}
	path := t.folder.path(databaseLog)
	if f, openErr := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); openErr == nil {
		fmt.Fprintln(f, time.Now().Format(time.RFC3339), text.Line(err.Error()))
		_ = f.Close()
	}
	t.RecordsMissing = true
	if !t.storeFailed {
		t.storeFailed = true
		t.Voice.Warn(fmt.Sprintf("%s; the run goes on, but lessons and records may be missing (%s)", text.Flat(err.Error(), 400), path))
	}
	return false
}

// saveLessons gives the database the lessons that it lacks, and keeps them for next time if it cannot take them.
func (t *Held) saveLessons() {
	for i, d := range t.Detentions {
		if d.Unsaved {
			t.Detentions[i].Unsaved = !t.stored(t.Store.Save(d.Lesson))
		}
	}
}
