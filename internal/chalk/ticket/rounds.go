package ticket

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"chock/internal/agent/tool"
	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/forge"
)

var (
	//go:embed prompts/round_review.txt
	reviewRoundTask string
	//go:embed prompts/round_ci.txt
	ciRoundTask string
	//go:embed prompts/round_merge.txt
	mergeRoundTask string
)

// roundGoal is a round as its loops get it.
type roundGoal struct {
	*Round
	// task says what to do, and asked is the part of it that people wrote, which a judge may go by.
	task, asked string
}

// adoptParked has a round that was cut short go on from its parked files, so that they are not paid for again.
func (s *State) adoptParked() {
	round := s.nextRound()
	if d := s.OpenDetention(); round != nil && d != nil && d.Passing {
		if d.Commit != d.From {
			round.Parked = d.Commit
		}
		s.closeDetentions()
	}
}

// workRounds does the merges that wait, and one other round. That is pushed and answered before the next one begins,
// so a detention holds back no finished work.
func (r *run) workRounds(ctx context.Context) error {
	s := r.ticket.State
	for round := s.nextRound(); round != nil; round = s.nextRound() {
		round.From = cmp.Or(round.From, s.Tip)
		if round.Report == nil {
			round.Report = r.reportOfKilledLoop(round)
		}
		work := r.workReview
		if round.isMerge() {
			work = r.workMerge
		} else if round.Cause == ForCI {
			work = r.workCI
		}
		if err := work(ctx, round); err != nil {
			return err
		}
		round.Stage = Worked
		round.To = s.Tip
		round.Parked = ""
		s.After = slices.DeleteFunc(s.After, func(p Prior) bool { return slices.Contains(round.Priors, p) })
		r.ticket.preparer().markStart()
		s.NoteAt = "" // the round's loop had the note
		if err := r.ticket.save(); err != nil || !round.isMerge() {
			return err
		}
	}
	return nil
}

// reportOfKilledLoop returns what a round's loop had answered when a kill kept that from the state, or nil.
func (r *run) reportOfKilledLoop(round *Round) *loopReport {
	t := r.ticket
	loop := t.lastAttempt()
	if loop == nil || loop.Round != t.State.numberOf(round) || loop.Failure != "" || loop.Stopped != "" ||
		t.State.Shared && round.Parked == "" { // its files may have been parked by another machine
		return nil
	}
	var said loopReport
	if !t.Repo.giveLoggedReport(loop.ID, reportReplies(&said)) {
		return nil
	}
	return &said
}

// workReview reads the threads afresh, so that an edit counts, and a comment that was withdrawn does not.
func (r *run) workReview(ctx context.Context, round *Round) error {
	t := r.ticket
	if t.seen.forge == nil {
		return notReadyf("review comments wait for an answer, and the forge cannot be reached to read them")
	}
	threads, err := t.seen.forge.Threads(ctx, t.follower().subject())
	if err != nil {
		return err
	}
	if round.Report == nil { // a report names the threads by their places
		round.Asks = slices.DeleteFunc(round.Asks, func(ask Ask) bool {
			_, waiting := findThread(threads, ask)
			return len(waiting) == 0
		})
	}
	var what, public task
	var findings []string
	what.linef("%s", strings.TrimSpace(reviewRoundTask))
	for i, ask := range round.Asks {
		thread, waiting := findThread(threads, ask)
		if len(waiting) == 0 {
			continue
		}
		said := text.Cut(describeThread(thread, ask), max(maxQuoted/len(round.Asks), 4<<10))
		what.quote(fmt.Sprintf("Thread %d:", i+1), "review", said)
		if !thread.Internal { // the judge's reason may quote it, and the request publishes that
			public.linef("%s", said)
		}
		for _, comment := range waiting {
			findings = append(findings, comment.Body)
			if err := t.LearnFromReview(ctx, ReviewComment{
				ID:     fmt.Sprint(t.State.Request.Number, "/", comment.ID),
				Author: comment.Author.Name, Path: thread.Path, Body: comment.Body,
			}); err != nil {
				return err
			}
		}
	}
	if findings == nil {
		return nil
	}
	goal := &roundGoal{Round: round, task: what.String()}
	goal.asked = "A reviewer with write access then asked for this:\n" + text.Cut(public.String(), maxQuoted/4)
	return r.workOn(ctx, loopGoal{checkpoint: "address the review's comments", findings: findings, round: goal})
}

// findThread returns an ask's thread, with those of its comments that still stand.
func findThread(threads []forge.Thread, ask Ask) (_ forge.Thread, waiting []forge.Comment) {
	i := slices.IndexFunc(threads, func(t forge.Thread) bool { return t.ID == ask.Thread })
	if i < 0 || threads[i].Resolved {
		return forge.Thread{}, nil
	}
	return threads[i], slices.DeleteFunc(slices.Clone(threads[i].Comments), func(c forge.Comment) bool {
		return !c.Trusted || !slices.Contains(ask.Comments, c.ID)
	})
}

