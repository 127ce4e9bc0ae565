package ticket

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/agent/tool"
	"chock/internal/base/text"
	"chock/internal/chalk/checklist"
	"chock/internal/session/workbench"
)

//go:embed prompts/draft.txt
var draftRole string

// questionsHeading starts a draft's questions. A person who answers them in the spec itself removes it.
const questionsHeading = "## Open questions"

// specReport is a draft. It has no field for a rubric, and its spec starts with the title, so it cannot name one.
type specReport struct {
	Title       string   `json:"title"`
	Context     string   `json:"context"`
	Checkpoints []string `json:"checkpoints,omitempty"`
	Questions   findings `json:"questions,omitempty"`
}

func (r specReport) Check() error {
	switch {
	case text.Blank(r.Title):
		return errors.New(`"title" is empty`)
	case len(r.Checkpoints) == 0 && len(r.Questions) == 0:
		return errors.New(`give at least one checkpoint, or a question`)
	}
	return r.outline().Check()
}

func (r specReport) outline() checklist.Outline {
	return checklist.Outline{Title: text.Flatten(r.Title, 200), Context: r.Context, Checkpoints: r.Checkpoints}
}

// spec is the whole file.
func (r specReport) spec(from Source) string {
	outline := r.outline()
	if from.Issue != 0 {
		outline.Lead = fmt.Sprintf("Drafted by an agent from [%v](%s).", from, text.Line(from.URL))
	}
	spec := outline.Markdown()
	if len(r.Questions) > 0 {
		spec += "\n" + questionsHeading + "\n\n" + bullets(r.Questions) + "\n"
	}
	return text.Escape(spec)
}

func reportSpec(into *specReport) *tool.Report {
	return tool.NewReport("report_spec", "Give the spec, and end your session.", `{"type":"object","properties":{
		"title":{"type":"string"},
		"context":{"type":"string","description":"All that the agent must know, in Markdown"},
		"checkpoints":{"type":"array","items":{"type":"string"},"description":"The steps, in order"},
		"questions":{"type":"array","items":{"type":"string"},"description":"Only what a person must decide first"}
	},"required":["title","context"]}`, into)
}

// drafter has an agent write a ticket's spec from its source.
type drafter struct {
	t *LockedTicket
}

func (l *LockedTicket) drafter() drafter { return drafter{l} }

// Draft drafts the spec if that is due, and returns the exit code. Open questions make that [ExitNotReady].
func (t *LockedTicket) Draft(ctx context.Context) int {
	return t.closer().printNextSteps(func() error {
		if err := t.preparer().locate(); err != nil {
			return err
		}
		if err := t.drafter().ensureSpec(ctx); err != nil {
			return err
		}
		t.requester().nameForeign(ctx)
		t.infof("next: read %s, and edit it as you like; then run:", t.drafter().specPath())
		t.Repo.Out.Paste("cd " + text.ShellWord(t.State.Worktree) + " && chalk run --detach")
		return nil
	})
}

func (d drafter) specPath() string { return filepath.Join(d.t.State.Worktree, d.t.State.Ticket.Spec()) }

// ensureSpec returns nil once the ticket has a spec with no open question.
func (d drafter) ensureSpec(ctx context.Context) (err error) {
	s := d.t.State
	if s.Intake == nil {
		return nil
	}
	if !s.Intake.Drafted {
		err = d.draft(ctx)
	}
	if err == nil {
		err = d.checkQuestions()
	}
	if err != nil {
		s.Detail = err.Error()
		d.t.closer().finishRun(phaseAfter(ExitCode(err)))
	}
	return err
}

func (d drafter) checkQuestions() error {
	in := d.t.State.Intake
	if len(in.Questions) == 0 {
		return nil
	}
	if spec, err := d.t.Repo.files().specOnDisk(d.t.State.Ticket); err == nil &&
		!strings.Contains(spec.Source, "\n"+questionsHeading) {
		in.Questions = nil
		return nil
	}
	return withAdvice{
		notReadyf("the spec has %s:\n%s", text.Count(len(in.Questions), "open question"), bullets(in.Questions)),
		fmt.Sprintf("in %s, run `chalk office-hours -m 'your answers'`; or settle them in %s, "+
			"remove its %q section, and run `chalk run`",
			d.t.State.Worktree, d.t.State.Ticket.Spec(), questionsHeading),
	}
}

