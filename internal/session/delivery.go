package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/session/apply"
	"chock/internal/workspace"
)

// Delivery holds the flags that say where a run's work starts from, and how it comes back.
type Delivery struct {
	// Base, if set, names the commit to start from in place of HEAD.
	Base string
	// Branch, if set, is the branch that the work goes to.
	Branch string
	// Mode, if set, replaces the project's way to apply work.
	Mode config.ApplyMode
	// Request has the work pushed, and a pull request opened.
	Request bool
}

// Check returns an error if the flags cannot work in a project. AtHome is false for a host's copy of the project,
// which has no login for the forge.
func (d Delivery) Check(ctx context.Context, project *workspace.Project, atHome bool) error {
	if d == (Delivery{}) {
		return nil
	}
	if err := project.RequireGit(); err != nil {
		return fmt.Errorf("%w, so --base, --branch, --apply and --pr cannot be used", err)
	}
	if d.Mode == config.Files && (d.Branch != "" || d.Request) {
		return errors.New("--apply files makes no commit, so it goes with neither --branch nor --pr")
	}
	if d.Request && atHome {
		remote, err := workspace.FindRemote(project, "")
		if err == nil { // a missing login is better found before the work than after it
			_, err = apply.ConnectForge(ctx, project, remote)
		}
		if err != nil {
			return fmt.Errorf("--pr cannot work: %w", err)
		}
	}
	if d.Branch != "" {
		return project.Refs().CheckBranchName(d.Branch)
	}
	return nil
}

// asFiles reports whether work comes back uncommitted under a mode. A branch or a request needs commits.
func (d Delivery) asFiles(mode config.ApplyMode) bool {
	return mode == config.Files && d.Branch == "" && !d.Request
}

// origin returns what a new workspace starts from.
func (d Delivery) origin(project *workspace.Project) (o workspace.Origin, err error) {
	head, current, err := project.Head()
	if err != nil {
		return o, err
	}
	o = workspace.Origin{Base: head, Branch: cmp.Or(d.Branch, current)}
	if d.Branch != "" {
		tip, err := project.Commit("refs/heads/" + d.Branch)
		if err != nil {
			return o, err
		}
		o.Base = cmp.Or(tip, head)
	}
	if d.Base != "" {
		if o, err = d.atBase(project, o, head); err != nil {
			return o, err
		}
	}
	o.Apart = o.Branch != current || o.Branch == "" && o.Base != head
	return o, nil
}

// atBase moves an origin to the commit that --base names. Without --branch, the work is for the branch of that name,
// or for the current one if that has the commit already, or else for none.
func (d Delivery) atBase(project *workspace.Project, o workspace.Origin, head string) (_ workspace.Origin, err error) {
	if strings.HasPrefix(d.Base, "-") {
		return o, exit.Misusef("--base needs a branch, a tag or a commit")
	}
	if o.Base, err = project.Commit(d.Base); err != nil {
		return o, err
	}
	if o.Base == "" {
		return o, exit.Misusef("--base %s names no commit of this project; fetch it first", text.Truncate(d.Base, 100))
	}
	if d.Branch != "" {
		return o, nil
	}
	refs, err := project.Refs().List()
	if err != nil {
		return o, err
	}
	if refs.Branch(d.Base) != "" {
		o.Branch = d.Base
		return o, nil
	}
	isEarlier, err := project.Contains(head, o.Base)
	if !isEarlier {
		o.Branch = ""
	}
	return o, err
}
