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
	*Held
	grader *grader
	// written is the spec as the person left it, and spec as the last passing loop did.
	written, spec   checklist.Spec
	textbook, notes string
	// baseline is the rubric's result where the run began, and before that on the last passing commit.
	baseline, before grade
	loops            int
}

// Run takes the ticket as far as it can go, says how that ended, and returns the exit code.
func (t *Held) Run(ctx context.Context) int {
	r := &run{Held: t}
	ctx, t.abort = context.WithCancelCause(ctx)
	defer t.abort(nil)
	err := t.prepare(ctx)
	if err == nil {
		err = r.guarded(ctx)
	}
	if err == nil {
		t.Phase = Finished
		t.Detail = ""
		err = t.saveAndShare() // only the machine that has the ticket may open its request
		if err == nil {
			t.clearDesk()
			err = t.deliver(ctx)
		}
	}
	code := t.end(ctx, err)
	t.notify(context.WithoutCancel(ctx), code)
	return code
}

// saveAndShare is save for a state that the other machines must have.
func (t *Held) saveAndShare() error {
	if err := t.save(); err != nil {
		return err
	}
	return t.share()
}

// guarded makes a fault in Chalk itself an error, so that the work is still parked.
func (r *run) guarded(ctx context.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v\n%s", cause, debug.Stack())
		}
	}()
	if err := r.begin(ctx); err != nil {
		return err
	}
	if len(r.spec.Open()) > 0 && r.settings.SpecCheck {
		if err := r.checkSpec(ctx, r.spec, false); err != nil {
			return err
		}
	}
	if d := r.OpenDetention(); d != nil {
		if merged, _ := r.Here.Contains(r.Tip, d.Commit); !merged {
			r.Voice.Warn("this run starts from the last passing loop; the parked work stays on " + d.Branch)
		}
	}
	r.closeDetentions()
	for open := r.spec.Open(); len(open) > 0; open = r.spec.Open() {
		if err := r.reach(ctx, goal{checkpoint: open[0]}); err != nil {
			return err
		}
	}
	if !r.before.green() {
		return r.before.setback()
	}
	if n := r.uncounted(r.spec); n > 0 {
		r.last().Ticked += n
		r.record()
	}
	if err := r.review(ctx); err != nil {
		return err
	}
	if err := r.satisfyPushHook(ctx); err != nil {
		return err
	}
	r.noteDropped(r.before)
	return r.detainForCI(ctx)
}

// noteDropped finds the tests that have gone since the ticket's first run, by the spec's leave or a person's hand.
func (t *Held) noteDropped(last grade) {
	first := testreport.Report{Listed: true}
	_ = read(t.folder, baselineFile, &first.Tests) // a rubric that names no tests has none
	t.Dropped = nil
	for _, test := range last.Lost(first) {
		t.Dropped = append(t.Dropped, test.String())
	}
}

// begin opens the desk, and runs the set-up and the rubric on the base.
func (r *run) begin(ctx context.Context) (err error) {
	if err := r.hookSpec(ctx); err != nil {
		return err
	}
	r.nameForeign(ctx)
	if err := r.join(ctx); err != nil {
		return err
	}
	if r.spec, err = r.specIn(r.Tip, r.Ticket); err != nil {
		return notReady(err)
	}
	r.written, r.Title = r.spec, cmp.Or(text.Flat(r.spec.Title, 200), r.Title)
	r.textbook, _ = r.Held.textbook() // prepare has read it
	r.readNotes(r.Tip)
	r.sayf("running on %s: %d of %s open", r.Branch, len(r.spec.Open()), text.Count(len(r.spec.Checkpoints), "checkpoint"))
	if r.grader, err = r.start(ctx); err != nil {
		return err
	}
	if len(r.spec.Open()) > 0 {
		r.desk.PrepareCheckout()
	}
	r.stored(r.Store.Check())
	r.saveLessons()
	if _, err := r.destination(ctx, r.settings); err != nil && r.settings.AutoRequest {
		r.Voice.Warn("as things stand, no request can be opened at the end: " + err.Error())
	}
	if r.baseline, err = r.grader.base(ctx, r.Tip); err != nil {
		return err
	}
	r.before = r.baseline
	if r.baseline.green() {
		r.Green = r.Tip
		r.sayf("the rubric passes on the base%s", counted(r.baseline))
	} else {
		r.Voice.Warn(fmt.Sprintf("the base is red: the %s before any work, which the agent is told\n%s", r.baseline.reason(),
			strings.TrimSpace(r.baseline.meaning()+"\n"+r.baseline.FirstError)))
	}
	if !r.baseline.Listed {
		r.Voice.Warn(unnamedTests)
	}
	if exists(r.folder.path(baselineFile)) || !r.baseline.Listed {
		return nil
	}
	return write(r.folder, baselineFile, r.baseline.Tests)
}

// start marks the ticket as running, and gives it an empty desk.
func (t *Held) start(ctx context.Context) (*grader, error) {
	t.Phase = Running
	t.Detail = ""
	t.Working = false
	if t.Shared {
		t.Machine, _ = os.Hostname()
	}
	if err := t.saveAndShare(); err != nil {
		return nil, err
	}
	if err := t.freshDesk(ctx); err != nil {
		return nil, err
	}
	for _, refusal := range t.desk.Refusals() {
		t.screen.Warn(text.Line(refusal))
	}
	return t.grader(), nil
}

func (t *Held) grader() *grader {
	return &grader{desk: t.desk, settings: t.settings, folder: t.folder, screen: t.screen}
}

func counted(g grade) string {
	if !g.Listed {
		return ""
	}
	return " (" + text.Count(len(g.Tests), "test") + ")"
}

func (r *run) readNotes(tree string) {
	data, err := r.file(tree, r.Ticket.notes(), checklist.MaxSize)
	r.notes = text.Clean(data)
	if err != nil {
		r.screen.Warn(fmt.Sprintf("%s is left out of the task: %v", r.Ticket.notes(), err))
	}
}
