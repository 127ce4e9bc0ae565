// Package watch takes a tracker's labelled issues to merged requests, with nobody at a terminal.
//
// A [Watcher] only looks and decides. Each poll costs a few conditional calls however many issues and requests there
// are. For an issue with news it starts a [Step], in a process of its own that holds the issue's lock. A step outlives
// a watcher that is killed, and the next watcher finds it by that lock. Every act of a step is safe to repeat.
package watch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"chock/internal/base/text"
	"chock/internal/chalk/chalkconf"
	"chock/internal/chalk/fleet"
	"chock/internal/chalk/ticket"
	"chock/internal/forge"
)

// Options are those of a watcher, which its steps get too.
type Options struct {
	Label    string
	Interval time.Duration
}

// Watcher watches one label of one repository.
type Watcher struct {
	Options
	Repo     *ticket.Repo
	Settings chalkconf.Settings
	// Once has it look a single time, and end when the work that it found is done.
	Once bool

	forge   *forge.Client
	records records
	// holder is its name in claims.
	holder string
	// issues and requests are the stamps of the last look.
	issues, requests map[int64]forge.Stamp
	// running has the issues whose step has not ended, and resting those that have had a step since the last look.
	running, resting map[int64]bool
	// stopped has those whose step a person stopped.
	stopped map[int64]bool
	endings chan int64
	// said has the last line about each subject.
	said map[string]string
}

// namePrefix starts the name of every watcher.
const namePrefix = "watch-"

// NameOf is the name of a label's watcher. It is an epic's name to `chalk status`, `logs` and `stop`.
func NameOf(label string) ticket.Name {
	plain := regexp.MustCompile(`[^A-Za-z0-9_-]+`).ReplaceAllString(label, "-")
	if plain != label || len(plain) > 40 {
		sum := sha256.Sum256([]byte(label))
		plain = fmt.Sprintf("%s-%x", strings.Trim(plain[:min(len(plain), 40)], "-"), sum[:3])
	}
	return ticket.Name(namePrefix + plain)
}

// Run watches until ctx ends. Then it stops its steps, which park their work.
func (w *Watcher) Run(ctx context.Context) error {
	epic, err := w.lock(ctx)
	if err != nil {
		return err
	}
	defer epic.Ticket.Release()
	if err := w.open(ctx, epic); err != nil {
		return err
	}
	if err := w.look(ctx); err != nil && (w.Once || !isPassing(err)) {
		return ticket.NotReady{Err: err}
	} else if err != nil {
		w.warn("look", err)
	}
	w.Repo.Out.Info(fmt.Sprintf("watching the issues of %s that are labelled %q, %d at a time (CHALK_MAX_PARALLEL)",
		w.forge.Path, w.Label, fleet.Slots(w.Settings)))
	poll := time.NewTimer(w.Interval)
	defer poll.Stop()
	for ctx.Err() == nil {
		w.dispatch(ctx)
		if w.Once && len(w.running) == 0 {
			break
		}
		select {
		case number := <-w.endings:
			w.ended(number)
		case <-poll.C:
			if !w.Once {
				poll.Reset(w.poll(ctx))
			}
		case <-ctx.Done():
		}
	}
	for len(w.running) > 0 {
		w.ended(<-w.endings)
	}
	return context.Cause(ctx)
}

// lock stands by while another watcher of this clone has the label.
func (w *Watcher) lock(ctx context.Context) (*ticket.Epic, error) {
	name := NameOf(w.Label)
	w.said = map[string]string{}
	for ctx.Err() == nil {
		epic, err := w.Repo.Epics().Lock(name, w.Settings, nil)
		if !errors.Is(err, ticket.ErrBusy) {
			return epic, err
		}
		if w.Once {
			return nil, ticket.NotReady{Err: fmt.Errorf("%s is already running; `chalk stop %[1]s` ends it", name)}
		}
		w.say("lock", fmt.Sprintf("%s is already running in this clone; this one takes over when that ends", name))
	}
	return nil, context.Cause(ctx)
}

func (w *Watcher) open(ctx context.Context, epic *ticket.Epic) (err error) {
	if w.forge, err = w.Repo.Remotes().Forge(ctx, w.Settings); err != nil {
		return err
	}
	if w.holder, err = holderOf(epic); err != nil {
		return err
	}
	w.records = recordsOf(w.Repo, w.Label)
	w.running = map[int64]bool{}
	w.resting = map[int64]bool{}
	w.stopped = map[int64]bool{}
	w.endings = make(chan int64)
	return epic.Mark(ticket.Idle)
}

// isPassing reports whether the forge may answer later without anybody's help.
func isPassing(err error) bool {
	failed, ok := errors.AsType[*forge.Error](err)
	return ok && (failed.Status == 0 || failed.Status >= http.StatusInternalServerError || !failed.Until.IsZero())
}

