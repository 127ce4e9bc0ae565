package ticket

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"chock/internal/chalk/lesson"
	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/session/workbench"
	"chock/internal/sessionlog"
)

const sleptThrough = "a usage limit, which was slept through"

// ask runs a session, and again after any usage limit that may be slept through. It returns the actions
// that were refused. The error is a *stop, unless the run cannot go on. The session is the state's last.
func (ag agents) ask(ctx context.Context, record Session, job workbench.Attempt) (refused []string, err error) {
	job.Agent = ag.t.models[record.Kind]
	job.MaxTurns = ag.t.settings.MaxTurns
	job.Screen = ag.t.screen
	job.Subagents = ag.t.settings.Subagents
	record.Model = job.Name()
	record.Pending = ag.questionOf(job)
	if ag.answeredBefore(record.Pending, job.Report) {
		ag.t.infof("going on from the last session, which had answered")
	} else if refused, err = ag.askUntilAnswered(ctx, record, job); err != nil {
		return refused, err
	}
	ag.t.last().Pending = "" // this is saved together with what the caller makes of the answer
	return refused, nil
}

func (ag agents) askUntilAnswered(
	ctx context.Context, record Session, job workbench.Attempt,
) (refused []string, err error) {
	for {
		job.MaxCost = ag.budgetOf(record.Kind) // a session that met a usage limit has spent some of the ticket's
		refused, err = ag.askWithinBudgets(ctx, record, job)
		s, stopped := errors.AsType[*stopError](err)
		if !stopped || s.class != chat.UsageLimit || !s.waitable {
			return refused, err
		}
		if slept, sleepErr := ag.sleep(ctx, s.until); !slept || sleepErr != nil {
			return refused, cmp.Or(sleepErr, err)
		}
		ag.t.last().Failure = sleptThrough
		ag.t.record(ag.t.last())
	}
}

// budgetOf is what the next session of a kind may spend, in USD.
func (ag agents) budgetOf(kind Kind) float64 {
	most := ag.t.settings.TicketBudget
	if most == 0 || kind != Loop && kind != Fix && kind != Judging && kind != Drafting {
		return ag.t.settings.Budget
	}
	return min(ag.t.settings.Budget, max(most-ag.t.State.Spent().Charged(), 0))
}

func (ag agents) askOnce(ctx context.Context, record Session, job workbench.Attempt) ([]string, error) {
	job.Opened = func(ref sessionlog.Ref) error {
		record.ID = ref.ID
		ag.t.State.Sessions = append(ag.t.State.Sessions, record)
		ag.t.State.Working = ag.t.State.Working || job.Commit == ""
		if err := ag.t.save(); err != nil {
			return err
		}
		defer ag.t.signing.start()
		return ag.t.journal.add()
	}
	limited, cancel := context.WithTimeoutCause(ctx, ag.t.settings.AgentTimeout, errAgentTimeout)
	defer cancel()
	result, err := ag.t.bench.Run(limited, job)
	if record.ID == "" {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	ag.t.last().Head = result.Head
	ag.t.last().Totals = result.Totals
	ag.t.last().Model = result.Model
	if err == nil && !job.Report.Given() {
		err = errNoReport
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if err != nil {
		s := ag.classify(err, result.Totals)
		s.remedy = strings.Replace(s.remedy, "the session's log",
			"the session's log ("+ag.t.Repo.logOf(record.ID).Path+")", 1)
		ag.t.last().Stopped = s.class
		err = s
	}
	if record.Kind != Loop && record.Kind != Fix { // those are recorded once they are judged
		ag.t.record(ag.t.last())
	}
	return result.Refused, err
}

func (t *LockedTicket) last() *Session { return &t.State.Sessions[len(t.State.Sessions)-1] }

func (r *Repo) logOf(id string) sessionlog.Ref {
	return sessionlog.Ref{ID: id, Path: filepath.Join(r.Dirs.Sessions(), config.ProjectKey(r.Main), id+sessionlog.Ext)}
}

// lastAttempt is the last loop or fix round, or nil. Its judge's session may come after it.
func (t *LockedTicket) lastAttempt() *Session {
	for i, one := range slices.Backward(t.State.Sessions) {
		if one.Kind == Loop || one.Kind == Fix {
			return &t.State.Sessions[i]
		}
	}
	return nil
}

// record gives a session to the database.
func (t *LockedTicket) record(one *Session) {
	data, _ := json.Marshal(one) // plain values cannot fail
	t.warnIfNotStored(t.Repo.Store.Record(lesson.Record{
		ID:         one.ID,
		Repository: t.identity(),
		Ticket:     string(t.State.Ticket),
		Started:    one.Started(),
		Body:       data,
	}))
}

// sleep waits for a usage limit to end, if CHALK_WAIT_HOURS has that much left.
func (ag agents) sleep(ctx context.Context, until time.Time) (slept bool, _ error) {
	const unknown = 15 * time.Minute
	left := time.Duration(ag.t.settings.WaitHours*float64(time.Hour)) - ag.t.waited
	// A provider that names a past time again and again is asked ever less often.
	wait := max(time.Until(until), time.Second, min(ag.t.waited, time.Minute))
	if until.IsZero() {
		wait = min(unknown, left)
	}
	if left <= 0 || wait > left {
		return false, nil
	}
	until = time.Now().Add(wait).Round(0)
	ag.t.waited += wait
	ag.t.infof("the usage limit is reached; sleeping until %s (CHALK_WAIT_HOURS)",
		until.Format("2006-01-02 15:04:05 MST"))
	ag.t.Repo.Out.Activity("")
	for time.Now().Before(until) { // by the wall clock, which goes on while a laptop is shut
		select {
		case <-time.After(min(time.Until(until), time.Minute)):
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
	return true, nil
}
