package ticket

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"chock/internal/base/fault"
	"chock/internal/base/text"
	"chock/internal/chalk/lesson"
	"chock/internal/session/workbench"
)

// parker saves the work of a ticket that needs a person.
type parker struct {
	t *LockedTicket
}

func (l *LockedTicket) parker() parker { return parker{l} }

// park commits all the work on a detention branch. With always, it makes one even if there is no new work.
func (pk parker) park(ctx context.Context, s *failure, always bool) (ok bool) {
	pk.t.Repo.Out.Activity("parking the work")
	pk.t.State.Detail = s.reason
	commit, unfit, err := pk.gather(ctx, s)
	if err == nil && commit == pk.t.State.Tip && !always && len(unfit) == 0 {
		pk.t.closer().finishRun(Stopped)
		pk.t.Repo.Out.Alert(strings.Join(append([]string{s.reason + "; there was nothing to park"}, s.details...),
			"\n"))
		pk.t.Repo.Out.Alert("next: go on with `chalk run`")
		return true
	}
	var branch string
	if err == nil {
		branch, commit, err = pk.detentionBranch(commit)
	}
	pk.t.Repo.Out.Alert("DETENTION: " + s.reason)
	if len(s.details) > 0 {
		pk.t.Repo.Out.Info(strings.Join(s.details, "\n"))
	}
	pk.t.Repo.Out.Alert("next: " + s.remedy())
	if err != nil {
		pk.t.State.Phase = Failed
		pk.t.Repo.Out.Alert("the work could not be parked: " + err.Error())
		if fault.NoSpace(err) && pk.t.State.Working {
			pk.keepBench()
			pk.t.infof("the workspace is kept; make room on the disk, and the next chalk command parks the work")
			return false
		}
		pk.keepFiles()
		return false
	}
	pk.detain(s, branch, commit, pk.t.State.Shared && !pk.t.sharer().checkShareable(ctx, commit))
	if s.unread {
		pk.t.Repo.Out.Paste("cd " + text.ShellWord(pk.t.State.Worktree) + " && chalk submit")
		return true
	}
	pk.t.showNearestLessons(s)
	pushed := "nothing"
	if pk.t.State.Shared {
		pushed = "no branch"
	}
	pk.t.infof("the work is on %s, and %s was pushed; to take it from there:", branch, pushed)
	if s.unmerged {
		pk.t.Repo.Out.Paste("cd "+text.ShellWord(pk.t.State.Worktree)+" && git switch "+pk.t.State.Branch+
			" && git merge "+branch, "chalk run")
	} else {
		pk.t.Repo.Out.Paste(ToOfficeHours(pk.t.State.Worktree, branch)...)
	}
	if len(unfit) > 0 {
		pk.t.Repo.Out.Warn("the attempt left what a commit cannot carry: " + text.Line(text.ListSome(unfit)))
		pk.keepFiles()
	}
	return true
}

// ToOfficeHours are the commands that take a person to parked work, and on from it.
func ToOfficeHours(worktree, branch string) []string {
	return []string{
		"cd " + text.ShellWord(worktree) + " && git switch " + text.ShellWord(branch),
		"chalk office-hours -m 'the cause, and the fix'   # once your fix is committed",
	}
}

// gather commits the agent's files. It returns the tip if they hold nothing new.
func (pk parker) gather(ctx context.Context, s *failure) (commit string, unfit []string, _ error) {
	if pk.t.bench == nil {
		if err := pk.t.openBench(ctx); err != nil && pk.t.State.Working {
			return "", nil, err
		}
	}
	if !pk.t.State.Working {
		return pk.t.State.Tip, nil, nil
	}
	if !pk.t.bench.Used() {
		return "", nil, errors.New("its workspace is missing")
	}
	work, err := pk.t.committer().capture(ctx)
	if err != nil || len(work.Changed) == 0 {
		return pk.t.State.Tip, work.Unfit, err
	}
	// A kill may have come between the branch's move and the record of it.
	landed, err := pk.t.Repo.Remotes().local(pk.t.State.Branch)
	if err != nil {
		return "", nil, err
	}
	missing, err := pk.t.Repo.Here.Changed(landed, work.Tree)
	if err != nil || len(missing) == 0 {
		return pk.t.State.Tip, work.Unfit, err
	}
	commit, err = pk.t.committer().commitWork(work, pk.t.State.attempted(), parkedMark+s.reason)
	if errors.Is(err, errUnsigned) { // a locked key must not cost the work
		pk.t.Repo.Out.Warn(err.Error() + "; the parked commit is not signed")
		commit, err = pk.t.bench.Keep(func() (string, error) {
			message := pk.t.State.workMessage(pk.t.subject(pk.t.State.attempted()), parkedMark+s.reason)
			return pk.t.Repo.files().commitTree(work.Tree, message, pk.t.State.parents()...)
		})
	}
	return commit, work.Unfit, err
}