// poll looks, and returns the time until the next look.
func (w *Watcher) poll(ctx context.Context) time.Duration {
	err := w.look(ctx)
	if err == nil || ctx.Err() != nil {
		delete(w.said, "look")
		return w.Interval
	}
	w.warn("look", err)
	if failed, ok := errors.AsType[*forge.Error](err); ok {
		return max(w.Interval, min(time.Until(failed.Until), time.Hour))
	}
	return w.Interval
}

// reopenable is how long a closed request is still looked at.
const reopenable = 30 * 24 * time.Hour

// look takes the stamps of the labelled issues, and of the requests that may still change.
func (w *Watcher) look(ctx context.Context) error {
	w.issues = nil // nothing starts on an old look
	listed, err := w.forge.Labelled(ctx, w.Label)
	if err != nil {
		return err
	}
	var numbers []int64
	for _, number := range w.records.numbers() {
		s, err := w.Repo.Folder(record{Number: number}.ticket()).Load()
		if err != nil || s.Request == nil || s.Phase == ticket.Merged {
			continue
		}
		if !s.Ended() || time.Since(s.Aftermath.Ended) < reopenable {
			numbers = append(numbers, s.Request.Number)
		}
	}
	if w.requests, err = w.forge.Survey(ctx, numbers); err != nil {
		return err
	}
	w.issues = map[int64]forge.Stamp{}
	for _, issue := range listed {
		w.issues[issue.Number] = issue.Stamp
	}
	clear(w.resting)
	return nil
}

// dispatch starts steps while there is room. Work that has begun comes before new issues.
func (w *Watcher) dispatch(ctx context.Context) {
	known := w.records.numbers()
	for _, number := range known {
		if _, held := w.records.folder(number).Holder(); held && !w.running[number] {
			w.adopt(ctx, number)
		}
	}
	if w.issues == nil {
		return
	}
	numbers := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(known, maps.Keys(w.issues)))))
	for _, claimed := range []bool{true, false} {
		for _, number := range numbers {
			if len(w.running) >= fleet.Slots(w.Settings) || ctx.Err() != nil {
				return
			}
			if w.running[number] || w.resting[number] || w.stopped[number] {
				continue
			}
			r, err := w.records.load(number)
			if err == nil && r.Claimed == claimed {
				err = w.consider(ctx, r)
			}
			if err != nil && ctx.Err() == nil {
				w.resting[number] = true
				w.warn(fmt.Sprint(number), err)
			}
		}
	}
}

// consider starts a step for an issue that has news or unfinished work.
func (w *Watcher) consider(ctx context.Context, r record) error {
	s, err := w.Repo.Folder(r.ticket()).Load()
	if err != nil || time.Now().Before(r.RetryAt) {
		return err
	}
	next := r
	next.Issue, next.Labelled = w.issues[r.Number]
	if s.Request != nil && w.requests[s.Request.Number] != "" {
		next.Request = w.requests[s.Request.Number]
	}
	if !r.Claimed || s.Issue() != r.Number {
		return w.considerNew(ctx, r, next)
	}
	if _, held := w.Repo.Folder(r.ticket()).Holder(); held {
		return nil // a person is running it
	}
	if !next.Labelled && s.Request == nil {
		return w.withdraw(r, next)
	}
	hasNews := next != r && s.Phase != ticket.Merged || r.Standing != standing(w.Repo, s)
	if !hasNews && (!r.Pending || r.Broke && !w.hasMoney()) {
		return nil
	}
	return w.start(ctx, next)
}

// hasMoney reports whether the budgets leave anything to spend.
func (w *Watcher) hasMoney() bool {
	err := checkBudgets(w.Repo, w.Settings, w.Label)
	if spent, ok := errors.AsType[ticket.BudgetSpent](err); ok {
		w.say("budget", fmt.Sprintf("%v, so no more work starts; %s", spent, remedy(spent)))
	} else if err != nil {
		w.warn("budget", err)
	} else {
		delete(w.said, "budget")
	}
	return err == nil
}

// checkBudgets returns a [ticket.BudgetSpent] if a watcher may spend no more.
func checkBudgets(repo *ticket.Repo, s chalkconf.Settings, label string) error {
	spent, err := repo.Store.Spent(repo.Identity(), string(NameOf(label)), time.Now())
	if err != nil {
		return fmt.Errorf("the budgets cannot be checked, so no work starts: %w", err)
	}
	most := ticket.BudgetsOf(s)
	if left := most.Less(spent); left.Least() <= 0 {
		return ticket.BudgetSpent{Most: most, Left: left}
	}
	return repo.CheckDay(context.Background())
}

func remedy(spent ticket.BudgetSpent) string {
	if spent.IsDaily() {
		return spent.Remedy()
	}
	return "merge or close some of the watcher's requests, or " + spent.Remedy()
}

// say prints a line, unless that was the last about its subject.
func (w *Watcher) say(subject, line string) {
	if w.said[subject] != line {
		w.said[subject] = line
		w.Repo.Out.Info(line)
	}
}

func (w *Watcher) warn(subject string, err error) {
	if line := text.Flatten(err.Error(), 600); w.said[subject] != line {
		w.said[subject] = line
		w.Repo.Out.Warn(line)
	}
}
