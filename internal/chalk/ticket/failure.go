package ticket

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/testreport"
	"chock/internal/base/text"
	"chock/internal/session"
)

// failure is how an attempt failed, and if it is the last, why the ticket is detained.
type failure struct {
	reason, next string
	// details are printed, and output is what a lesson keeps.
	details []string
	output  string
	failure testreport.Report
	// refused lists the actions that the loop was denied.
	refused []string

	// final is set if no retry can help, and passing that a later run may, with no change to the work.
	final, passing bool
	// tree is the git tree that the rubric ran on, and idle is set if it is the same as the branch's.
	tree string
	idle bool

	// unread is set if the work is done, and a person must read some of it before it is pushed.
	unread bool

	ofRubric, timedOut, ofFindings, unmerged bool
}

func (s *failure) Error() string { return s.reason }

// evidence is all that is known of the failure.
func (s *failure) evidence() string {
	return text.Cut(strings.TrimSpace(strings.Join(s.details, "\n")+"\n"+s.output), 16<<10)
}

// remedy is the one line that the person acts on.
func (s *failure) remedy() string {
	const telling = 3
	if len(s.refused) < telling {
		return s.next
	}
	return fmt.Sprintf("%d actions were refused in the last loop (%s); "+
		"run `chalk doctor`, and allow in chock.zon what the work needs",
		len(s.refused), text.Flatten(text.ListSome(slices.Compact(slices.Sorted(slices.Values(s.refused)))), 300))
}

// with adds what an attempt did against the rules.
func (s *failure) with(offences []string) *failure {
	if len(offences) == 0 {
		return s
	}
	first := text.Flatten(offences[0], 400)
	if s.next == "" {
		s.reason = s.reason + ", as the attempt " + first
		s.next = "undo that in the parked work and finish the checkpoint, or say in the spec what may change"
	} else {
		s.details = append(s.details, "the attempt also "+first)
	}
	for _, offence := range offences[1:] {
		s.details = append(s.details, "the attempt also "+text.Flatten(offence, 400))
	}
	return s
}

// about returns a failure that no test shows. Lessons for it are recalled by the words of its reason.
func about(reason, next, message string) *failure {
	return &failure{
		reason:  reason,
		next:    next,
		output:  message,
		failure: testreport.Report{FirstError: testreport.Normalize(text.Flatten(message, 600))},
	}
}

const blockerReason = "agent reported a blocker"

func blocker(summary string) *failure {
	s := about(blockerReason,
		cmp.Or(text.Flatten(summary, 600), "the agent did not say what it needs; read its session's log"), summary)
	s.final = true
	return s
}

func (s *stopError) failure() *failure {
	if s.class == auditGap {
		return gapFailure(errors.New(s.cause))
	}
	b := about(fmt.Sprintf("agent stopped early (%v)", s), s.remedy, s.Error())
	b.final = s.final
	b.passing = s.isTemporary()
	return b
}

func noTick(name Name, checkpoint string) *failure {
	return about("rubric passed but no checkpoint was ticked in the spec",
		fmt.Sprintf("if the checkpoint is done, tick it in %s; if not, make it testable",
			name.Spec()), "not ticked: "+checkpoint)
}

func baselineFailure(branch string, why error) *failure {
	s := about("the loop's commits could not be brought onto "+branch,
		"merge the detention branch into "+branch+", then run `chalk run`", why.Error())
	s.details = []string{why.Error()}
	s.output = ""
	s.final = true
	s.unmerged = true
	return s
}

func unfixedReview(findings []string, rounds int) *failure {
	s := about(fmt.Sprintf("final review still finds problems after %d fix round(s)", rounds),
		"fix the findings, or raise CHALK_REVIEW_ROUNDS", strings.Join(findings, " "))
	s.details = []string{bullets(findings)}
	s.output = ""
	s.ofFindings = true
	return s
}

func missingReview(s *stopError) *failure {
	b := about(fmt.Sprintf("the final review did not run (%v)", s),
		strings.ReplaceAll(s.remedy, "CHALK_MODEL", "CHALK_REVIEW_MODEL")+
			"; then run `chalk office-hours`, or set CHALK_REVIEW_REQUIRED=false", s.Error())
	b.passing = s.isTemporary()
	return b
}

func interrupted(err error) *failure {
	if code := ExitCode(err); code > 128 {
		return &failure{
			passing: true,
			reason:  fmt.Sprintf("run stopped by a signal (exit %d)", code),
			next:    "look over the parked work, and go on from it with `chalk office-hours`",
		}
	}
	if errors.Is(err, session.ErrAuditGap) {
		return gapFailure(err)
	}
	s := about(fmt.Sprintf("Chalk stopped unexpectedly (exit %d)", ExitFailed),
		"fix the cause (`chalk doctor` may name it), and go on with `chalk office-hours`", err.Error())
	s.details = []string{err.Error()}
	s.output = ""
	s.passing = true
	return s
}

// gapFailure is that of a run which a required audit sink has stopped. Its work may be as good as any.
func gapFailure(err error) *failure {
	s := about(fmt.Sprintf("a required audit sink lacks part of the record (%s)", auditGap),
		remedies[auditGap]+"; then go on with `chalk office-hours`", err.Error())
	s.details = []string{err.Error()}
	s.output = ""
	s.final = true
	s.passing = true
	return s
}

func killed() *failure {
	return &failure{
		passing: true,
		reason:  "Chalk stopped unexpectedly (exit 137)",
		details: []string{"it was killed, or the machine went down"},
		next:    "look over the parked work, and go on from it with `chalk office-hours`",
	}
}
