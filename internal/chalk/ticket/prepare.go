package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/chalk/chalkconf"
	"chock/internal/chalk/checklist"
	"chock/internal/config"
)

// prepare checks all that can be checked at once, and commits the spec if the person has not.
func (pp preparer) prepare(ctx context.Context) error {
	if err := pp.t.journal.admit(ctx); err != nil {
		return err
	}
	if err := pp.t.follower().stopIfEnded(ctx); err != nil {
		return err
	}
	if err := pp.t.settings.NeedRubric(); err != nil {
		return notReady(err)
	}
	if err := pp.locate(); err != nil {
		return err
	}
	if err := pp.t.follower().catchUp(ctx); err != nil {
		return err
	}
	if err := pp.t.agents().chooseModels(ctx); err != nil {
		return err
	}
	if err := pp.t.drafter().ensureSpec(ctx); err != nil {
		return err
	}
	spec, err := pp.t.Repo.files().specOnDisk(pp.t.State.Ticket)
	if err != nil {
		return err
	}
	if _, err := pp.textbook(); err != nil {
		return err
	}
	if _, err := config.LoadProject(pp.t.Repo.rootWith(config.ProjectFile)); err != nil {
		return notReady(err)
	}
	if err := pp.t.Repo.files().checkSigning(pp.t.State.Tip); err != nil {
		return err
	}
	if err := pp.commitSpec(ctx); err != nil {
		return err
	}
	return pp.useRubric(spec)
}

// locate checks that the worktree is on the branch that has the ticket's work, and notes where that is.
func (pp preparer) locate() (err error) {
	tip, branch, err := pp.t.Repo.Here.Head()
	if err != nil {
		return err
	}
	if _, kind := OfBranch(branch); kind == detention {
		return notReadyf("%s holds parked work; "+
			"commit your fix there, then run: chalk office-hours -m 'the cause, and the fix'", branch)
	}
	recorded, err := pp.t.Repo.Remotes().local(pp.t.State.Branch)
	if err != nil {
		return err
	}
	if pp.t.State.Branch != branch && recorded != "" {
		if has, err := pp.t.Repo.Here.Contains(tip, recorded); !has {
			return cmp.Or(err, notReadyf("the ticket's work has moved to %s; run: git switch %[1]s", pp.t.State.Branch))
		}
	}
	return pp.useBase(branch, tip)
}

func (pp preparer) useBase(branch, tip string) (err error) {
	pp.t.State.Branch = branch
	pp.t.State.Tip = tip
	pp.t.State.Worktree = pp.t.Repo.Here.Root
	if pp.keepsBase() {
		return nil
	}
	if pp.t.settings.BaseBranch == "" {
		if found, err := pp.t.Repo.Remotes().has(pp.t.State.Base); found || err != nil {
			return err
		}
	}
	pp.t.State.Base, err = pp.t.Repo.Remotes().baseBranch(pp.t.settings.BaseBranch)
	return err
}

// isSetting picks the files that are read from the worktree, committed or not, and that no attempt may change.
func (pp preparer) isSetting(file string) bool {
	lower := strings.ToLower(file) // as a filesystem that ignores case sees it
	return text.Within(lower, chalkconf.Dir) || lower == config.ProjectFile || file == pp.t.settings.Textbook ||
		slices.Contains(pp.t.settingFiles, file)
}

func (pp preparer) commitSpec(ctx context.Context) error {
	changed, untracked, err := pp.t.Repo.files().uncommitted()
	if err != nil {
		return err
	}
	isSpec := func(file string) bool { return file == pp.t.State.Ticket.Spec() || file == pp.t.State.Ticket.notes() }
	isOther := func(file string) bool { return !isSpec(file) && !pp.isSetting(file) }
	if others := only(changed, isOther); len(others) > 0 {
		return notReadyf("the worktree has uncommitted changes, which the agent would not see (%s); "+
			"commit or stash them", text.Line(text.ListSome(others)))
	}
	if others := only(untracked, isOther); len(others) > 0 {
		pp.t.screen.Warn("the agent cannot see files that are not committed: " + text.Line(text.ListSome(others)))
	}
	files := only(slices.Concat(changed, untracked), isSpec)
	committed, err := pp.t.Repo.files().file(pp.t.State.Tip, pp.t.State.Ticket.Spec(), checklist.MaxSize)
	if _, fromGit := errors.AsType[*git.Error](err); fromGit {
		return err
	}
	if committed == nil { // git may ignore it
		files = append(files, pp.t.State.Ticket.Spec())
	}
	if len(files) == 0 {
		return nil
	}
	if err := pp.t.Repo.files().commitFiles(ctx, pp.t.State.Ticket, pp.t.subject(writesSpec), files...); err != nil {
		return notReady(err)
	}
	pp.t.infof("committed your changes to %s", pp.t.State.Ticket.Spec())
	pp.t.State.Tip, err = pp.t.Repo.Here.Commit("HEAD")
	pp.t.State.Unhooked = pp.t.State.Tip
	return err
}

func only(items []string, keep func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return !keep(item) })
}

func (pp preparer) textbook() (string, error) {
	name := pp.t.settings.Textbook
	path, err := config.ProjectPath(pp.t.Repo.rootWith(name), name)
	if path == "" {
		if err == nil && name != chalkconf.Textbook {
			err = fmt.Errorf("CHALK_TEXTBOOK names %s, which does not exist", name)
		}
		return "", notReady(err)
	}
	data, err := text.ReadFile(path, chalkconf.MaxSize)
	whole := text.Clean(data)
	if len(whole) > maxQuoted {
		pp.t.screen.Warn(fmt.Sprintf("%s is %s, so its middle is cut to leave %s",
			name, text.Size(int64(len(whole))), text.Size(maxQuoted)))
	}
	return text.Cut(whole, maxQuoted), notReady(err)
}
