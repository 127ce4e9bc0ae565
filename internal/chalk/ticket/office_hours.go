package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/chalk/lesson"
	"chock/internal/checkout"
	"chock/internal/session/workbench"
)

// MaxNote bounds a note, in bytes.
const MaxNote = 64 << 10

// OfficeHours holds office hours: the note resolves the lesson, and the work moves to a tutoring branch.
// It returns the exit code. After 0, the run is ready to resume.
// A note with no author is that of the person whom git names as the committer.
func (t *LockedTicket) OfficeHours(ctx context.Context, note Note) int {
	return t.closer().printNextSteps(func() error {
		if t.State.TakesAnswer() {
			return t.Answer(note.Key, note.Text)
		}
		d, tip, err := t.tutor().fixed()
		if err != nil {
			return err
		}
		if err := t.journal.admit(ctx); err != nil {
			return err
		}
		if err := t.follower().stopIfEnded(ctx); err != nil {
			return err
		}
		if err := t.settings.NeedRubric(); err != nil {
			return notReady(err)
		}
		if err := t.agents().chooseModels(ctx); err != nil {
			return err
		}
		_, committer, err := t.Repo.Here.Committer()
		if err != nil {
			return err
		}
		d.Lesson.Author = cmp.Or(note.Author, committer)
		if t.State.NoteAt, err = t.tutor().noteAlone(*d, tip); err != nil {
			return err
		}
		if err := t.journal.addNote(note.Text, d.Lesson.Author, d.Branch, tip); err != nil {
			return err
		}
		// Until an agent has made a rule of it, the note is the lesson.
		d.Lesson.State = lesson.Resolved
		d.Lesson.Note = joinNotes(d.Lesson.Note, note.Text)
		d.Lesson.Scope = lesson.Note
		d.Lesson.Rule = ""
		d.Unsaved = true
		t.State.Tip = tip
		if err := t.save(); err != nil {
			return err
		}
		err = t.tutor().distill(ctx, d)
		t.saveLessons()
		if err != nil {
			return err
		}
		branch, err := t.Repo.Remotes().newBranch(tutoring, t.State.Ticket, tip)
		if err != nil {
			return err
		}
		switchBranch := func(l *checkout.Locked) (string, error) {
			return l.Switch(ctx, branch, t.State.Ticket.owner())
		}
		if err := t.restorer().changeWorktree(ctx, t.Repo.Here.Root, switchBranch); err != nil {
			return err
		}
		t.State.closeDetentions()
		t.State.Phase = Idle
		t.State.Detail = ""
		t.State.Overruled = d.ForFindings
		t.State.Helped = true
		t.infof("the work moves to %s, and %s stays as it is", branch, d.Branch)
		return t.preparer().useBase(branch, tip)
	})
}

// tutor turns a person's fix into a lesson.
type tutor struct {
	t *LockedTicket
}

func (l *LockedTicket) tutor() tutor { return tutor{l} }

// fixed returns the detention whose branch is checked out, and the person's last commit there.
func (tu tutor) fixed() (d *Detention, tip string, _ error) {
	tip, branch, err := tu.t.Repo.Here.Head()
	if err != nil {
		return nil, "", err
	}
	if _, kind := OfBranch(branch); kind != detention {
		if open := tu.t.State.OpenDetention(); open != nil {
			return nil, "", notReadyf("office hours are held on the detention branch; "+
				"run `git switch %s`, and commit your fix there", open.Branch)
		}
		return nil, "", notReadyf("office hours are held on a detention branch, and %s is not in detention; "+
			"use `chalk run`", tu.t.State.Ticket)
	}
	changed, untracked, err := tu.t.Repo.files().uncommitted()
	if left := slices.Concat(changed, only(untracked,
		func(file string) bool { return !tu.t.preparer().isSetting(file) })); err != nil || len(left) > 0 {
		return nil, "", cmp.Or(err, notReadyf("your fix is not all committed (%s); "+
			"commit or remove that, and try again", text.Line(text.ListSome(left))))
	}
	if _, err := tu.t.Repo.files().specOnDisk(tu.t.State.Ticket); err != nil {
		return nil, "", err
	}
	i := slices.IndexFunc(tu.t.State.Detentions, func(d Detention) bool { return d.Branch == branch })
	if i < 0 {
		tu.t.Repo.Out.Warn("the run files do not know this detention, so the lesson will lack its failure")
		i = len(tu.t.State.Detentions)
		tu.t.State.Detentions = append(tu.t.State.Detentions, Detention{
			Branch: branch,
			Commit: tip,
			From:   tip,
			Lesson: lesson.Lesson{
				ID:         lesson.NewID(),
				Repository: tu.t.identity(),
				Ticket:     string(tu.t.State.Ticket),
				Created:    time.Now(),
				Reason:     "unknown",
			},
		})
	}
	return &tu.t.State.Detentions[i], tip, tu.unnoticed(tu.t.State.Detentions[i], tip)
}

