package session

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"chock/internal/agent/prompt"
	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/policy/approval"
	"chock/internal/proof/evidence"
	"chock/internal/session/history"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// This file has the places where work waits for its proof: when the agent finishes, at /check, and before each
// question that would let the work out.

// checkFailure ends a run whose work has failed its check.
type checkFailure struct {
	result *sessionlog.ProofResult
	// refusal is the no that the work got, if anyone was asked.
	refusal error
}

func (f checkFailure) Error() string { return "the work is held back, because " + f.result.Summary() }

func (f checkFailure) Unwrap() error { return f.refusal }

func isCheckFailure(err error) bool {
	_, failed := errors.AsType[checkFailure](err)
	return failed
}

func failed(result *sessionlog.ProofResult) bool { return result != nil && !result.Passed }

// blame makes a refusal of failing work a checkFailure.
func blame(result *sessionlog.ProofResult, err error) error {
	if failed(result) && approval.IsRefusal(err) {
		return checkFailure{result, err}
	}
	return err
}

// mustBeGreen reports whether even work that changes nothing has to pass. Whoever gives a task a check may want that
// check mended, whereas a project's check also covers sessions that only answer a question.
func (c *checker) mustBeGreen() bool {
	return c.config.Given && c.s.Interactive == nil && !c.s.record.Answered
}

// proveAll proves what the session would offer now. It returns the first failure, or else the current work's result.
func (c *checker) proveAll(ctx context.Context, how reuse) (result *sessionlog.ProofResult, err error) {
	s := c.s
	current := proofRequest{reuse: how, evenIfUnchanged: c.mustBeGreen()}
	asFiles, err := s.applier.wantsFiles(ctx)
	if err != nil {
		return nil, err
	}
	var others []workspace.Work
	if asFiles {
		current.Candidate, err = c.allFiles(ctx)
	} else {
		others, current.Work, err = s.ws.Git().Commits.Work(ctx)
		current.Candidate = c.candidate(s.applier.aimed(current.Work))
		current.Alone = current.Alone || s.Delivery.Request
	}
	if err != nil {
		return nil, err
	}
	for _, work := range others {
		result, err = c.prove(ctx, proofRequest{Candidate: c.candidate(work), reuse: how})
		if failed(result) || err != nil {
			return result, err
		}
		current.evenIfUnchanged = current.evenIfUnchanged && result == nil
	}
	return c.prove(ctx, current)
}

// sendBack returns a notice if the agent may not finish yet.
func (c *checker) sendBack(ctx context.Context) (notice *sessionlog.Notice, err error) {
	s := c.s
	if !c.active() || s.gate.Planning() {
		return nil, nil
	}
	if err := s.ready(ctx); err != nil {
		return nil, err
	}
	if s.Interactive != nil && s.record.SentBack == 0 {
		return c.sendBackIfNew(ctx)
	}
	if !c.reminded { // the check runs on a commit, so the reminder to make one comes first
		c.reminded = true
		if notice, err = checkFinished(ctx, s); notice != nil || err != nil {
			return notice, err
		}
	}
	c.reminded = false
	if c.last, err = c.proveAll(ctx, reuseCurrent); err != nil {
		return nil, err
	}
	return c.failureNotice(), nil
}

// sendBackIfNew is for a conversation, where most replies end no task. It checks only work that is new and committed.
func (c *checker) sendBackIfNew(ctx context.Context) (*sessionlog.Notice, error) {
	s := c.s
	if reminder, err := remindToCommit(ctx, s); reminder != "" || err != nil {
		return nil, err
	}
	before := len(s.record.Proofs)
	var err error
	if c.last, err = c.proveAll(ctx, reuseAny); err != nil || len(s.record.Proofs) == before {
		return nil, err
	}
	return c.failureNotice(), nil
}

// failureNotice sends the last result back, if it is a failure and a round is left.
func (c *checker) failureNotice() *sessionlog.Notice {
	round := c.s.record.SentBack + 1
	if !failed(c.last) || round > c.config.Rounds {
		return nil
	}
	c.s.Screen.Info(fmt.Sprintf("the failure goes back to the agent (%d of %d)", round, c.config.Rounds))
	return new(prompt.Notice(history.CheckNotice, feedback(c.last)))
}

// verdict returns a checkFailure unless the work as it stands has passed, or needs no proof.
func (c *checker) verdict(ctx context.Context) (err error) {
	if !c.active() {
		return nil
	}
	if c.last, err = c.proveAll(ctx, reuseCurrent); failed(c.last) {
		return checkFailure{result: c.last}
	}
	return err
}

// nothingToOffer ends a run that has no work to apply. Under a check that the person gave, that may be a failure.
func (c *checker) nothingToOffer(ctx context.Context) error {
	if !c.mustBeGreen() || c.s.program.failed() {
		return nil
	}
	err := c.verdict(ctx)
	if c.last != nil && err != nil {
		c.s.Screen.Show(proofLines(c.last))
	}
	return err
}