// describeThread has the trusted comments up to the last that is to be answered.
func describeThread(thread forge.Thread, ask Ask) string {
	var said task
	if thread.Path != "" {
		said.linef("On %s, line %d.", thread.Path, thread.Line)
	}
	for _, comment := range thread.Comments {
		switch {
		case comment.Trusted && slices.Contains(ask.Comments, comment.ID):
			said.linef("%s wrote:\n%s\n", comment.Author.Name, comment.Body)
		case comment.Trusted:
			said.linef("%s wrote earlier, and has had an answer:\n%s\n", comment.Author.Name, comment.Body)
		}
		if comment.ID == ask.last() {
			break
		}
	}
	return said.String()
}

func (r *run) workCI(ctx context.Context, round *Round) error {
	log, _ := os.ReadFile(r.ticket.folder.path(ciLog(r.ticket.State.numberOf(round)))) // another machine may have it
	var what task
	what.linef("%s", strings.TrimSpace(ciRoundTask))
	what.quote("The jobs that failed:", "jobs", bullets(round.Jobs))
	what.quote("The ends of their logs:", "log", string(log))
	return r.workOn(ctx, loopGoal{
		checkpoint: "mend what fails in CI",
		findings:   append(slices.Clone(round.Jobs), text.Tail(string(log), 2<<10)),
		round:      &roundGoal{Round: round, task: what.String()},
	})
}

// workOn runs a round's loops. If a loop had given its report when the run was cut short, only its proof is made again.
func (r *run) workOn(ctx context.Context, g loopGoal) error {
	round := g.round
	r.asked = round.asked
	defer func() { r.asked = "" }()
	if round.Report != nil && r.hasLanded(round.Round) {
		return nil
	}
	if round.Parked != "" && !r.restoreParked(ctx, round.Parked) {
		round.Report = nil
	}
	if round.Report == nil || round.Report.Status == blocked {
		return r.workToward(ctx, g)
	}
	r.ticket.infof("going on from the last loop, which had finished")
	if round.Parked == "" && r.ticket.State.Merging == nil { // it changed nothing
		return nil
	}
	err := r.evaluateWork(ctx, g, round.Report.Summary, nil)
	failed, ok := errors.AsType[*failure](err)
	if !ok {
		return err
	}
	round.Report = nil
	r.giveVerdict(failed, nil)
	g.failed = failed
	return r.workToward(ctx, g)
}

// hasLanded reports whether the branch has the commit of the last loop, which a kill may have kept from the state.
func (r *run) hasLanded(round *Round) bool {
	t := r.ticket
	last := t.lastAttempt()
	messages, _ := t.Repo.Here.Input(git.Revisions(t.State.Tip, round.From), "log", "--stdin", "-z",
		"--no-show-signature", "--format=%B") // without them, the loop is only made again
	found := slices.ContainsFunc(git.SplitZ(messages), func(message string) bool {
		return slices.Contains(git.Sessions(message), last.ID) && !strings.Contains(message, "\n"+parkedMark)
	})
	return t.State.Merging == nil && (last.Commit != "" && last.Commit == t.State.Tip || found)
}

// restoreParked gives the agent the files of a parked commit, if that was made on the tip.
func (r *run) restoreParked(ctx context.Context, parked string) bool {
	t := r.ticket
	if parent, _ := t.Repo.Here.Commit(parked + "^"); parent != t.State.Tip {
		return false
	}
	var patch strings.Builder
	err := t.Repo.Here.Stream(nil, &patch, "diff-tree", "--patch", "--binary", "--no-renames", t.State.floor(), parked)
	if err == nil && patch.Len() > 0 {
		err = t.bench.Amend(ctx, patch.String())
	}
	if err != nil {
		t.Repo.Out.Warn("the round starts again, as its parked work could not be restored: " + err.Error())
	}
	return err == nil
}

// beginLoop prepares one of a round's loops. Its report is stored as soon as it is given.
func (r *run) beginLoop(round *roundGoal, record *Session, said *loopReport) *tool.Report {
	record.Round = r.ticket.State.numberOf(round.Round)
	round.Report = nil
	round.Parked = "" // from here on, the workbench has those files
	report := reportLoop(said)
	if round.Cause == ForReview {
		report = reportReplies(said)
	}
	report.OnGiven = func() {
		round.Report = said
		if err := r.ticket.save(); err != nil {
			r.ticket.screen.Warn(err.Error())
		}
	}
	return report
}