// unnoticed refuses what the parked attempt did against the rules,
// unless the person has had a hand in those files since.
func (tu tutor) unnoticed(d Detention, tip string) error {
	parked, err := tu.t.Repo.Here.Changed(d.From, d.Commit)
	since, sinceErr := tu.t.Repo.Here.Changed(d.Commit, tip)
	if err := errors.Join(err, sinceErr); err != nil {
		return err
	}
	files := only(parked,
		func(file string) bool { return tu.t.preparer().isSetting(file) && !slices.Contains(since, file) })
	var did []string
	if len(files) > 0 {
		did = []string{"changed " + text.ListSome(files)}
	}
	before, _ := tu.t.Repo.files().specIn(d.From, tu.t.State.Ticket)
	after, _ := tu.t.Repo.files().specIn(d.Commit, tu.t.State.Ticket)
	now, _ := tu.t.Repo.files().specIn(tip, tu.t.State.Ticket)
	if change := after.Since(before); len(change.Removed) > 0 && now.Hash() == after.Hash() && !slices.Contains(since,
		tu.t.State.Ticket.Spec()) {
		files = append(files, tu.t.State.Ticket.Spec())
		did = append(did, describeBrokenSpec(change)[0])
	} else if gone := only(change.Removed,
		func(c string) bool { return slices.Contains(now.Since(before).Removed, c) }); len(gone) > 0 {
		tu.t.Repo.Out.Warn("the parked attempt removed or reworded checkpoints, and your fix leaves it so:\n" +
			bullets(gone))
	}
	if len(files) == 0 {
		return nil
	}
	return withAdvice{notReadyf("the parked attempt %s, and your fix leaves it so",
		text.Line(strings.Join(did, ", and "))),
		fmt.Sprintf("to undo that: git restore --source=%s --staged --worktree -- %s && "+
			"git commit -m 'Undo what the attempt may not do'; to keep it, commit an edit of your own there",
			git.Short(d.From), text.Line(text.ShellWords(files)))}
}

// distill has a cheap agent turn the note into a rule. Only a signal makes it fail.
func (tu tutor) distill(ctx context.Context, d *Detention) error {
	l := &d.Lesson
	if !tu.t.settings.Distill {
		tu.t.infof("no lesson distilled: CHALK_DISTILL is false, so your note is the lesson, for this repository")
		return nil
	}
	answer, err := tu.askForLesson(ctx, *d)
	rule := text.Flatten(answer.Rule, lesson.MaxRule)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		tu.t.infof("no lesson distilled: the agent failed (%v), so your note is the lesson, for this repository", err)
	case answer.Scope == lesson.Note:
		tu.t.infof("no lesson distilled: %s; your note is kept for this repository",
			strings.TrimRight(cmp.Or(rule, "it seems a one-off"), "."))
	case answer.Scope == lesson.Repo:
		l.Scope = answer.Scope
		l.Rule = rule
		tu.t.infof("lesson, recalled in this repository only: %s", rule)
	default:
		l.Scope = answer.Scope
		l.Rule = rule
		if private := l.IsPrivate(); private != "" {
			l.Scope = lesson.Repo
			tu.t.infof("lesson, recalled in this repository only, as it names %s: %s", private, rule)
		} else {
			tu.t.infof("lesson: %s", rule)
		}
	}
	return nil
}

func (tu tutor) askForLesson(ctx context.Context, d Detention) (answer lessonReport, _ error) {
	if err := tu.t.freshBench(ctx); err != nil {
		return answer, err
	}
	diff, err := tu.t.committer().diff(d.Commit, tu.t.State.Tip, Distill)
	if err != nil {
		return answer, err
	}
	var what task
	what.linef("Find the lesson in this fix.")
	what.quote("The failure:", "failure", d.Lesson.Reason+"\n"+d.Lesson.Output)
	what.quote("The person's note, which outranks the diff:", "person", d.Lesson.Note)
	what.quote("What they changed since the detention:", "diff", diff)
	if text.Blank(diff) {
		what.linef("\nThey committed nothing: the fix was made outside the repository.")
	}
	_, err = tu.t.agents().ask(ctx, Session{Kind: Distill}, workbench.Attempt{
		Commit: tu.t.State.Tip,
		Role:   lessonRole,
		Task:   what.String(),
		Report: reportLesson(&answer),
	})
	return answer, err
}
