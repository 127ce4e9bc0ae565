package ticket

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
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
func (t *LockedTicket) ask(ctx context.Context, record Session, job workbench.Attempt) (refused []string, err error) {
	job.Agent, job.MaxTurns, job.Screen = t.models[record.Kind], t.settings.MaxTurns, t.screen
	job.Subagents = t.settings.Subagents
	record.Model = job.Name()
	for {
		job.MaxCost = t.budgetOf(record.Kind) // a session that met a usage limit has spent some of the ticket's
		refused, err = t.askOnce(ctx, record, job)
		s, stopped := errors.AsType[*stopError](err)
		if !stopped || s.class != chat.UsageLimit || !s.waitable {
			return refused, err
		}
		if slept, sleepErr := t.sleep(ctx, s.until); !slept || sleepErr != nil {
			return refused, cmp.Or(sleepErr, err)
		}
		t.last().Failure = sleptThrough
		t.record()
	}
}

// budgetOf is what the next session of a kind may spend, in USD.
func (t *LockedTicket) budgetOf(kind Kind) float64 {
	most := t.settings.TicketBudget
	if most == 0 || kind != Loop && kind != Fix {
		return t.settings.Budget
	}
	return min(t.settings.Budget, max(most-t.State.Spent().Charged(), 0))
}

func (t *LockedTicket) askOnce(ctx context.Context, record Session, job workbench.Attempt) ([]string, error) {
	job.Opened = func(ref sessionlog.Ref) error {
		record.ID = ref.ID
		t.State.Sessions = append(t.State.Sessions, record)
		t.State.Working = t.State.Working || job.Commit == ""
		return t.save()
	}
	limited, cancel := context.WithTimeoutCause(ctx, t.settings.AgentTimeout, errAgentTimeout)
	defer cancel()
	result, err := t.bench.Run(limited, job)
	if record.ID == "" {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	t.last().Head, t.last().Totals, t.last().Model = result.Head, result.Totals, result.Model
	if err == nil && !job.Report.Given() {
		err = errNoReport
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if err != nil {
		s := t.classify(err, result.Totals)
		s.remedy = strings.Replace(s.remedy, "the session's log", "the session's log ("+t.Repo.logOf(record.ID).Path+")", 1)
		t.last().Stopped = s.class
		err = s
	}
	if record.Kind != Loop && record.Kind != Fix { // those are recorded once they are judged
		t.record()
	}
	return result.Refused, err
}

func (t *LockedTicket) last() *Session { return &t.State.Sessions[len(t.State.Sessions)-1] }

func (r *Repo) logOf(id string) sessionlog.Ref {
	return sessionlog.Ref{ID: id, Path: filepath.Join(r.Dirs.Sessions(), config.ProjectKey(r.Main), id+sessionlog.Ext)}
}

// record gives the last session to the database.
func (t *LockedTicket) record() {
	data, _ := json.Marshal(t.last()) // plain values cannot fail
	t.warnIfNotStored(t.Repo.Store.Record(lesson.Record{ID: t.last().ID, Repository: t.identity(), Ticket: string(t.State.Ticket), Started: t.last().Started(), Body: data}))
}

// sleep waits for a usage limit to end, if CHALK_WAIT_HOURS has that much left.
func (t *LockedTicket) sleep(ctx context.Context, until time.Time) (slept bool, _ error) {
	const unknown = 15 * time.Minute
	left := time.Duration(t.settings.WaitHours*float64(time.Hour)) - t.waited
	// A provider that names a past time again and again is asked ever less often.
	wait := max(time.Until(until), time.Second, min(t.waited, time.Minute))
	if until.IsZero() {
		wait = min(unknown, left)
	}
	if left <= 0 || wait > left {
		return false, nil
	}
	until = time.Now().Add(wait).Round(0)
	t.waited += wait
	t.infof("the usage limit is reached; sleeping until %s (CHALK_WAIT_HOURS)", until.Format("2006-01-02 15:04:05 MST"))
	t.Repo.Out.Activity("")
	for time.Now().Before(until) { // by the wall clock, which goes on while a laptop is shut
		select {
		case <-time.After(min(time.Until(until), time.Minute)):
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
	return true, nil
}