// detentionBranch puts parked work on a branch. If a run made such a branch and died before it recorded that,
// it returns that one, with its commit.
func (pk parker) detentionBranch(commit string) (branch, parked string, _ error) {
	tree, err := pk.t.Repo.Here.Run("rev-parse", commit+"^{tree}")
	if err != nil {
		return "", "", err
	}
	pattern := fmt.Sprintf("refs/heads/%s/%s-*", detention, pk.t.State.Ticket)
	out, err := pk.t.Repo.Here.Run("for-each-ref", "--format=%(refname:strip=2) %(objectname) %(tree) %(parent)",
		pattern)
	if err != nil {
		return "", "", err
	}
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		name, _ := OfBranch(fields[0])
		recorded := slices.ContainsFunc(pk.t.State.Detentions, func(d Detention) bool { return d.Branch == fields[0] })
		if name == pk.t.State.Ticket && !recorded && slices.Equal(fields[2:], []string{tree, pk.t.State.Tip}) {
			return fields[0], fields[1], nil
		}
	}
	branch, err = pk.t.Repo.Remotes().newBranch(detention, pk.t.State.Ticket, commit)
	return branch, commit, err
}

// keepBench leaves the ticket marked as running, so that the next command finds the workbench and parks its work.
func (pk parker) keepBench() {
	pk.t.State.Phase = Running
	if pk.t.bench != nil {
		pk.t.bench.Close()
		pk.t.bench = nil
	}
}

func (pk parker) detain(s *failure, branch, commit string, withheld bool) {
	l := lesson.Lesson{
		ID:         lesson.NewID(),
		State:      lesson.Open,
		Repository: pk.t.identity(),
		Ticket:     string(pk.t.State.Ticket),
		Created:    time.Now(),
		Reason:     s.reason,
		Output:     text.Valid(s.evidence()),
		FirstError: s.failure.FirstError,
	}
	if l.FirstError != "" {
		l.Fingerprint = s.failure.Fingerprint()
	}
	pk.t.State.closeDetentions()
	pk.t.State.Phase = Detained
	pk.t.State.Overruled = false
	pk.t.State.Detentions = append(pk.t.State.Detentions, Detention{
		Branch:      branch,
		Commit:      commit,
		From:        pk.t.State.Tip,
		Next:        s.remedy(),
		Open:        true,
		Unread:      s.unread,
		Withheld:    withheld,
		Passing:     s.passing,
		ForFindings: s.ofFindings,
		Lesson:      l,
		Unsaved:     true,
	})
	pk.t.journal.note()
	_ = pk.t.save() // before the database, which may be slow; the last save reports an error
	pk.t.saveLessons()
}

// keepFiles moves the agent's files out of the workbench, which the next run clears.
func (pk parker) keepFiles() {
	files := workbench.AgentFiles(pk.t.folder.path(deskFolder), pk.t.benchName())
	kept := pk.t.folder.path(fmt.Sprint("kept-", time.Now().UnixNano()))
	if err := os.Rename(files, kept); errors.Is(err, fs.ErrNotExist) {
		pk.t.infof("the workspace is gone; %s has every loop that passed", pk.t.State.Branch)
		return
	} else if err != nil {
		kept = files
		pk.keepBench()
	}
	pk.t.infof("the workspace is kept in %s; to copy the work out:", kept)
	pk.t.Repo.Out.Paste(fmt.Sprintf("tar -C %s --exclude=.git -cf - . | tar -C %s -xf -",
		text.ShellWord(kept), text.ShellWord(pk.t.State.Worktree)))
}
