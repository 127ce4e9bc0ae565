package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"chock/internal/agent"
	"chock/internal/chalk/chalkconf"
	"chock/internal/chalk/lesson"
	"chock/internal/config"
	"chock/internal/session/workbench"
	"chock/internal/sessionlog"
)

// The daily budget and a fleet's bound the sessions that no person started. Their account is in the store, because that
// is what outlasts a restart and what the workers share.

// budgetsFile holds, on a worker, the budgets of the machine that sent the ticket.
const budgetsFile = "budgets.json"

// BudgetsOf returns the budgets that some settings give.
func BudgetsOf(s chalkconf.Settings) lesson.Budgets {
	return lesson.Budgets{Daily: s.DailyBudget, Fleet: s.FleetBudget}
}

// BudgetSpent is the error of a session that the daily budget, or its fleet's, has no money for.
type BudgetSpent struct {
	// Most are the budgets, and Left what remains of them.
	Most, Left lesson.Budgets
	// SetBy names the bundle whose .budget.per_day is the daily budget, if it is not Chalk's own.
	SetBy string
}

// CheckDay returns a BudgetSpent if the person has spent all that a bundle gives them for the day.
func (r *Repo) CheckDay(ctx context.Context) error {
	bundles, err := config.LoadBundles()
	daily := agent.DailyBudgetOf(r.Dirs, bundles)
	if err != nil || daily == nil {
		return err
	}
	if spent, err := daily.IsSpent(ctx); err != nil || !spent {
		return err
	}
	return BudgetSpent{Most: lesson.Budgets{Daily: daily.Amount}, SetBy: daily.SetBy}
}

// IsDaily reports whether the day's budget is the one that ran out.
func (b BudgetSpent) IsDaily() bool { return b.SetBy != "" || b.Left.Daily < b.Left.Fleet }

func (b BudgetSpent) Error() string {
	if b.SetBy != "" {
		return "the daily budget of " + sessionlog.Dollars(b.Most.Daily) + " in " + b.SetBy + " is spent"
	}
	if b.IsDaily() {
		return "the daily budget of " + sessionlog.Dollars(b.Most.Daily) + " is spent"
	}
	return "the fleet's budget of " + sessionlog.Dollars(b.Most.Fleet) + " is spent"
}

// Remedy says what lets the work go on.
func (b BudgetSpent) Remedy() string {
	if b.SetBy != "" {
		return "wait for midnight UTC"
	}
	if b.IsDaily() {
		return "wait for midnight UTC, or raise CHALK_DAILY_BUDGET_USD"
	}
	return "raise CHALK_FLEET_BUDGET_USD"
}

func (b BudgetSpent) failure() *failure {
	return &failure{reason: fmt.Sprintf("agent stopped early (%s: %v)", overBudget, b), next: b.Remedy(), passing: true}
}

// purse draws a ticket's sessions on the shared budgets.
type purse struct {
	t *LockedTicket
}

func (t *LockedTicket) purse() purse { return purse{t} }

func (p purse) applies() bool { return p.t.State.Epic != "" || p.t.Repo.Unattended }

func (p purse) charge(place int) lesson.Charge {
	s := p.t.State
	return lesson.Charge{Repository: p.t.identity(), Fleet: string(s.Epic), Ticket: string(s.Ticket), Place: place}
}

// budgets are the lower of this machine's and the sender's.
func (p purse) budgets() (lesson.Budgets, error) {
	own := BudgetsOf(p.t.settings)
	sent := own
	if err := read(p.t.folder, budgetsFile, &sent); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return own, err
	}
	return lesson.Budgets{Daily: min(own.Daily, sent.Daily), Fleet: min(own.Fleet, sent.Fleet)}, nil
}

