package agent

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"chock/internal/chat"
	"chock/internal/sessionlog"
)

// silent is a rig whose server reports no usage, and whose model costs so much for each token, or has no price.
type silent struct {
	*rig
	perToken float64
}

func (s silent) Bill(u *chat.Usage) (chat.Billing, float64) {
	if s.perToken == 0 {
		return chat.Unknown, 0
	}
	return chat.Priced, s.perToken * float64(u.Sent()+u.Output)
}

func (s silent) runWithin(amount float64) error {
	setup := chat.Setup{Tools: []chat.ToolDef{{Name: "echo"}}}
	_ = s.log(sessionlog.SessionConfig{}, sessionlog.ModelSetup{Setup: setup}, sessionlog.UserMessage{Text: "task"})
	a := Agent{
		Model: s, Tools: s, Screen: s, Log: s.log, State: &s.State, Now: time.Now, Subagents: alone{},
		Budget:     func() *Budget { return &Budget{Amount: amount} },
		Notices:    func(context.Context) ([]sessionlog.Notice, error) { return nil, nil },
		Unfinished: func(context.Context) (*sessionlog.Notice, error) { return nil, nil },
	}
	return a.Run(context.Background())
}

func TestNoRequestFollowsASpentBudgetThoughNoUsageIsReported(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := silent{newRig(), rapid.SampledFrom([]float64{0, 5e-6}).Draw(t, "price")}
		for i := range 100 {
			s.script = append(s.script, sized(i, 4000))
		}
		s.window = rapid.SampledFrom([]int{8192, 1 << 20}).Draw(t, "window") // the small one brings summaries
		amount := rapid.Float64Range(0.01, 0.5).Draw(t, "budget")
		if err := s.runWithin(amount); !errors.Is(err, ErrBudget) {
			t.Fatalf("the run ended with %v", err)
		}
		var spent sessionlog.Totals
		for _, event := range s.events {
			u, ok := event.(sessionlog.ModelUsage)
			if !ok {
				continue
			}
			if marked := u.Estimated || u.Cost == nil && u.BudgetCharge > 0; spent.Charged() >= amount || !marked {
				t.Fatalf("after %v of %v came %+v", spent.Charged(), amount, u)
			}
			spent.Add(u)
		}
	})
}

func TestUnknownTurnsOfAnOlderLogCount(t *testing.T) {
	tokens := chat.Usage{Input: 1000, Output: 1_000_000}
	for name, earlier := range map[string]sessionlog.Body{
		"its own":      sessionlog.ModelUsage{Usage: tokens, Billing: chat.Unknown},
		"a subagent's": sessionlog.SubagentEnd{Spent: sessionlog.Totals{Turns: 2, UnknownTurns: 2, Usage: tokens}},
	} {
		s := silent{rig: newRig()}
		_ = s.log(earlier)
		if got, want := s.spent().Charged(), sessionlog.DearestCost(tokens); got != want {
			t.Errorf("%s: %v was counted, want %v", name, got, want)
		}
		if got := s.spent().CostText(); strings.Contains(got, "$") {
			t.Errorf("%s: the cost is shown as %s", name, got)
		}
	}
}

func TestACountOfNothingOrLessIsEstimated(t *testing.T) {
	for _, usage := range []*chat.Usage{nil, {}, {Output: 5}, {Input: -1e9, Output: -1e9}} {
		u := Bill(silent{perToken: 1}, 1000, chat.Reply{Usage: usage})
		if !u.Estimated || *u.Cost < 1000 {
			t.Errorf("%+v was billed as %+v", usage, u)
		}
	}
}
