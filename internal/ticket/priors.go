package ticket

import (
	"cmp"
	"fmt"

	"chock/internal/git"
	"chock/internal/text"
)

// Prior is the finished work of a ticket that another comes after.
type Prior struct {
	Ticket Name   `json:"ticket"`
	Commit string `json:"commit"`
}

// join merges the work that the ticket comes after. A *setback means that a person must.
func (t *Held) join() error {
	for _, p := range t.After {
		if t.From != "" || t.within(p.Commit, []string{t.Tip}) { // later, a person may rebase
			continue
		}
		committer, _, err := t.Here.Committer()
		if err != nil {
			return err
		}
		_, _ = t.Here.Run("merge", "--abort") // a killed run may have begun one
		if _, err := committer.Run("merge", "--quiet", "--no-edit", "--no-gpg-sign", "--no-verify-signatures", "--no-autostash", "--commit", "--no-squash", "--ff",
			"-m", fmt.Sprintf("%s: merge %s", t.Ticket, p.Ticket), p.Commit); err != nil {
			files, _ := t.Here.Run("diff", "--name-only", "-z", "--diff-filter=U")
			_, _ = t.Here.Run("merge", "--abort")
			return clash(p, cmp.Or(text.Some(git.SplitZ(files)), err.Error()))
		}
		if t.Tip, err = t.Here.Commit("HEAD"); err != nil {
			return err
		}
		t.sayf("merged the work of %s", p.Ticket)
	}
	if len(t.After) > 0 {
		t.From = cmp.Or(t.From, t.Tip)
	}
	return nil
}

func clash(p Prior, where string) *setback {
	return about(fmt.Sprintf("the work of %s could not be merged (%s)", p.Ticket, text.Flat(where, 300)),
		fmt.Sprintf("on the detention branch, run `git merge %s`, resolve it, and commit", git.Short(p.Commit)), "merge conflict: "+where)
}

// ownStart is the commit after which the ticket's own work begins.
func (t *Held) ownStart() (string, error) {
	fork, err := t.forkPoint(t.Base, t.Tip)
	if t.From != "" && t.within(t.From, []string{t.Tip}) && t.within(fork, []string{t.From}) {
		return t.From, nil
	}
	return fork, err
}