// reserve returns what the next session may spend. If that is less than it wants, short is the error for a session
// that runs out.
func (p purse) reserve(ctx context.Context, want float64) (usd float64, short, _ error) {
	if !p.applies() || want == 0 {
		return want, nil, nil
	}
	most, err := p.budgets()
	if err != nil {
		return 0, nil, err
	}
	for {
		grant, err := p.ask(want, most)
		if err != nil {
			return 0, nil, err
		}
		spent := BudgetSpent{Most: most, Left: grant.Left}
		short = withAdvice{NotReady{spent}, spent.Remedy()}
		switch {
		case grant.USD == want:
			return want, nil, nil
		case grant.USD > 0:
			return grant.USD, short, nil
		case !grant.Wait:
			return 0, nil, short
		}
		// A loop that has passed must not wait here unsigned and unshared.
		p.t.signing.start()
		if err := p.t.save(); err != nil {
			return 0, nil, err
		}
		p.t.Repo.Out.Activity("waiting for other sessions, which hold the rest of the budget")
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return 0, nil, context.Cause(ctx)
		}
	}
}

// ask goes to the store. Without it a watcher spends nothing, and a fleet goes by this machine's run files.
func (p purse) ask(want float64, most lesson.Budgets) (lesson.Grant, error) {
	t := p.t
	now := time.Now()
	grant, err := t.Repo.Store.Reserve(p.charge(len(t.State.Sessions)), want, most,
		now, now.Add(t.settings.AgentTimeout+time.Minute))
	if err != nil && (t.State.Watched() || t.Repo.Unattended) {
		return grant, notReadyf("the budgets cannot be checked, so no session was started: %w", err)
	}
	if t.warnIfNotStored(err) {
		return grant, nil
	}
	left := most.Less(p.spentHere(now))
	return lesson.Grant{USD: max(min(want, left.Least()), 0), Left: left}, nil
}

func (p purse) spentHere(now time.Time) (spent lesson.Budgets) {
	for _, name := range p.t.Repo.Names() {
		s, err := p.t.Repo.Folder(name).Load()
		if name == p.t.State.Ticket {
			s = p.t.State
		} else if err != nil || s.Epic == "" {
			continue
		}
		for _, one := range s.Sessions {
			if !one.Started().Before(lesson.DayOf(now)) {
				spent.Daily += one.Charged()
			}
			if s.Epic == p.t.State.Epic {
				spent.Fleet += one.Charged()
			}
		}
	}
	return spent
}

// settle gives back what the session at a place did not spend, which is everything if it never began.
func (p purse) settle(place int) {
	if !p.applies() {
		return
	}
	var usd float64
	if place < len(p.t.State.Sessions) {
		usd = p.t.State.Sessions[place].Charged()
	}
	p.t.warnIfNotStored(p.t.Repo.Store.Settle(p.charge(place), usd))
}

// askWithinBudgets is askOnce, with money from the shared budgets.
func (ag agents) askWithinBudgets(ctx context.Context, record Session, job workbench.Attempt) ([]string, error) {
	if err := ag.checkDay(ctx, job.Agent); err != nil {
		return nil, err
	}
	usd, short, err := ag.t.purse().reserve(ctx, job.MaxCost)
	if err != nil {
		return nil, err
	}
	job.MaxCost = usd
	defer ag.t.purse().settle(len(ag.t.State.Sessions))
	refused, err := ag.askOnce(ctx, record, job)
	if s, stopped := errors.AsType[*stopError](err); !stopped || s.class != overBudget {
		return refused, err
	}
	short = cmp.Or(ag.checkDay(ctx, job.Agent), short)
	if short != nil {
		ag.t.record(ag.t.last())
		return refused, short
	}
	return refused, err
}

// checkDay is CheckDay with its advice. A model that is free goes on when the day is spent.
func (ag agents) checkDay(ctx context.Context, a workbench.Agent) error {
	if a.Model != nil && agent.MostCost(a.Model, 1, 1) == 0 {
		return nil
	}
	err := ag.t.Repo.CheckDay(ctx)
	if spent, ok := errors.AsType[BudgetSpent](err); ok {
		return withAdvice{NotReady{spent}, spent.Remedy()}
	}
	return notReady(err)
}
