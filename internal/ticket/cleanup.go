package ticket

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"chock/internal/git"
	"chock/internal/text"
)

// Sweep is what a clean-up would do.
type Sweep struct {
	repo      *Repo
	worktrees []string
	// Safe branches are merged or pushed. Unsafe ones hold work that is nowhere else, or are detentions.
	Safe, Unsafe []string
	commits      map[string]string
}

// PlanSweep looks at the worktrees and branches of every ticket that is not running.
func (r *Repo) PlanSweep() (*Sweep, error) {
	settings, err := r.Settings()
	if err != nil {
		return nil, err
	}
	refs, err := r.Here.Run("for-each-ref", "--format=%(refname:strip=2)%00%(objectname)%00%(worktreepath)%00", "refs/heads/"+home, "refs/heads/"+tutoring, "refs/heads/"+detention)
	if err != nil {
		return nil, err
	}
	s := &Sweep{repo: r, commits: map[string]string{}}
	for entry := range strings.SplitSeq(refs+"\n", "\x00\n") {
		fields := strings.Split(entry, "\x00")
		name, kind := OfBranch(fields[0])
		if name == "" || !s.frees(name, fields[2]) {
			continue
		}
		state, err := r.Folder(name).Load()
		if err != nil {
			return nil, err
		}
		base, _ := r.baseBranch(cmp.Or(state.Base, settings.BaseBranch)) // with none, nothing counts as merged
		remote, _ := r.Remote()
		pushed, _ := r.Here.Commit("refs/remotes/" + remote + "/" + name.Branch())
		if s.commits[fields[0]] = fields[1]; kind != detention && r.within(fields[1], append(r.tips(base), pushed, state.Pushed)) {
			s.Safe = append(s.Safe, fields[0])
		} else {
			s.Unsafe = append(s.Unsafe, fields[0])
		}
	}
	return s, nil
}

// frees reports whether a branch will be in no worktree, and notes the one that goes for that.
func (s *Sweep) frees(name Name, worktree string) bool {
	r, why := s.repo, ""
	switch _, running := r.Folder(name).Holder(); {
	case running:
		why = "it is running"
	case worktree == "":
		return true
	case worktree == r.Here.Root:
		why = "you are in it"
	case !text.Within(worktree, r.worktrees()):
		why = "Chalk did not make it"
	case exists(worktree):
		if changed, untracked, err := r.at(worktree).uncommitted(); err != nil || len(changed)+len(untracked) > 0 {
			why = "it has uncommitted work"
		}
	}
	if why == "" {
		s.worktrees = append(s.worktrees, worktree)
	} else if worktree != "" {
		r.Voice.Say(fmt.Sprintf("kept %s: %s", text.Line(worktree), why))
	}
	return why == ""
}

// Do removes the clean worktrees and the safe branches, and with all the rest.
func (s *Sweep) Do(all bool) (err error) {
	r, branches := s.repo, s.Safe
	for _, dir := range s.worktrees {
		if _, removeErr := r.Here.Run("worktree", "remove", "--", dir); removeErr != nil {
			err = errors.Join(err, removeErr)
		} else {
			r.Voice.Say("removed " + text.Line(dir))
		}
	}
	_ = os.Remove(r.worktrees()) // if it is empty
	if all {
		branches = slices.Concat(s.Safe, s.Unsafe)
	} else if len(s.Unsafe) > 0 {
		r.Voice.Say("kept the unmerged and detention branches, which --all deletes: " + text.Some(s.Unsafe))
	}
	for _, branch := range branches {
		if r.local(branch) != s.commits[branch] {
			r.Voice.Say("kept " + branch + ": it moved meanwhile")
		} else if _, deleteErr := r.Here.Run("branch", "--quiet", "-D", "--", branch); deleteErr != nil {
			err = errors.Join(err, deleteErr)
		} else {
			r.Voice.Say(fmt.Sprintf("deleted %s, which was at %s", branch, git.Short(s.commits[branch])))
		}
	}
	if len(s.worktrees)+len(branches) == 0 {
		r.Voice.Say("there is nothing to clean up")
	}
	return errors.Join(err, r.closeSwept())
}

// closeSwept brings the run files in line with the branches that are left.
func (r *Repo) closeSwept() (err error) {
	for _, name := range r.Names() {
		t, holdErr := r.hold(name, nil, 0)
		if holdErr != nil {
			continue // it is running
		}
		if d := t.OpenDetention(); d != nil && r.local(d.Branch) == "" {
			t.Phase, d.Open = Stopped, false
		}
		if r.local(t.Branch) == "" && t.OpenDetention() == nil && t.Phase != Running {
			t.Phase, t.Detail = Closed, ""
		}
		err = errors.Join(err, t.save())
		t.Release()
	}
	return err
}