func (d drafter) draft(ctx context.Context) error {
	s := d.t.State
	if exists(d.specPath()) { // a person's edits are read by the agent, and stay in the history
		if err := d.t.preparer().commitSpec(ctx); err != nil {
			return err
		}
	}
	if s.Intake.Report == nil {
		s.Intake.Report = d.loggedReport()
	}
	if _, err := d.t.Repo.files().specOnDisk(s.Ticket); err == nil && s.Intake.Report == nil &&
		len(s.Intake.Answers) == 0 {
		s.Intake.Drafted = true // no draft came about, and a person has written the spec instead
		return nil
	}
	if s.Intake.Report == nil {
		if err := d.ask(ctx); err != nil {
			return err
		}
	}
	report := s.Intake.Report
	if err := d.commit(ctx, report.spec(s.Intake.Source)); err != nil {
		return err
	}
	s.Title = text.Line(report.outline().Title)
	s.Phase = Idle
	s.Detail = ""
	s.Intake.Questions = report.Questions
	s.Intake.Drafted = true
	s.Intake.Report = nil
	d.t.infof("drafted %s, with %s (%s)",
		s.Ticket.Spec(), text.Count(len(report.Checkpoints), "checkpoint"), s.Spent().CostText())
	return d.t.save()
}

// loggedReport returns the draft of a session that was stopped after its model had answered, or nil.
func (d drafter) loggedReport() *specReport {
	s := d.t.State
	for _, one := range slices.Backward(s.Sessions[min(s.Intake.Since, len(s.Sessions)):]) {
		var answer specReport
		if one.Kind == Drafting && d.t.Repo.giveLoggedReport(one.ID, reportSpec(&answer)) {
			return &answer
		}
	}
	return nil
}

// ask runs the session, and stores its report before anything else is done with it.
func (d drafter) ask(ctx context.Context) error {
	t := d.t
	if text.Blank(t.State.Intake.Title + t.State.Intake.Text) {
		return notReadyf("the text of %v is not on this machine; draft it where the ticket was made",
			t.State.Intake.Source)
	}
	if broke := (&run{ticket: t}).outOfMoney(failure{}); broke != nil {
		return withAdvice{notReadyf("the spec was not drafted: %s", broke.reason), broke.next}
	}
	if err := t.agents().chooseModels(ctx); err != nil {
		return err
	}
	if err := t.Repo.files().checkSigning(t.State.Tip); err != nil {
		return err
	}
	what, err := d.task()
	if err != nil {
		return err
	}
	defer t.clearBench()
	if err := t.start(ctx); err != nil {
		return err
	}
	t.infof("drafting the spec from %v", t.State.Intake.Source)
	var answer specReport
	job := workbench.Attempt{Commit: t.State.Tip, Role: draftRole, Task: what, Report: reportSpec(&answer)}
	_, err = t.agents().ask(ctx, Session{Kind: Drafting}, job)
	if job.Report.Given() {
		t.State.Intake.Report = &answer
		return cmp.Or(t.save(), context.Cause(ctx))
	}
	if s, stopped := errors.AsType[*stopError](err); stopped {
		remedy := strings.ReplaceAll(s.remedy, "make the checkpoint smaller", "narrow the issue")
		return withAdvice{notReadyf("the spec was not drafted (%v)", s), remedy + "; then run the same command again"}
	}
	return err
}

func (d drafter) task() (string, error) {
	s := d.t.State
	textbook, err := d.t.preparer().textbook()
	var what task
	what.linef("Draft the spec of ticket %s.", s.Ticket)
	what.quote("What is asked for:", "issue", s.Intake.shown())
	what.quote("The tests are run by:", "rubric", d.t.settings.TestCmd)
	what.quote("The project's textbook, whose rules hold for every ticket:", "textbook", textbook)
	if earlier, err := d.t.Repo.files().specIn(s.Tip, s.Ticket); err == nil {
		what.quote("The spec so far, which a person may have edited. Keep what still holds:", "spec",
			text.Cut(earlier.Source, maxQuoted))
	}
	for _, a := range s.Intake.Answers {
		if len(a.Questions) > 0 {
			what.quote("An earlier draft stopped at this:", "questions", bullets(a.Questions))
		}
		what.quote("A person answered, which outranks the issue. Put what they decided in the spec:", "person", a.Note)
	}
	return what.String(), err
}

// commit puts a spec on the ticket's branch, unless a command that was killed has done so. The front matter that a
// person gave the spec stays.
func (d drafter) commit(ctx context.Context, spec string) error {
	s := d.t.State
	repo := d.t.Repo
	earlier, _ := repo.files().specIn(s.Tip, s.Ticket) // a first draft has none before it
	spec = earlier.Rubric.FrontMatter() + spec
	if earlier.Source == spec {
		s.Unhooked = s.Tip
		return nil
	}
	commit, err := repo.Here.Refs().Keep(s.Ticket.startRef(), s.Tip, func() (string, error) {
		tree, err := repo.Here.TreeWithFile(s.Tip, s.Ticket.Spec(), spec)
		if err != nil {
			return "", err
		}
		return repo.files().signedTree(tree, s.draftMessage(d.t.subject(draftsSpec)), s.Tip)
	})
	if err != nil {
		return err
	}
	if err := d.t.restorer().moveBranch(ctx, s.Tip, commit, "chalk: draft the spec"); err != nil {
		return err
	}
	s.Tip = commit
	s.Unhooked = commit
	return repo.Here.Refs().DeleteRefs(s.Ticket.startRef())
}
