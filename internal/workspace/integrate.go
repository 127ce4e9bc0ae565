package workspace

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"chock/internal/config"
	"chock/internal/git"
	"chock/internal/text"
)

// Obstacle is why work stays at its ref. The project is as it was.
type Obstacle string

func (o Obstacle) Error() string { return string(o) }

// Store copies the offered commits into the project, at the session's ref.
func (w *Workspace) Store(o *Offer) error {
	for _, n := range o.nested {
		if err := n.ws.Store(n.Offer); err != nil {
			return fmt.Errorf("in the submodule %s: %w", n.ws.sub, err)
		}
	}
	if err := errors.Join(w.sendLFS(o, w.Base), w.send(o, o.Head)); err != nil {
		return err
	}
	_, err := w.Project.Run("update-ref", "--create-reflog", "-m", "chock: approved", w.Ref(), o.Head)
	return err
}

func (w *Workspace) send(o *Offer, id string) error {
	return transfer(w.Project.Repo, func(pack io.Writer) error {
		return o.review.Stream(strings.NewReader(revisions(id, o.Tip, w.Base)), pack, packArgs...)
	})
}

// Plan says how stored work is to join the branch.
type Plan struct {
	Mode config.ApplyMode
	// Title is the subject of a squashed commit.
	Title string
	// PolicyApproved says that a person agreed to a change to chock.zon.
	PolicyApproved bool
}

// Integrate builds the result aside, then fast-forwards the checked-out branch
// to it. It returns where the branch was and is, or an Obstacle.
func (w *Workspace) Integrate(o *Offer, plan Plan) (from, to string, err error) {
	// Sessions that end together take turns, so that none finds the branch moving under it.
	if turn, err := os.Open(w.Project.gitDir); err == nil {
		defer turn.Close()
		_ = syscall.Flock(int(turn.Fd()), syscall.LOCK_EX) // without it, a moved branch is still noticed
	}
	if from, err = w.target(o); err != nil {
		return "", "", err
	}
	if to, err = w.build(o, from, plan); err != nil || to == from {
		return from, to, err
	}
	changed, err := o.review.Changed(from, to)
	if err != nil {
		return "", "", err
	}
	if !plan.PolicyApproved && slices.ContainsFunc(changed, w.policyTest()) {
		return "", "", Obstacle("the result would change " + config.ProjectFile + ", which needs a person's yes")
	}
	if err := w.send(o, to); err != nil {
		return "", "", err
	}
	if now, err := w.target(o); err != nil {
		return "", "", err
	} else if now != from {
		return "", "", Obstacle(o.Branch + " moved while the result was being built")
	}
	return from, to, w.fastForward(o, from, to, changed)
}

// policyTest recognises chock.zon, and the file that it links to.
func (w *Workspace) policyTest() func(path string) bool {
	linked, _ := config.ProjectPath(w.Project.Root, config.ProjectFile)
	return func(path string) bool {
		return strings.EqualFold(path, config.ProjectFile) || filepath.Join(w.Project.Root, path) == linked
	}
}

// target returns the branch's tip, if the checkout is still fit to take the offer.
func (w *Workspace) target(o *Offer) (string, error) {
	p := w.Project
	for _, state := range [][2]string{
		{"MERGE_HEAD", "merge"}, {"rebase-merge", "rebase"}, {"rebase-apply", "rebase"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"BISECT_LOG", "bisect"},
	} {
		if exists(filepath.Join(p.gitDir, state[0])) {
			return "", Obstacle("the project has an unfinished " + state[1])
		}
	}
	tip, branch, err := p.Head()
	switch {
	case err != nil:
		return "", err
	case branch == "":
		return "", Obstacle("the project has a detached HEAD")
	case branch != o.Branch:
		return "", Obstacle("the checked-out branch changed to " + branch + " after the question was asked")
	}
	if kept, err := p.Contains(tip, o.Tip); err != nil {
		return "", err
	} else if !kept {
		return "", Obstacle(branch + " was rewritten after the question was asked")
	}
	return tip, nil
}

