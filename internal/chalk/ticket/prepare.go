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
func (t *LockedTicket) prepare(ctx context.Context) error {
	if err := t.settings.NeedRubric(); err != nil {
		return notReady(err)
	}
	if err := t.locate(); err != nil {
		return err
	}
	if err := t.chooseModels(ctx); err != nil {
		return err
	}
	if _, err := t.Repo.specOnDisk(t.State.Ticket); err != nil {
		return err
	}
	if _, err := t.textbook(); err != nil {
		return err
	}
	if _, err := config.LoadProject(t.Repo.rootWith(config.ProjectFile)); err != nil {
		return notReady(err)
	}
	return t.commitSpec(ctx)
}

// locate checks that the worktree is on the branch that has the ticket's work, and notes where that is.
func (t *LockedTicket) locate() (err error) {
	tip, branch, err := t.Repo.Here.Head()
	if err != nil {
		return err
	}
	if _, kind := OfBranch(branch); kind == detention {
		return notReadyf("%s holds parked work; commit your fix there, then run: chalk office-hours -m 'the cause, and the fix'", branch)
	}
	recorded, err := t.Repo.local(t.State.Branch)
	if err != nil {
		return err
	}
	if t.State.Branch != branch && recorded != "" {
		if has, err := t.Repo.Here.Contains(tip, recorded); !has {
			return cmp.Or(err, notReadyf("the ticket's work has moved to %s; run: git switch %[1]s", t.State.Branch))
		}
	}
	return t.useBase(branch, tip)
}

func (t *LockedTicket) useBase(branch, tip string) (err error) {
	t.State.Branch = branch
	t.State.Tip = tip
	t.State.Worktree = t.Repo.Here.Root
	if t.settings.BaseBranch != "" || len(t.Repo.tips(t.State.Base)) == 0 {
		t.State.Base, err = t.Repo.baseBranch(t.settings.BaseBranch)
	}
	return err
}

// isSetting picks the files that are read from the worktree, committed or not, and that no attempt may change.
func (t *LockedTicket) isSetting(file string) bool {
	lower := strings.ToLower(file) // as a filesystem that ignores case sees it
	return text.Within(lower, chalkconf.Dir) || lower == config.ProjectFile || file == t.settings.Textbook || slices.Contains(t.settingFiles, file)
}

func (t *LockedTicket) commitSpec(ctx context.Context) error {
	changed, untracked, err := t.Repo.uncommitted()
	if err != nil {
		return err
	}
	isSpec := func(file string) bool { return file == t.State.Ticket.Spec() || file == t.State.Ticket.notes() }
	isOther := func(file string) bool { return !isSpec(file) && !t.isSetting(file) }
	if others := only(changed, isOther); len(others) > 0 {
		return notReadyf("the worktree has uncommitted changes, which the agent would not see (%s); commit or stash them", text.Line(text.Some(others)))
	}
	if others := only(untracked, isOther); len(others) > 0 {
		t.screen.Warn("the agent cannot see files that are not committed: " + text.Line(text.Some(others)))
	}
	files := only(slices.Concat(changed, untracked), isSpec)
	committed, err := t.Repo.file(t.State.Tip, t.State.Ticket.Spec(), checklist.MaxSize)
	if _, fromGit := errors.AsType[*git.Error](err); fromGit {
		return err
	}
	if committed == nil { // git may ignore it
		files = append(files, t.State.Ticket.Spec())
	}
	if len(files) == 0 {
		return nil
	}
	if err := t.Repo.commitFiles(ctx, t.State.Ticket, "write the spec", files...); err != nil {
		return notReady(err)
	}
	t.infof("committed your changes to %s", t.State.Ticket.Spec())
	t.State.Tip, err = t.Repo.Here.Commit("HEAD")
	t.State.Unhooked = t.State.Tip
	return err
}

func only(items []string, keep func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return !keep(item) })
}

func (t *LockedTicket) textbook() (string, error) {
	name := t.settings.Textbook
	path, err := config.ProjectPath(t.Repo.rootWith(name), name)
	if path == "" {
		if err == nil && name != chalkconf.Textbook {
			err = fmt.Errorf("CHALK_TEXTBOOK names %s, which does not exist", name)
		}
		return "", notReady(err)
	}
	data, err := text.ReadFile(path, chalkconf.MaxSize)
	whole := text.Clean(data)
	if len(whole) > maxQuoted {
		t.screen.Warn(fmt.Sprintf("%s is %s, so its middle is cut to leave %s", name, text.Size(int64(len(whole))), text.Size(maxQuoted)))
	}
	return text.Cut(whole, maxQuoted), notReady(err)
}
