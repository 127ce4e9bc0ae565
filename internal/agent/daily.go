package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"chock/internal/base/fsutil"
	"chock/internal/config"
	"chock/internal/sessionlog"
)

// DailyBudget is a bundle's bound on all that a person's sessions spend on this machine, from one midnight UTC to the
// next. Its account is a file apart from the logs, so removing sessions gives nothing back.
//
// A request is entered at the most that it can cost before it is sent, and corrected afterwards. So sessions that run
// at once cannot each spend the same remainder, and a request whose process is killed stays counted.
type DailyBudget struct {
	// Amount is in USD.
	Amount float64
	// SetBy names the bundle.
	SetBy string

	dir string
	now func() time.Time
}

// DailyBudgetOf returns the lowest of the bundles' daily budgets, or nil if they have none.
func DailyBudgetOf(dirs config.Dirs, bundles []config.Bundle) (lowest *DailyBudget) {
	for _, b := range bundles {
		if most := b.PerDay(); most != nil && (lowest == nil || *most < lowest.Amount) {
			lowest = &DailyBudget{*most, b.String(), filepath.Join(dirs.State, "spending"), time.Now}
		}
	}
	return lowest
}

// dayAccount is what the file holds.
type dayAccount struct {
	Day string  `json:"day"`
	USD float64 `json:"usd"`
}

// pollEvery is how often a lock or a full account is tried again.
const pollEvery = 20 * time.Millisecond

// Exhausted is the ErrBudget of a day that has nothing left.
func (d *DailyBudget) Exhausted() error {
	return fmt.Errorf("%w: %s for all your sessions today, which is .budget.per_day in %s; "+
		"it begins again at midnight UTC", ErrBudget, sessionlog.Dollars(d.Amount), d.SetBy)
}

// IsSpent reports whether the day has nothing left, and no request is under way that could give some back.
func (d *DailyBudget) IsSpent(ctx context.Context) (spent bool, _ error) {
	err := d.update(ctx, func(account *dayAccount) error {
		busy, err := d.isBusy()
		spent = !busy && d.isFull(*account)
		return err
	})
	return spent, err
}

// Reserve enters a request at the most that it can cost, and returns the function to call with what it did cost.
// While other requests hold the rest of the budget, it calls waiting and waits for them.
func (d *DailyBudget) Reserve(ctx context.Context, most float64, waiting func()) (settle func(usd float64), _ error) {
	for {
		underWay := flock.New(filepath.Join(d.dir, "requests.lock"))
		var day string
		err := d.update(ctx, func(account *dayAccount) error {
			if d.isFull(*account) {
				return d.refuseUnlessBusy()
			}
			day = account.Day
			account.USD += most
			return underWay.RLock()
		})
		if err != nil {
			return nil, errors.Join(err, underWay.Close())
		}
		if day != "" {
			return func(usd float64) {
				d.correct(day, usd-most)
				_ = underWay.Close()
			}, nil
		}
		waiting()
		select {
		case <-time.After(5 * pollEvery):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (d *DailyBudget) isFull(account dayAccount) bool {
	const rounding = 1e-9 // of the sums that were added and taken off again
	return account.USD > d.Amount-rounding
}

func (d *DailyBudget) refuseUnlessBusy() error {
	if busy, err := d.isBusy(); busy || err != nil {
		return err
	}
	return d.Exhausted()
}

// isBusy reports whether a request is under way in any process. The kernel frees the lock of one that was killed.
func (d *DailyBudget) isBusy() (bool, error) {
	lock := flock.New(filepath.Join(d.dir, "requests.lock"))
	free, err := lock.TryLock()
	return !free, errors.Join(err, lock.Close())
}

// correct changes a request's entry. If that cannot be written, the request stays counted at its most.
func (d *DailyBudget) correct(day string, by float64) {
	_ = d.update(context.Background(), func(account *dayAccount) error {
		if account.Day == day || by > 0 { // yesterday's reserve is not today's to spend
			account.USD = max(account.USD+by, 0)
		}
		return nil
	})
}

// update changes the account while no other process can.
func (d *DailyBudget) update(ctx context.Context, change func(*dayAccount) error) error {
	lock := flock.New(filepath.Join(d.dir, "account.lock"))
	defer lock.Close()
	if err := os.MkdirAll(d.dir, 0o700); err != nil {
		return d.cannotCount(err)
	}
	if _, err := lock.TryLockContext(ctx, pollEvery); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return d.cannotCount(err)
	}
	before, err := d.read()
	if err != nil {
		return err
	}
	after := before
	if err := change(&after); err != nil || after == before {
		return err
	}
	data, err := json.Marshal(after)
	if err == nil {
		err = fsutil.WritePrivate(d.path(), string(data))
	}
	return d.cannotCount(err)
}

func (d *DailyBudget) path() string { return filepath.Join(d.dir, "today.json") }

func (d *DailyBudget) read() (dayAccount, error) {
	var account dayAccount
	data, err := os.ReadFile(d.path())
	if err == nil {
		err = json.Unmarshal(data, &account)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return account, d.cannotCount(err)
	}
	if today := d.now().UTC().Format(time.DateOnly); account.Day != today {
		return dayAccount{Day: today}, nil
	}
	return account, nil
}

func (d *DailyBudget) cannotCount(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s has a daily budget, and its account %s cannot be kept, so nothing is sent: %w",
		d.SetBy, d.path(), err)
}
