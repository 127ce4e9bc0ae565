package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/workspace"
)

const skeleton = `# %s

## Context

<!-- What is wanted and why, where in the code it belongs, and what must not change. -->

## Checkpoints

<!-- One task-list line for each step, in order. Each is small, clear, and shown by a test. -->

`

// What the commits of a spec say.
const (
	beginsSpec = "begin the spec"
	writesSpec = "write the spec"
	draftsSpec = "draft the spec"
)

// creator makes the branch, the worktree and the spec of a new ticket.
type creator struct {
	r *Repo
}

func (r *Repo) creator() creator { return creator{r} }

func (cr creator) worktrees() string { return cr.r.anchor() + ".worktrees" }

func (cr creator) worktreeOf(name Name) string { return filepath.Join(cr.worktrees(), string(name)) }

// addWorktree checks a branch out, and with a start makes it first.
func (cr creator) addWorktree(dir, branch, start string) error {
	worktreeChanges.Lock()
	defer worktreeChanges.Unlock()
	cr.r.Out.Activity("checking the worktree out")
	return cr.r.Here.Worktrees().AddWorktree(dir, branch, start)
}

// New makes a ticket's worktree, branch and spec, and returns the worktree.
// A ticket whose worktree was removed gets it back.
func (r *Repo) New(ctx context.Context, name Name, title string) (string, error) {
	settings, err := r.Settings()
	if err != nil {
		return "", err
	}
	base, err := r.Remotes().freshBase(ctx, settings)
	if err != nil {
		return "", err
	}
	dir := r.creator().worktreeOf(name)
	if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil && exists(dir) {
		return "", notReadyf("%s exists already, and was left as it is; go on there, or choose another name", dir)
	}
	t, err := r.lock(name, nil, 0)
	if err != nil {
		return "", notReady(err)
	}
	defer t.Release()
	t.settings = settings
	branch, start, isNew, err := t.preparer().startingPoint(base)
	if err != nil {
		return "", err
	}
	if err := r.creator().addWorktree(dir, branch, start); err != nil {
		return "", notReady(err)
	}
	if isNew {
		t.State = &State{Format: stateFormat, Ticket: name, Title: title, Phase: Idle, Base: base.Branch}
		if t.State.Tip, err = r.Remotes().local(branch); err != nil {
			return "", err
		}
		t.State.Start = r.Remotes().startFrom(Base{Branch: base.Branch, Commit: t.State.Tip})
	} else {
		t.infof("%s exists, so the worktree goes on from it", branch)
		if t.State.Phase == Closed && !t.State.Ended() {
			t.State.Phase = Idle
		}
	}
	t.State.Branch = branch
	t.State.Worktree = dir
	t.State.Base = cmp.Or(t.State.Base, base.Branch)
	if err := t.save(); err != nil {
		return "", err
	}
	worktree, err := r.creator().in(dir)
	if err != nil {
		return "", err
	}
	if in := t.State.Intake; in != nil && !in.Drafted {
		t.infof("next: `chalk run` in %s drafts the spec", dir)
		return dir, nil
	}
	if err := worktree.creator().writeSpec(name, title, t.subject(beginsSpec)); err != nil {
		return "", err
	}
	t.infof("made the worktree %s, on %s, for a request into %s", dir, branch, t.State.Base)
	t.requester().nameForeign(ctx)
	if err := settings.NeedRubric(); err != nil {
		r.Out.Warn(err.Error())
	}
	t.infof("next: write the checkpoints in %s, then run:", filepath.Join(dir, name.Spec()))
	r.Out.Paste("cd " + text.ShellWord(dir) + " && chalk run --detach")
	return dir, nil
}

// startingPoint returns the branch to check out, and the commit to make it at if it does not exist.
func (pp preparer) startingPoint(base Base) (branch, start string, isNew bool, _ error) {
	for _, branch := range []string{pp.t.State.Branch, pp.t.State.Ticket.Branch()} {
		if tip, err := pp.t.Repo.Remotes().local(branch); tip != "" || err != nil {
			return branch, "", false, err
		}
	}
	branch = pp.t.State.Ticket.Branch()
	pushed, err := pp.t.Repo.Remotes().tips(branch)
	if err != nil || len(pushed) == 0 {
		return branch, base.Commit, true, err
	}
	merged, err := pp.t.Repo.Remotes().tips(base.Branch)
	if err != nil || pp.t.Repo.creator().within(pushed[0], merged) {
		return branch, base.Commit, true, err
	}
	return branch, pushed[0], false, nil
}

// in returns the repository as seen from a worktree.
// Unlike at, it never falls back on this one, so it is fit for writing.
func (cr creator) in(worktree string) (*Repo, error) {
	here, err := workspace.FindProject(worktree)
	if err != nil {
		return nil, err
	}
	if resolved, _ := filepath.EvalSymlinks(worktree); here.Root != resolved || here.GitDir() != cr.r.Here.GitDir() {
		return nil, fmt.Errorf("%s is not a worktree of this repository; move it away, and try again", worktree)
	}
	other := *cr.r
	other.Here = here
	return &other, nil
}

// within reports whether a commit is in the history of any of some others.
func (cr creator) within(commit string, others []string) bool {
	return slices.ContainsFunc(others, func(other string) bool {
		has, _ := cr.r.Here.Contains(other, commit) // one that has gone has nothing
		return has
	})
}

func (cr creator) writeSpec(name Name, title, subject string) error {
	err := checkout.CreateFile(cr.r.Here.Root, name.Spec(), strings.NewReader(fmt.Sprintf(skeleton, title)), 0o644)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return cr.r.files().commitFiles(context.Background(), name, subject, name.Spec())
}
