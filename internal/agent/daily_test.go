package agent

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"chock/internal/chat"
	"chock/internal/config"
)

func dailyBudget(t *testing.T, amounts ...float64) *DailyBudget {
	var bundles []config.Bundle
	for _, amount := range amounts {
		bundles = append(bundles, config.Bundle{Budget: &config.BundleBudget{PerDay: &amount}})
	}
	return DailyBudgetOf(config.Dirs{State: t.TempDir()}, bundles)
}

func TestRequestsAtOnceShareTheDayAndWaitForRefunds(t *testing.T) {
	daily := dailyBudget(t, 9, 3)
	var sent atomic.Int32
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			settle, err := daily.Reserve(t.Context(), 2, func() {})
			if err == nil {
				sent.Add(1)
				settle(0.5)
			} else if !errors.Is(err, ErrBudget) {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if spent, err := daily.IsSpent(t.Context()); sent.Load() != 6 || !spent || err != nil {
		t.Errorf("%d requests of $0.50 were sent, and the day is spent: %v, %v", sent.Load(), spent, err)
	}
}

func TestTheDayBeginsAgainAtMidnightUTC(t *testing.T) {
	daily := dailyBudget(t, 1)
	now := time.Date(2026, 3, 1, 23, 59, 0, 0, time.UTC)
	daily.now = func() time.Time { return now }
	late, err := daily.Reserve(t.Context(), 5, nil)
	if err != nil {
		t.Fatal(err)
	}
	now = now.Add(2 * time.Minute)
	early, err := daily.Reserve(t.Context(), 1, nil)
	if err != nil {
		t.Fatal(err)
	}
	early(1)
	late(0.1) // what it gives back was yesterday's
	if _, err := daily.Reserve(t.Context(), 1, nil); !errors.Is(err, ErrBudget) {
		t.Errorf("got %v", err)
	}
}

func TestADamagedAccountAdmitsNothing(t *testing.T) {
	daily := dailyBudget(t, 1)
	if err := errors.Join(os.MkdirAll(daily.dir, 0o700), os.WriteFile(daily.path(), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	if _, err := daily.Reserve(t.Context(), 1, nil); err == nil {
		t.Error("a request was admitted")
	}
}

// atLeastADollar is a model under a bundle that counts $1 for any request.
type atLeastADollar struct{}

func (atLeastADollar) Bill(*chat.Usage) (chat.Billing, float64) { return chat.Priced, 1 }
func (atLeastADollar) Least(chat.Usage) float64                 { return 1 }

func TestAServersOwnFigureCannotLowerTheCharge(t *testing.T) {
	for reported, want := range map[float64]float64{0: 1, 0.25: 1, 3: 3} {
		bill := Bill(atLeastADollar{}, 10, chat.Reply{Cost: &reported})
		if *bill.Cost != reported || bill.Charged() != want {
			t.Errorf("with %v reported: %+v", reported, bill)
		}
	}
}
