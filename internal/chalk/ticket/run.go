package ticket

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"chock/internal/base/testreport"
	"chock/internal/base/text"
	"chock/internal/chalk/checklist"
)

// run is one run of a ticket.
type run struct {
	ticket *LockedTicket
	grader *grader
	// written is the spec as the person left it, and spec as the last passing loop did.
	written, spec   checklist.Spec
	textbook, notes string
	// baseline is the rubric's result where the run began, and before that on the last passing commit.
	baseline, before grade
	loops            int
}

// Run takes the ticket as far as it can go, says how that ended, and returns the exit code.
func (t *LockedTicket) Run(ctx context.Context) int {
	r := &run{ticket: t}
	ctx, t.abort = context.WithCancelCause(ctx)
	defer t.abort(nil)
	err := t.preparer().prepare(ctx)
	if err == nil {
		err = r.guarded(ctx)
	}
	if err == nil {
		t.State.Phase = Finished
		t.State.Detail = ""
		err = t.saveAndShare() // only the machine that has the ticket may open its request
		if err == nil {
			t.clearBench()
			err = t.requester().finishTicket(ctx)
		}
	}
	code := t.closer().end(ctx, err)
	t.closer().notify(context.WithoutCancel(ctx), code)
	return code
}

// saveAndShare is save for a state that the other machines must have.
func (t *LockedTicket) saveAndShare() error {
	if err := t.save(); err != nil {
		return err
	}
	return t.sharer().share()
}

// guarded makes an error in Chalk itself an error, so that the work is still parked.
func (r *run) guarded(ctx context.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v\n%s", cause, debug.Stack())
		}
	}()
	if err := r.begin(ctx); err != nil {
		return err
	}
	if len(r.spec.Open()) > 0 && r.ticket.settings.SpecCheck {
		if err := r.ticket.preparer().checkSpec(ctx, r.spec, false); err != nil {
			return err
		}
	}
	if d := r.ticket.State.OpenDetention(); d != nil {
		if merged, _ := r.ticket.Repo.Here.Contains(r.ticket.State.Tip, d.Commit); !merged {
			r.ticket.Repo.Out.Warn("this run starts from the last passing loop; the parked work stays on " + d.Branch)
		}
	}
	r.ticket.State.closeDetentions()
	for open := r.spec.Open(); len(open) > 0; open = r.spec.Open() {
		if err := r.workToward(ctx, loopGoal{checkpoint: open[0]}); err != nil {
			return err
		}
	}
	if !r.before.green() {
		return r.before.failure()
	}
	if n := r.ticket.State.uncounted(r.spec); n > 0 {
		r.ticket.last().Ticked += n
		r.ticket.record()
	}
	if err := r.review(ctx); err != nil {
		return err
	}
	if err := r.satisfyPushHook(ctx); err != nil {
		return err
	}
	noteDropped(r.ticket, r.before)
	return r.detainForCI(ctx)
}

// noteDropped finds the tests that have gone since the ticket's first run, by the spec's leave or a person's hand.
func noteDropped(t *LockedTicket, last grade) {
	first := testreport.Report{Listed: true}
	_ = read(t.folder, baselineFile, &first.Tests) // a rubric that names no tests has none
	t.State.Dropped = nil
	for _, test := range last.Lost(first) {
		t.State.Dropped = append(t.State.Dropped, test.String())
	}
}

// begin opens the workbench, and runs the set-up and the rubric on the base.
func (r *run) begin(ctx context.Context) (err error) {
	if err := r.ticket.committer().hookSpec(ctx); err != nil {
		return err
	}
	r.ticket.requester().nameForeign(ctx)
	if err := r.ticket.preparer().join(ctx); err != nil {
		return err
	}
	if r.spec, err = r.ticket.Repo.files().specIn(r.ticket.State.Tip, r.ticket.State.Ticket); err != nil {
		return notReady(err)
	}
	r.written = r.spec
	r.ticket.State.Title = cmp.Or(text.Flatten(r.spec.Title, 200), r.ticket.State.Title)
	r.textbook, _ = r.ticket.preparer().textbook() // prepare has read it
	r.readNotes(r.ticket.State.Tip)
	r.ticket.infof("running on %s: %d of %s open",
		r.ticket.State.Branch, len(r.spec.Open()), text.Count(len(r.spec.Checkpoints), "checkpoint"))
	if r.grader, err = r.ticket.start(ctx); err != nil {
		return err
	}
	if len(r.spec.Open()) > 0 {
		r.ticket.bench.PrepareCheckout()
	}
	r.ticket.warnIfNotStored(r.ticket.Repo.Store.Check())
	r.ticket.saveLessons()
	if _, err := r.ticket.Repo.Remotes().destination(ctx, r.ticket.settings); err != nil &&
		r.ticket.settings.AutoRequest {
		r.ticket.Repo.Out.Warn("as things stand, no request can be opened at the end: " + err.Error())
	}
	if r.baseline, err = r.grader.base(ctx, r.ticket.State.Tip); err != nil {
		return err
	}
	r.before = r.baseline
	if r.baseline.green() {
		r.ticket.State.Green = r.ticket.State.Tip
		r.ticket.infof("the rubric passes on the base%s", counted(r.baseline))
	} else {
		r.ticket.Repo.Out.Warn(fmt.Sprintf("the base is red: the %s before any work, which the agent is told\n%s",
			r.baseline.reason(),
			strings.TrimSpace(r.baseline.meaning()+"\n"+r.baseline.FirstError)))
	}
	if !r.baseline.Listed {
		r.ticket.Repo.Out.Warn(unnamedTests)
	}
	if exists(r.ticket.folder.path(baselineFile)) || !r.baseline.Listed {
		return nil
	}
	return write(r.ticket.folder, baselineFile, r.baseline.Tests)
}

// start marks the ticket as running, and gives it an empty workbench.
func (t *LockedTicket) start(ctx context.Context) (*grader, error) {
	t.State.Phase = Running
	t.State.Detail = ""
	t.State.Working = false
	if t.State.Shared {
		t.State.Machine, _ = os.Hostname()
	}
	if err := t.saveAndShare(); err != nil {
		return nil, err
	}
	if err := t.freshBench(ctx); err != nil {
		return nil, err
	}
	for _, refusal := range t.bench.Permissions().Refusals() {
		t.screen.Warn(text.Line(refusal))
	}
	return newGrader(t), nil
}

func newGrader(t *LockedTicket) *grader {
	return &grader{desk: t.bench, settings: t.settings, folder: t.folder, screen: t.screen}
}

func counted(g grade) string {
	if !g.Listed {
		return ""
	}
	return " (" + text.Count(len(g.Tests), "test") + ")"
}

func (r *run) readNotes(tree string) {
	data, err := r.ticket.Repo.files().file(tree, r.ticket.State.Ticket.notes(), checklist.MaxSize)
	r.notes = text.Clean(data)
	if err != nil {
		r.ticket.screen.Warn(fmt.Sprintf("%s is left out of the task: %v", r.ticket.State.Ticket.notes(), err))
	}
}