// proveOffer returns the result for what an offer holds, or nil if it needs none.
func (c *checker) proveOffer(
	ctx context.Context, o *workspace.Offer, work workspace.Work,
) (_ *sessionlog.ProofResult, err error) {
	candidate := c.candidate(work)
	candidate.Files = o.Files
	candidate.Alone = !o.Files && (candidate.Alone || o.Elsewhere)
	// The branch may gain files that this workspace began with, such as work that waited at the session's ref.
	changesBranch := len(o.Stat) > 0
	c.last, err = c.prove(ctx, proofRequest{Candidate: candidate, evenIfUnchanged: changesBranch || c.mustBeGreen()})
	return c.last, err
}

// provePush returns the result for a commit that is to go to a remote's branch, or nil if it needs none.
func (c *checker) provePush(ctx context.Context, head string) (*sessionlog.ProofResult, error) {
	if !c.active() {
		return nil, nil
	}
	others, current, err := c.s.ws.Git().Commits.Work(ctx)
	if err != nil {
		return nil, err
	}
	work := workspace.Work{Head: head}
	for _, known := range append(others, c.s.applier.aimed(current)) {
		if known.Head == head {
			work = known
		}
	}
	candidate := workspace.Candidate{Work: work, Alone: true}
	c.last, err = c.prove(ctx, proofRequest{Candidate: candidate, evenIfUnchanged: c.mustBeGreen()})
	return c.last, err
}

// sign stores the evidence for a commit that the project now has, if the session has proved exactly its tree.
// It reports whether it had. The work is approved by then, so a failure to store is only a warning.
func (c *checker) sign(commit string) bool {
	s := c.s
	if len(s.record.Proofs) == 0 {
		return false
	}
	tree, err := s.Project.Run("rev-parse", commit+"^{tree}")
	for _, known := range slices.Backward(s.record.Proofs) {
		if err != nil || known.Tree != tree || known.Command != c.config.Command {
			continue
		}
		if !known.Passed {
			return false
		}
		if slices.Contains(c.signed, tree) {
			return true
		}
		err = evidence.Record(&s.Project.Checkout, s.Dirs.SealKey(), c.source(&known.ProofResult))
		if err == nil {
			c.signed = append(c.signed, tree)
			return true
		}
	}
	if err != nil {
		s.Screen.Warn(text.Line(err.Error()))
	}
	return false
}

func (c *checker) source(result *sessionlog.ProofResult) evidence.Source {
	s := c.s
	return evidence.Source{Result: resultOf(result), Session: s.ID, Head: s.log.Chain().Head, Secrets: s.grants.Secrets}
}

// statement returns the signed evidence of a result that has passed, or else "".
func (c *checker) statement(result *sessionlog.ProofResult) string {
	if result == nil || !result.Passed {
		return ""
	}
	line, err := evidence.Statement(&c.s.Project.Checkout, c.s.Dirs.SealKey(), c.source(result))
	if err != nil {
		c.s.Screen.Warn(text.Line(err.Error()))
	}
	return line
}

// Sign implements apply.Evidence.
func (c *checker) Sign(commit string) { c.sign(commit) }

// Line implements apply.Evidence.
func (c *checker) Line(commit string) string {
	switch {
	case c.last == nil || !c.last.Passed:
		return ""
	case c.sign(commit):
		return "\nto see its signed proof: chock proof show " + git.Short(commit)
	}
	return "\nthat commit has no signed proof, as its files are not exactly those that were checked"
}

// check is /check. A command becomes the session's check.
func (c *conversation) check(ctx context.Context, command string) error {
	checker := &c.checker
	if command != "" {
		if err := c.setCheck(command); err != nil {
			return err
		}
	}
	if !checker.active() {
		return errors.New("there is no check; give one, as in /check make test, or set .check in " + config.ProjectFile)
	}
	if err := c.ready(ctx); err != nil {
		return err
	}
	files, err := checker.allFiles(ctx)
	if err != nil {
		return err
	}
	result, err := checker.prove(ctx, proofRequest{Candidate: files, reuse: reusePassed, evenIfUnchanged: true})
	if err != nil {
		return err
	}
	c.Screen.Show(proofLines(result))
	if result.Passed {
		return nil
	}
	return c.log.Append(prompt.Notice("check", "The person ran the check on your files.\n"+feedback(result)))
}

func (c *conversation) setCheck(command string) error {
	if err := config.CheckCommand(command).Check(); err != nil {
		return err
	}
	now := sessionlog.CheckConfig{Command: command, Rounds: defaultRounds, Given: true, Trusted: true}
	if c.checker.active() {
		now.Rounds = c.checker.config.Rounds
	}
	events, err := c.checker.set(now)
	if err != nil {
		return err
	}
	return c.log.Append(events...)
}
