package ticket

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"chock/internal/base/text"
	"chock/internal/chalk/checklist"
	"chock/internal/proof"
)

// run is one run of a ticket.
type run struct {
	ticket *LockedTicket
	grader *grader
	prover *proof.Prover
	// written is the spec as the person left it, and spec as the last passing loop did.
	written, spec   checklist.Spec
	textbook, notes string
	// before is the rubric's result at the tip.
	before grade
	loops  int
	// asked is what a judge is told of the round under way, besides the spec.
	asked string
	// picks holds the lessons that the cheap model chose, under the question that it was asked.
	picks map[string][]string
	// untidy has the files that the formatter changes with no help from an attempt, once that has been tried.
	untidy map[string]string
}

// Run takes the ticket as far as it can go, says how that ended, and returns the exit code.
func (t *LockedTicket) Run(ctx context.Context) int {
	ctx, t.abort = context.WithCancelCause(ctx)
	defer t.abort(nil)
	err := t.runToRequest(ctx)
	for err == nil && t.State.nextRound() != nil {
		err = t.runToRequest(ctx)
	}
	code := t.closer().end(ctx, err)
	t.closer().notify(context.WithoutCancel(ctx), code)
	return code
}

// runToRequest does the open work, and then pushes it and opens or updates the request.
func (t *LockedTicket) runToRequest(ctx context.Context) error {
	if err := t.preparer().prepare(ctx); err != nil {
		return err
	}
	if err := (&run{ticket: t}).guarded(ctx); err != nil {
		return err
	}
	t.State.Phase = Finished
	t.State.Detail = ""
	if err := t.saveAndShare(); err != nil { // only the machine that has the ticket may open its request
		return err
	}
	t.clearBench()
	return t.requester().finishTicket(ctx)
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
	r.ticket.State.adoptParked()
	if d := r.ticket.State.OpenDetention(); d != nil && (!d.Passing || !r.ticket.State.Watched()) {
		if merged, _ := r.ticket.Repo.Here.Contains(r.ticket.State.Tip, d.Commit); !merged {
			r.ticket.Repo.Out.Warn("this run starts from the last passing loop; the parked work stays on " + d.Branch)
		}
	}
	r.ticket.State.closeDetentions()
	// People are reviewing an open request, and the agent's review would second-guess what they ask for.
	onlyFollows := r.ticket.State.Request != nil && r.ticket.State.hasRound((*Round).isPending) &&
		len(r.spec.Open()) == 0
	if err := r.workRounds(ctx); err != nil {
		return err
	}
	if err := r.followNote(ctx); err != nil {
		return err
	}
	for open := r.spec.Open(); len(open) > 0; open = r.spec.Open() {
		if err := r.workToward(ctx, loopGoal{checkpoint: open[0]}); err != nil {
			return err
		}
	}
	if err := r.proveTip(ctx); err != nil {
		return err
	}
	if n := r.ticket.State.uncounted(r.spec); n > 0 {
		r.ticket.last().Ticked += n
		r.ticket.record(r.ticket.last())
	}
	if !onlyFollows {
		if err := r.review(ctx); err != nil {
			return err
		}
	}
	if err := r.satisfyPushHook(ctx); err != nil {
		return err
	}
	return r.detainForCI(ctx)
}

// begin opens the workbench, and runs the set-up and the rubric on the base.
func (r *run) begin(ctx context.Context) (err error) {
	if err := r.ticket.committer().hookSpec(ctx); err != nil {
		return err
	}
	r.ticket.requester().nameForeign(ctx)
	r.ticket.requester().warnOfPolicy()
	if err := r.ticket.preparer().join(ctx); err != nil {
		return err
	}
	if r.spec, err = r.ticket.Repo.files().specIn(r.ticket.State.Tip, r.ticket.State.Ticket); err != nil {
		return notReady(err)
	}
	r.ticket.State.Title = cmp.Or(text.Flatten(r.spec.Title, 200), r.ticket.State.Title)
	r.textbook, _ = r.ticket.preparer().textbook() // prepare has read it
	r.readNotes(r.ticket.State.Tip)
	r.ticket.infof("running on %s: %d of %s open",
		r.ticket.State.Branch, len(r.spec.Open()), text.Count(len(r.spec.Checkpoints), "checkpoint"))
	if r.spec.Rubric != (checklist.Rubric{}) {
		r.ticket.infof("the spec has its own rubric: %s", text.Line(text.Flatten(r.ticket.settings.TestCmd, 400)))
	}
	if err := r.ticket.start(ctx); err != nil {
		return err
	}
	if r.hasLoopsAhead() {
		r.ticket.bench.PrepareCheckout()
	}
	r.ticket.warnIfNotStored(r.ticket.Repo.Store.Check())
	r.ticket.saveLessons()
	if _, err := r.ticket.Repo.Remotes().destination(ctx, r.ticket.settings); err != nil &&
		r.ticket.settings.AutoRequest {
		r.ticket.Repo.Out.Warn("as things stand, no request can be opened at the end: " + err.Error())
	}
	if err := r.runBaseline(ctx); err != nil {
		return err
	}
	if r.before.Green() {
		r.ticket.infof("the rubric passes on the base%s", counted(r.before))
	} else {
		r.ticket.Repo.Out.Warn(fmt.Sprintf("the base is red: the %s before any work, which the agent is told\n%s",
			r.before.reason(), strings.TrimSpace(r.before.meaning()+"\n"+r.before.Report().FirstError)))
	}
	if !r.before.Report().Listed {
		r.ticket.Repo.Out.Warn(unnamedTests)
	}
	if !r.hasLoopsAhead() {
		return nil
	}
	return r.takeOver(ctx)
}

// start marks the ticket as running, and gives it an empty workbench.
func (t *LockedTicket) start(ctx context.Context) error {
	t.State.Phase = Running
	t.State.Detail = ""
	t.State.Working = false
	t.State.Merging = nil
	if t.State.Shared {
		t.State.Machine, _ = os.Hostname()
	}
	if err := t.saveAndShare(); err != nil {
		return err
	}
	if err := t.freshBench(ctx); err != nil {
		return err
	}
	for _, refusal := range t.bench.Permissions().Refusals() {
		t.screen.Warn(text.Line(refusal))
	}
	return nil
}

func newGrader(t *LockedTicket) *grader {
	return &grader{desk: t.bench, settings: t.settings, folder: t.folder, screen: t.screen, journal: &t.journal}
}

func counted(g grade) string {
	if !g.Report().Listed {
		return ""
	}
	return " (" + text.Count(len(g.Report().Tests), "test") + ")"
}

func (r *run) readNotes(tree string) {
	data, err := r.ticket.Repo.files().file(tree, r.ticket.State.Ticket.notes(), checklist.MaxSize)
	r.notes = text.Clean(data)
	if err != nil {
		r.ticket.screen.Warn(fmt.Sprintf("%s is left out of the task: %v", r.ticket.State.Ticket.notes(), err))
	}
}
