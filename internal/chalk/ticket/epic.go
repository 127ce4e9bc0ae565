package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"chock/internal/agent/claudecode"
	"chock/internal/agent/tool"
	"chock/internal/chalk/chalkconf"
	"chock/internal/checkout"
	"chock/internal/config"
	"chock/internal/session/workbench"
)

// Epic is a fleet's run files, which are this process's until Release. They are laid out as a ticket's.
type Epic struct{ Ticket *LockedTicket }

// EpicStore keeps the epics of a repository, and shares them with workers.
type EpicStore struct {
	r *Repo
}

// Epics returns the [EpicStore].
func (r *Repo) Epics() EpicStore { return EpicStore{r} }

// Folder returns an epic's run files, which need not exist.
func (es EpicStore) Folder(name Name) Folder {
	return Folder(filepath.Join(es.r.state, "fleets", string(name)))
}

// Names lists those that have run files.
func (es EpicStore) Names() []Name { return es.r.namesIn("fleets") }

// Lock returns ErrBusy if another process has it. Inherited is the lock that a parent handed over, or nil.
func (es EpicStore) Lock(name Name, settings chalkconf.Settings, inherited *os.File) (*Epic, error) {
	t, err := es.r.lockIn(es.Folder, name, inherited, time.Second)
	if err != nil {
		return nil, err
	}
	t.settings = settings
	return &Epic{t}, nil
}

// Path returns the path of a file in the epic's folder.
func (e *Epic) Path(name string) string { return e.Ticket.folder.path(name) }

// Mark records where the epic stands.
func (e *Epic) Mark(phase Phase) error {
	e.Ticket.State.Phase = phase
	return write(e.Ticket.folder, stateFile, e.Ticket.State)
}

// FindBase fetches the base branch, and returns it as it is now.
func (es EpicStore) FindBase(ctx context.Context, s chalkconf.Settings) (Base, error) {
	return es.r.Remotes().freshBase(ctx, s)
}

// RunPlanner has a read-only agent answer a question about the base.
func (e *Epic) RunPlanner(ctx context.Context, base Base, role, task string, report *tool.Report) error {
	e.Ticket.State.Tip = base.Commit
	e.Ticket.State.Branch = base.Branch
	if err := e.Ticket.agents().chooseModels(ctx); err != nil {
		return err
	}
	defer e.Ticket.clearBench()
	if err := e.Ticket.freshBench(ctx); err != nil {
		return err
	}
	_, err := e.Ticket.agents().ask(ctx, Session{Kind: Planning},
		workbench.Attempt{Commit: e.Ticket.State.Tip, Role: role, Task: task, Report: report})
	if s, stopped := errors.AsType[*stopError](err); stopped {
		err = notReadyf("the agent stopped early (%v); %s", s, s.remedy)
	}
	saveErr := e.Ticket.save() // what was spent is stored even if the session failed
	return cmp.Or(err, saveErr)
}

// CheckShareable checks that the fleet's remote answers, and that a request could be opened.
func (es EpicStore) CheckShareable(ctx context.Context, s chalkconf.Settings) error {
	if _, err := es.r.Remotes().destination(ctx, s); err != nil && s.AutoRequest {
		return notReady(err)
	}
	_, err := es.r.Remotes().receive(ctx, s, Name("none").epicRef())
	return notReady(err)
}

// CheckReady checks the models and the project's policy.
func (es EpicStore) CheckReady(ctx context.Context, s chalkconf.Settings) error {
	if err := (&LockedTicket{Repo: es.r, settings: s}).agents().chooseModels(ctx); err != nil {
		return err
	}
	_, err := config.LoadProject(es.r.rootWith(config.ProjectFile))
	if err == nil && s.Agent == chalkconf.Claude {
		_, err = claudecode.Installed()
	}
	return notReady(err)
}

// An epic travels as a ref too. Its commit holds the plan, and has the base for its last parent.

func (n Name) epicRef() string { return "refs/chalk/epics/" + string(n) }

const (
	// PlanFile is the plan that the person confirmed.
	PlanFile = "plan.json"
	baseFile = "base"
)

// Posted is an epic as the workers get it.
type Posted struct {
	Commit string
	Plan   []byte
	Base   Base
}

// Post puts a plan on the fleet's remote.
func (es EpicStore) Post(
	ctx context.Context, s chalkconf.Settings, name Name, plan []byte, base Base,
) (p Posted, err error) {
	if p, err = es.FetchPosted(ctx, s, name, ""); err != nil || p.Base == base && string(p.Plan) == string(plan) {
		return p, err
	}
	commit, err := es.r.Remotes().commitOf(map[string]string{PlanFile: string(plan), baseFile: base.Branch},
		fmt.Sprint(name, ": plan the epic"), p.Commit, base.Commit)
	if err == nil {
		push := checkout.Push{Ref: name.epicRef(), Commit: commit, Work: []string{base.Commit}}
		if origin, _ := es.r.Remotes().Remote(); origin != "" {
			push.Others = push.Work
			push.Upstream = es.r.Remotes().baseRemote()
		}
		err = es.r.Remotes().send(s, push)
	}
	if _, refused := errors.AsType[*checkout.PushRefused](err); refused {
		err = fmt.Errorf("%w; push %s first", err, base.Branch)
	}
	return Posted{commit, plan, base}, notReady(err)
}

// FetchPosted returns an epic as it was at a commit, or its newest version if commit is "". If the remote has no such
// epic, the result's Commit is "".
func (es EpicStore) FetchPosted(
	ctx context.Context, s chalkconf.Settings, name Name, commit string,
) (p Posted, err error) {
	p.Commit, _ = es.r.Here.Commit(commit)
	if commit == "" || p.Commit == "" {
		if p.Commit, err = es.r.Remotes().receive(ctx, s, name.epicRef()); err != nil || p.Commit == "" {
			return Posted{}, err
		}
		p.Commit = cmp.Or(commit, p.Commit)
	}
	branch, err := es.r.files().file(p.Commit, baseFile, chalkconf.MaxSize)
	p.Base.Branch = string(branch)
	if err == nil {
		p.Plan, err = es.r.files().file(p.Commit, PlanFile, 8*chalkconf.MaxSize) // indenting may have grown it
	}
	p.Base.Commit, _ = es.r.Here.Commit(p.Commit + "^2")
	if p.Base.Commit == "" && err == nil {
		p.Base.Commit, err = es.r.Here.Commit(p.Commit + "^")
	}
	return p, err
}

// Refresh fetches the base branch, against which a request is described. Without it, the last fetch serves.
func (es EpicStore) Refresh(ctx context.Context, base Base) {
	if tips, err := es.r.Remotes().tips(base.Branch); err != nil || !es.r.creator().within(base.Commit, tips) {
		_ = es.r.Remotes().fetchBase(ctx, base.Branch)
	}
}

// Commits reports whether the base has a file as the main checkout does, committed.
func (es EpicStore) Commits(base Base, file string) bool {
	committed, _ := es.r.files().file(base.Commit, file, chalkconf.MaxSize)
	onDisk, _ := os.ReadFile(filepath.Join(es.r.Main, file))
	return string(committed) == string(onDisk)
}
