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

// park commits all the work on a detention branch. With always, it makes one even if there is no new work.
func (t *LockedTicket) park(ctx context.Context, s *failure, always bool) (ok bool) {
	t.Repo.Out.Activity("parking the work")
	t.State.Detail = s.reason
	commit, unfit, err := t.gather(ctx, s)
	if err == nil && commit == t.State.Tip && !always && len(unfit) == 0 {
		t.rest(Stopped)
		t.Repo.Out.Alert(strings.Join(append([]string{s.reason + "; there was nothing to park"}, s.details...), "\n"))
		t.Repo.Out.Alert("next: go on with `chalk run`")
		return true
	}
	var branch string
	if err == nil {
		branch, commit, err = t.detentionBranch(commit)
	}
	t.Repo.Out.Alert("DETENTION: " + s.reason)
	if len(s.details) > 0 {
		t.Repo.Out.Info(strings.Join(s.details, "\n"))
	}
	t.Repo.Out.Alert("next: " + s.remedy())
	if err != nil {
		t.State.Phase = Failed
		t.Repo.Out.Alert("the work could not be parked: " + err.Error())
		if fault.NoSpace(err) && t.State.Working {
			t.keepBench()
			t.infof("the workspace is kept; make room on the disk, and the next chalk command parks the work")
			return false
		}
		t.keepFiles()
		return false
	}
	t.detain(s, branch, commit, t.State.Shared && !t.checkShareable(ctx, commit))
	if s.unread {
		t.Repo.Out.Paste("cd " + text.ShellWord(t.State.Worktree) + " && chalk submit")
		return true
	}
	pushed := "nothing"
	if t.State.Shared {
		pushed = "no branch"
	}
	t.infof("the work is on %s, and %s was pushed; to take it from there:", branch, pushed)
	if s.unmerged {
		t.Repo.Out.Paste("cd "+text.ShellWord(t.State.Worktree)+" && git switch "+t.State.Branch+" && git merge "+branch, "chalk run")
	} else {
		t.Repo.Out.Paste(ToOfficeHours(t.State.Worktree, branch)...)
	}
	if len(unfit) > 0 {
		t.Repo.Out.Warn("the attempt left what a commit cannot carry: " + text.Line(text.Some(unfit)))
		t.keepFiles()
	}
	return true
}

// ToOfficeHours are the commands that take a person to parked work, and on from it.
func ToOfficeHours(worktree, branch string) []string {
	return []string{"cd " + text.ShellWord(worktree) + " && git switch " + text.ShellWord(branch), "chalk office-hours -m 'the cause, and the fix'   # once your fix is committed"}
}

// gather commits the agent's files. It returns the tip if they hold nothing new.
func (t *LockedTicket) gather(ctx context.Context, s *failure) (commit string, unfit []string, _ error) {
	if t.bench == nil {
		if err := t.openBench(ctx); err != nil && t.State.Working {
			return "", nil, err
		}
	}
	if !t.State.Working {
		return t.State.Tip, nil, nil
	}
	if !t.bench.Used() {
		return "", nil, errors.New("its workspace is missing")
	}
	work, err := t.capture(ctx)
	if err != nil || len(work.Changed) == 0 {
		return t.State.Tip, work.Unfit, err
	}
	// A kill may have come between the branch's move and the record of it.
	landed, err := t.Repo.local(t.State.Branch)
	if err != nil {
		return "", nil, err
	}
	missing, err := t.Repo.Here.Changed(landed, work.Tree)
	if err != nil || len(missing) == 0 {
		return t.State.Tip, work.Unfit, err
	}
	commit, err = t.commitWork(work, "park unfinished work", s.reason)
	return commit, work.Unfit, err
}

// detentionBranch puts parked work on a branch. If a run made such a branch and died before it recorded that,
// it returns that one, with its commit.
func (t *LockedTicket) detentionBranch(commit string) (branch, parked string, _ error) {
	tree, err := t.Repo.Here.Run("rev-parse", commit+"^{tree}")
	if err != nil {
		return "", "", err
	}
	pattern := fmt.Sprintf("refs/heads/%s/%s-*", detention, t.State.Ticket)
	out, err := t.Repo.Here.Run("for-each-ref", "--format=%(refname:strip=2) %(objectname) %(tree) %(parent)", pattern)
	if err != nil {
		return "", "", err
	}
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		name, _ := OfBranch(fields[0])
		recorded := slices.ContainsFunc(t.State.Detentions, func(d Detention) bool { return d.Branch == fields[0] })
		if name == t.State.Ticket && !recorded && slices.Equal(fields[2:], []string{tree, t.State.Tip}) {
			return fields[0], fields[1], nil
		}
	}
	branch, err = t.Repo.newBranch(detention, t.State.Ticket, commit)
	return branch, commit, err
}

// keepBench leaves the ticket marked as running, so that the next command finds the desk and parks its work.
func (t *LockedTicket) keepBench() {
	t.State.Phase = Running
	if t.bench != nil {
		t.bench.Close()
		t.bench = nil
	}
}

func (t *LockedTicket) detain(s *failure, branch, commit string, withheld bool) {
	l := lesson.Lesson{ID: lesson.NewID(), State: lesson.Open, Repository: t.identity(), Ticket: string(t.State.Ticket), Created: time.Now(),
		Reason: s.reason, Output: text.Valid(s.evidence()), FirstError: s.failure.FirstError}
	if l.FirstError != "" {
		l.Fingerprint = s.failure.Fingerprint()
	}
	t.State.closeDetentions()
	t.State.Phase = Detained
	t.State.Overruled = false
	t.State.Detentions = append(t.State.Detentions, Detention{Branch: branch, Commit: commit, From: t.State.Tip, Next: s.remedy(), Open: true,
		Unread: s.unread, Withheld: withheld, Passing: s.passing, ForFindings: s.ofFindings, Lesson: l, Unsaved: true})
	_ = t.save() // before the database, which may be slow; the last save reports a fault
	t.saveLessons()
}

// keepFiles moves the agent's files out of the desk, which the next run clears.
func (t *LockedTicket) keepFiles() {
	files := workbench.AgentFiles(t.folder.path(deskFolder), t.benchName())
	kept := t.folder.path(fmt.Sprint("kept-", time.Now().UnixNano()))
	if err := os.Rename(files, kept); errors.Is(err, fs.ErrNotExist) {
		t.infof("the workspace is gone; %s has every loop that passed", t.State.Branch)
		return
	} else if err != nil {
		kept = files
		t.keepBench()
	}
	t.infof("the workspace is kept in %s; to copy the work out:", kept)
	t.Repo.Out.Paste(fmt.Sprintf("tar -C %s --exclude=.git -cf - . | tar -C %s -xf -", text.ShellWord(kept), text.ShellWord(t.State.Worktree)))
}
