package ticket

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/testreport"
	"chock/internal/base/text"
	"chock/internal/chalk/checklist"
	"chock/internal/proof"
	"chock/internal/proof/evidence"
	"chock/internal/sessionlog"
)

// passedProof is a passed proof, with what the ticket keeps of it.
type passedProof struct {
	result  proof.Result
	records []Proof
}

// runBaseline makes the run's prover, and runs the rubric on the tip.
func (r *run) runBaseline(ctx context.Context) (err error) {
	t := r.ticket
	if r.written, err = t.preparer().writtenSpec(r.spec); err != nil {
		return err
	}
	if err := r.checkRubric(); err != nil {
		return err
	}
	repository, err := t.bench.Project.Repository(t.Repo.Dirs)
	if err != nil {
		return err
	}
	r.grader = newGrader(t)
	r.prover = &proof.Prover{
		Repo:             t.Repo.Here.Repo,
		Command:          t.settings.TestCmd,
		Runner:           r.grader,
		FlakyFile:        t.Repo.Dirs.FlakyTests(repository),
		AllowOldFailures: true,
		Activity:         t.Repo.Out.Activity,
	}
	baseline, err := r.prover.Baseline(ctx, t.State.Tip)
	r.before = r.grader.gradeOf(baseline, rubricLog)
	if err != nil || !baseline.CouldNotRun() {
		return err
	}
	return withAdvice{
		notReadyf("the %s before any work, so it can prove nothing; its output ends:\n%s",
			r.before.reason(), baseline.Tail),
		cmp.Or(r.before.meaning(), "read "+r.before.log+" for what hangs, or raise CHALK_RUBRIC_TIMEOUT"),
	}
}

func (r *run) paperwork() []string {
	return []string{r.ticket.State.Ticket.Spec(), r.ticket.State.Ticket.notes()}
}

func (r *run) isWork(file string) bool { return !slices.Contains(r.paperwork(), file) }

// proveAttempt proves a commit on top of the tip. Spec is the commit's. A *failure says why it did not pass.
func (r *run) proveAttempt(
	ctx context.Context, g loopGoal, commit string, spec checklist.Spec, hasWork bool,
) (passedProof, error) {
	s := r.ticket.State
	var parked passedProof
	if s.Green != s.Tip { // the tip has parked work that fails, and its failures must not pass for the base's own
		var err error
		if parked, err = r.provePersons(ctx, s.Green, commit, spec); err != nil {
			return parked, err
		}
	}
	isFix := g.findings != nil // the findings may be about the spec or the notes, and the reviewer reads it again
	change := proof.Change{Old: s.Tip, New: commit, MayBeEmpty: s.Helped || isFix}
	passed, err := r.prove(ctx, change, &judge{run: r, spec: spec})
	if err != nil {
		return passed, err
	}
	if !hasWork && !isFix {
		passed.records[0].Findings = append(passed.records[0].Findings, proof.Finding{
			Kind:   proof.NoWork,
			Effect: proof.Flagged,
			Text:   "After a person's help, a loop only ticked its checkpoint.",
		})
	}
	passed.records = append(passed.records, parked.records...)
	return passed, nil
}

// prove makes one proof. A *failure says why it did not pass.
func (r *run) prove(ctx context.Context, change proof.Change, j *judge) (passedProof, error) {
	change.Task = j.task()
	change.Paperwork = r.paperwork()
	r.prover.Judge = j.answer
	r.grader.proving = change.New
	result, err := r.prover.Prove(ctx, change)
	r.grader.proving = ""
	if err := cmp.Or(err, j.fault); err != nil {
		return passedProof{}, err
	}
	// A run of the old code may have brought back the old set-up, and the next loop needs the new one.
	set, err := r.grader.setUp(ctx, change.New, false)
	switch {
	case err != nil:
		return passedProof{}, err
	case !set.succeeded():
		return passedProof{}, setUpSetback(set)
	case !result.Passed:
		return passedProof{}, r.failureOf(result, j)
	}
	record := j.record(result)
	if record.Judge == "" { // a statement must not say that a judge has read what none has
		result.Judgement = nil
	}
	return passedProof{result, []Proof{record}}, nil
}

func (r *run) failureOf(result proof.Result, j *judge) *failure {
	check := r.grader.gradeOf(result.Check, rubricLog)
	findings := result.With(proof.Fails)
	var s *failure
	switch {
	case result.Has(proof.NoWork):
		s = about("the proof failed: nothing but the spec changed",
			"if the checkpoint needs no work, tick it yourself in "+r.ticket.State.Ticket.Spec()+
				"; if it does, make it clearer", "nothing but the spec changed")
		s.output = ""
		return s
	case result.Judgement != nil:
		findings = result.With(proof.NeedsJudgement)
		s = r.refusal(result, j, check)
	case !check.Green():
		s = check.failure()
	default:
		s = about("the proof failed: "+findings[0].String(), "fix that in the parked work", findings[0].String())
		s.output = check.Tail
	}
	for _, f := range findings {
		if f.Kind != proof.CheckFailed { // the reason and the output say that
			s.details = append(s.details, f.String())
		}
	}
	return s
}

// refusal is the failure of work that needed judgement and was not accepted.
func (r *run) refusal(result proof.Result, j *judge, check grade) *failure {
	var s *failure
	switch findings := result.With(proof.NeedsJudgement); {
	case j.stopped != nil:
		s = about(fmt.Sprintf("the judge of the tests did not answer (%v)", j.stopped),
			strings.ReplaceAll(j.stopped.remedy, "CHALK_MODEL", "CHALK_REVIEW_MODEL"), j.stopped.Error())
		s.final = j.stopped.final
		s.passing = j.stopped.isTemporary()
		if j.stopped.class == overBudget {
			return cmp.Or(r.outOfMoney(*s), s)
		}
		return s
	case !slices.ContainsFunc(findings, needsJudge):
		s = check.failure()
	default:
		s = &failure{
			reason: "the judge did not accept the changes to the tests",
			next: "undo them in the parked work; or, if you want them, leave them and say so at office hours " +
				"or in the spec",
			failure: testreport.Report{FirstError: findings[0].String()},
		}
	}
	s.details = append(s.details, "the judge: "+text.Line(result.Judgement.Reason))
	return s
}

// keep makes a passed proof of the tip the ticket's, shows its findings, and has it signed.
func (r *run) keep(passed passedProof) {
	t := r.ticket
	t.State.Green = t.State.Tip
	r.before = r.grader.gradeOf(passed.result.Check, rubricLog)
	for _, record := range passed.records {
		for _, line := range t.State.describeProof(t.State.addProof(record)) {
			t.Repo.Out.Info(line)
		}
	}
	source := evidence.Source{Result: passed.result, Secrets: t.bench.Secrets()}
	if !passed.records[0].ByPerson {
		source.Session = t.lastAttempt().ID
	}
	t.signing.add(func() {
		if source.Session != "" { // a damaged log shows in `chock sessions`
			chain, _ := sessionlog.ScanFile(t.Repo.logOf(source.Session).Path, func(sessionlog.Event) {})
			source.Head = chain.Head
		}
		if err := evidence.Record(&t.Repo.Here.Checkout, t.Repo.Dirs.SealKey(), source); err != nil {
			t.screen.Warn(err.Error() + "; a gate that requires one fails until you fix that and run `chalk submit`")
		}
	})
}