// build makes, in the review repository, the commit that tip is to become.
func (w *Workspace) build(o *Offer, tip string, plan Plan) (string, error) {
	r := o.review
	if there, err := r.Contains(tip, o.Head); err != nil || there {
		return tip, err
	}
	result := o.Head
	if ahead, err := r.Contains(o.Head, tip); err != nil {
		return "", err
	} else if !ahead {
		if result, err = w.combine(o, tip, plan.Mode); err != nil {
			return "", err
		}
	}
	if plan.Mode != config.Squash {
		return result, nil
	}
	if changed, err := r.Changed(tip, result); err != nil || len(changed) == 0 {
		return tip, err
	}
	message, err := r.Input(revisions(o.Head, tip, o.upstream), "log", "--stdin", "--reverse", "--no-merges", "--format=%B")
	if err != nil {
		return "", err
	}
	if len(o.Commits) > 1 {
		message = plan.Title + "\n\n" + message
	}
	commit := []string{"commit-tree", result + "^{tree}"}
	if tip != "" {
		commit = append(commit, "-p", tip)
	}
	return r.Input(strings.TrimSpace(message)+"\n", commit...)
}

// combine joins two lines of history. The review repository has no hooks,
// drivers or filters, so the attributes in the agent's commits start nothing.
func (w *Workspace) combine(o *Offer, tip string, mode config.ApplyMode) (string, error) {
	r := o.review
	start, join := tip, []string{"merge", "--quiet", "--allow-unrelated-histories", "-m", "Merge Chock session " + w.ID(), o.Head}
	if o.upstream != "" {
		start, join = o.Head, []string{"rebase", "--quiet", "--onto", tip, o.upstream}
	} else if mode == config.Rebase {
		start, join = o.Head, []string{"rebase", "--quiet", tip}
	}
	if _, err := r.Run("checkout", "--quiet", "--force", "--detach", start); err != nil {
		return "", err
	}
	if _, err := r.Run(join...); err != nil {
		if out, _ := r.Run("diff-files", "--name-only", "-z", "--diff-filter=U"); out != "" {
			return "", Obstacle(fmt.Sprintf("it conflicts with %s in %s", o.Branch, text.Some(slices.Compact(git.SplitZ(out)))))
		}
		return "", err
	}
	return r.Commit("HEAD")
}

// DirtyRef keeps the uncommitted work that an integration replaced.
func (w *Workspace) DirtyRef() string { return "refs/chock-dirty/" + w.ID() }

// fastForward is the one place where the project's files change.
func (w *Workspace) fastForward(o *Offer, from, to string, changed []string) error {
	lfs := w.Project.usesLFS(o.review.settings)
	r := withoutFilters(w.Project.Repo, o.review.settings, lfs).WithConfig("branch."+o.Branch+".mergeoptions=").
		WithEnv("GIT_REFLOG_ACTION=chock "+w.ID(), "GIT_LFS_SKIP_SMUDGE=1")
	yielding, undo, err := w.makeWay(r, from, to, changed)
	if err != nil {
		return err
	}
	if from == "" { // with no commit yet, git would overwrite ignored files
		for _, path := range among(changed, yielding, false) {
			if exists(filepath.Join(w.Project.Root, path)) {
				return errors.Join(Obstacle("local changes would be lost: "+path), undo())
			}
		}
	}
	_, err = r.Run("merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures", to)
	if failed, ok := errors.AsType[*git.Error](err); ok {
		err = obstacleIn(failed)
	}
	if err != nil {
		return errors.Join(err, undo())
	}
	if lfs && len(changed) > 0 && w.Project.fillPointers(r, changed) != nil {
		o.FollowUps = append(o.FollowUps, "git lfs checkout")
	}
	return nil
}

func obstacleIn(failed *git.Error) Obstacle {
	var paths []string
	for line := range strings.Lines(failed.Stderr) {
		if strings.HasPrefix(line, "\t") {
			paths = append(paths, strings.TrimSpace(line))
		}
	}
	if len(paths) > 0 {
		return Obstacle("local changes would be lost: " + text.Some(paths))
	}
	return Obstacle("git would not fast-forward: " + failed.Words())
}

// withoutFilters keeps the agent's attributes from starting one of the user's filter programs.
// A project that uses LFS needs that one, to tell a large file from a changed one.
func withoutFilters(r git.Repo, s settings, keepLFS bool) git.Repo {
	for key := range s {
		if dot := strings.LastIndexByte(key, '.'); strings.HasPrefix(key, "filter.") && dot > len("filter") && (!keepLFS || key[:dot] != "filter.lfs") {
			name := key[:dot]
			r = r.WithConfig(name+".smudge=", name+".clean=", name+".process=", name+".required=false")
		}
	}
	return r
}
