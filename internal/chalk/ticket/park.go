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
func (t *Held) park(ctx context.Context, s *setback, always bool) (ok bool) {
	t.Voice.Activity("parking the work")
	t.Detail = s.reason
	commit, unfit, err := t.gather(ctx, s)
	if err == nil && commit == t.Tip && !always && len(unfit) == 0 {
		t.rest(Stopped)
		t.Voice.Alert(strings.Join(append([]string{s.reason + "; there was nothing to park"}, s.details...), "\n"))
		t.Voice.Alert("next: go on with `chalk run`")
		return true
	}
	var branch string
	if err == nil {
		branch, commit, err = t.detentionBranch(commit)
	}
	t.Voice.Alert("DETENTION: " + s.reason)
	if len(s.details) > 0 {
		t.Voice.Info(strings.Join(s.details, "\n"))
	}
	t.Voice.Alert("next: " + s.remedy())
	if err != nil {
		t.Phase = Failed
		t.Voice.Alert("the work could not be parked: " + err.Error())
		if fault.NoSpace(err) && t.Working {
			t.keepDesk()
			t.sayf("the workspace is kept; make room on the disk, and the next chalk command parks the work")
			return false
		}
		t.keepFiles()
		return false
	}
	t.detain(s, branch, commit, t.Shared && !t.mayTravel(ctx, commit))
	if s.unread {
		t.Voice.Paste("cd " + text.ShellWord(t.Worktree) + " && chalk submit")
		return true
	}
	pushed := "nothing"
	if t.Shared {
		pushed = "no branch"
	}
	t.sayf("the work is on %s, and %s was pushed; to take it from there:", branch, pushed)
	if s.unmerged {
		t.Voice.Paste("cd "+text.ShellWord(t.Worktree)+" && git switch "+t.Branch+" && git merge "+branch, "chalk run")
	} else {
		t.Voice.Paste(ToOfficeHours(t.Worktree, branch)...)
	}
	if len(unfit) > 0 {
		t.Voice.Warn("the attempt left what a commit cannot carry: " + text.Line(text.Some(unfit)))
		t.keepFiles()
	}
	return true
}

// ToOfficeHours are the commands that take a person to parked work, and on from it.
func ToOfficeHours(worktree, branch string) []string {
	return []string{"cd " + text.ShellWord(worktree) + " && git switch " + text.ShellWord(branch), "chalk office-hours -m 'the cause, and the fix'   # once your fix is committed"}
}

// gather commits the agent's files. It returns the tip if they hold nothing new.
func (t *Held) gather(ctx context.Context, s *setback) (commit string, unfit []string, _ error) {
	if t.desk == nil {
		if err := t.openDesk(ctx); err != nil && t.Working {
			return "", nil, err
		}
	}
	if !t.Working {
		return t.Tip, nil, nil
	}
	if !t.desk.Used() {
		return "", nil, errors.New("its workspace is missing")
	}
	work, err := t.capture(ctx)
	if err != nil || len(work.Changed) == 0 {
		return t.Tip, work.Unfit, err
	}
	// A kill may have come between the branch's move and the record of it.
	landed, err := t.local(t.Branch)
	if err != nil {
		return "", nil, err
	}
	missing, err := t.Here.Changed(landed, work.Tree)
	if err != nil || len(missing) == 0 {
		return t.Tip, work.Unfit, err
	}
	commit, err = t.commitWork(work, "park unfinished work", s.reason)
	return commit, work.Unfit, err
}

// detentionBranch puts parked work on a branch. If a run made such a branch and died before it recorded that,
// it returns that one, with its commit.
func (t *Held) detentionBranch(commit string) (branch, parked string, _ error) {
	tree, err := t.Here.Run("rev-parse", commit+"^{tree}")
	if err != nil {
		return "", "", err
	}
	pattern := fmt.Sprintf("refs/heads/%s/%s-*", detention, t.Ticket)
	out, err := t.Here.Run("for-each-ref", "--format=%(refname:strip=2) %(objectname) %(tree) %(parent)", pattern)
	if err != nil {
		return "", "", err
	}
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		name, _ := OfBranch(fields[0])
		recorded := slices.ContainsFunc(t.Detentions, func(d Detention) bool { return d.Branch == fields[0] })
		if name == t.Ticket && !recorded && slices.Equal(fields[2:], []string{tree, t.Tip}) {
			return fields[0], fields[1], nil
		}
	}
	branch, err = t.newBranch(detention, t.Ticket, commit)
	return branch, commit, err
}

// keepDesk leaves the ticket marked as running, so that the next command finds the desk and parks its work.
func (t *Held) keepDesk() {
	t.Phase = Running
	if t.desk != nil {
		t.desk.Close()
		t.desk = nil
	}
}

func (t *Held) detain(s *setback, branch, commit string, withheld bool) {
	l := lesson.Lesson{ID: lesson.NewID(), State: lesson.Open, Repository: t.identity(), Ticket: string(t.Ticket), Created: time.Now(),
		Reason: s.reason, Output: text.Valid(s.evidence()), FirstError: s.failure.FirstError}
	if l.FirstError != "" {
		l.Fingerprint = s.failure.Fingerprint()
	}
	t.closeDetentions()
	t.Phase = Detained
	t.Overruled = false
	t.Detentions = append(t.Detentions, Detention{Branch: branch, Commit: commit, From: t.Tip, Next: s.remedy(), Open: true,
		Unread: s.unread, Withheld: withheld, Passing: s.passing, ForFindings: s.ofFindings, Lesson: l, Unsaved: true})
	_ = t.save() // before the database, which may be slow; the last save reports a fault
	t.saveLessons()
}

// keepFiles moves the agent's files out of the desk, which the next run clears.
func (t *Held) keepFiles() {
	files := workbench.AgentFiles(t.folder.path(deskFolder), t.deskName())
	kept := t.folder.path(fmt.Sprint("kept-", time.Now().UnixNano()))
	if err := os.Rename(files, kept); errors.Is(err, fs.ErrNotExist) {
		t.sayf("the workspace is gone; %s has every loop that passed", t.Branch)
		return
	} else if err != nil {
		kept = files
		t.keepDesk()
	}
	t.sayf("the workspace is kept in %s; to copy the work out:", kept)
	t.Voice.Paste(fmt.Sprintf("tar -C %s --exclude=.git -cf - . | tar -C %s -xf -", text.ShellWord(kept), text.ShellWord(t.Worktree)))
}
