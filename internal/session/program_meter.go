package session

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"chock/internal/agent"
	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/provider"
	"chock/internal/provider/catalog"
)

// programMeter counts what a session's program spends at providers, and holds it to the budgets that someone has set.
// The proxy calls it from many goroutines. It implements runenv.Meter.
type programMeter struct {
	s *Session

	mu sync.Mutex
	// running is set while the program is. At other times the session's own goroutine is using the totals.
	running bool
	// held is the most that the requests under way can cost, and settled is closed when one of them ends.
	held     float64
	settled  chan struct{}
	underWay sync.WaitGroup
	// exhausted is the ErrBudget that a request was refused with, if one was.
	exhausted error
	// servers holds a func() provider.Server for each origin, which asks it once what it is.
	servers sync.Map
}

var errNotRunning = errors.New("the program has ended")

// during counts requests while run does, and returns an ErrBudget if one was refused for want of money.
func (m *programMeter) during(run func()) error {
	m.setRunning(true)
	run()
	m.setRunning(false)
	m.underWay.Wait() // their connections have ended with the program
	return m.exhausted
}

func (m *programMeter) setRunning(running bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.running = running
}

// Admit implements runenv.Meter.
func (m *programMeter) Admit(ctx context.Context, out provider.Outgoing) (func(*chat.Reply), error) {
	s := m.s
	model := out.Models[0]
	facts := m.factsOf(ctx, out)
	sent := out.Size / chat.BytesPerToken
	most := agent.MostCost(facts, sent, out.MaxOutput)
	if err := m.hold(ctx, most); err != nil {
		return nil, err
	}
	settle, err := s.admission(&s.gate)(ctx, model, func() float64 { return most })
	if err != nil {
		m.release(most, err)
		return nil, err
	}
	return func(reply *chat.Reply) {
		var usd float64
		if reply != nil {
			bill := agent.Bill(facts, sent, *reply)
			bill.Origin = chat.Origin{
				Provider: out.URL.Host, Wire: string(out.Kind()), Model: text.Valid(text.Head(model, 200)),
			}
			bill.Purpose = "turn"
			usd = bill.Charged()
			_ = s.log.Append(bill) // a log that cannot be written fails the session's next event too
		}
		settle(usd)
		m.release(most, nil)
	}, nil
}

// factsOf returns those of the dearest model that a request names, since any of them may answer.
func (m *programMeter) factsOf(ctx context.Context, out provider.Outgoing) (dearest provider.Facts) {
	o := m.s.Operator
	origin := out.URL.Scheme + "://" + out.URL.Host
	p := config.Provider{Name: out.URL.Host, Kind: config.OpenAICompat, BaseURL: origin + "/v1"}
	for i, model := range out.Models {
		facts := provider.Lookup(o, p, model, catalog.Traits{})
		if facts.Billing == chat.Unknown && o.BudgetedBy() == nil && m.s.settings.Budget != nil {
			ask, _ := m.servers.LoadOrStore(origin, sync.OnceValue(func() provider.Server {
				return provider.NewClient(o, p, config.Credential{}).Inspect(ctx, model)
			}))
			facts = facts.On(ask.(func() provider.Server)().Runtime(model))
		}
		if i == 0 || agent.MostCost(facts, 0, 0) > agent.MostCost(dearest, 0, 0) {
			dearest = facts
		}
	}
	return dearest
}

// hold waits until the session's budget has room beside the requests under way, so that a program cannot pass it by
// sending many at once.
func (m *programMeter) hold(ctx context.Context, most float64) error {
	for {
		wait, err := m.tryHold(most)
		if wait == nil {
			return err
		}
		select {
		case <-wait:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (m *programMeter) tryHold(most float64) (wait <-chan struct{}, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.running {
		return nil, errNotRunning
	}
	if m.settled == nil {
		m.settled = make(chan struct{})
	}
	if m.s.settings.Budget != nil && most > 0 {
		budget := m.s.budget().alone()
		switch left := budget.Amount - m.s.subagents.add(0); {
		case left <= 0:
			m.exhausted = budget.AllSpent()
			return nil, m.exhausted
		case m.held > rounding && m.held >= left:
			return m.settled, nil
		}
	}
	m.held += most
	m.underWay.Add(1)
	return nil, nil
}

// release ends a request that was held. If it met the end of the day's budget, the session ends with that.
func (m *programMeter) release(most float64, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if errors.Is(err, agent.ErrBudget) {
		m.exhausted = cmp.Or(m.exhausted, err)
	}
	m.held -= most
	close(m.settled)
	m.settled = make(chan struct{})
	m.underWay.Done()
}
