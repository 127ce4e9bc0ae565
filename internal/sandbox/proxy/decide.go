package proxy

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"chock/internal/policy"
	"chock/internal/policy/approval"
)

// decisions remembers answers, so that a command's many connections are one question and one event.
type decisions struct {
	mu      sync.Mutex
	answers map[decisionKey]*decision
	// notes say what went wrong since the last Settle.
	notes []string
}

type decisionKey struct {
	action  string
	private bool
	// promises changes with each one that the agent makes, which may take an answer back.
	promises int64
}

type decision struct {
	done chan struct{}
	err  error
	// withdrawn is set if the asker hung up, so whoever else waits must ask again.
	withdrawn bool
}

const mostNotes = 10

func (p *Proxy) note(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.notes) < mostNotes && !slices.Contains(p.notes, message) {
		p.notes = append(p.notes, message)
	}
}

// TakeRefusals ends a command. It returns what was refused, and forgets every answer
// but a yes to a registry, which holds for the run.
func (p *Proxy) TakeRefusals() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, d := range p.answers {
		select {
		case <-d.done:
			if d.err != nil || !strings.HasPrefix(key.action, policy.Registry) {
				delete(p.answers, key)
			}
		default:
		}
	}
	notes := p.notes
	p.notes = nil
	return notes
}

func (p *Proxy) permit(ctx context.Context, q approval.Question) error {
	key := decisionKey{q.Action, q.Private, p.Gate.Promised()}
	p.mu.Lock()
	d, asked := p.answers[key]
	if !asked {
		d = &decision{done: make(chan struct{})}
		p.answers[key] = d
	}
	p.mu.Unlock()
	if asked {
		<-d.done
		if d.withdrawn && ctx.Err() == nil {
			return p.permit(ctx, q)
		}
		return d.err
	}
	p.busy.RLock()
	d.err = p.ctx.Err()
	if d.err == nil {
		d.err = p.Gate.PermitAside(ctx, complete(q))
	}
	p.busy.RUnlock()
	d.withdrawn = d.err != nil && ctx.Err() != nil
	if d.withdrawn {
		p.mu.Lock()
		delete(p.answers, key)
		p.mu.Unlock()
	}
	if d.err != nil {
		p.note(d.err.Error())
	}
	close(d.done)
	return d.err
}

func complete(q approval.Question) approval.Question {
	q.Tool = cmp.Or(q.Tool, "run_command")
	q.Logged = true
	return q
}

func (p *Proxy) allowedByRule(q approval.Question) bool {
	return p.Gate.Decide(complete(q)).Decision == policy.Allow
}

// route is a target with the addresses that were checked, so that a second lookup cannot give others.
type route struct {
	target
	addresses []netip.Addr
}

// admit decides a command's connection.
func (p *Proxy) admit(ctx context.Context, t target) (route, error) {
	return p.route(ctx, t, t.question(), p.permit)
}

// route looks the name up only after a yes, since a lookup carries data too.
func (p *Proxy) route(
	ctx context.Context, t target, q approval.Question, permit func(context.Context, approval.Question) error,
) (route, error) {
	if err := permit(ctx, q); err != nil {
		return route{}, err
	}
	r, err := p.resolve(ctx, t)
	if err != nil || q.Private || !slices.ContainsFunc(r.addresses, private) {
		return r, err
	}
	public := p.Gate.Decide(complete(q))
	q.Private = true
	if p.Gate.Decide(complete(q)) == public {
		return r, nil // the rule that decided names the host
	}
	return r, permit(ctx, q)
}

func (p *Proxy) resolve(ctx context.Context, t target) (r route, err error) {
	r = (route{t, t.loopback()})
	if r.addresses != nil {
		return r, nil
	}
	r.addresses, err = p.lookup(ctx, "ip", t.host)
	if upstream, _ := p.dialer().upstreamFor(t); err != nil && upstream != nil {
		return r, nil // behind a company's proxy, only that can look up outside names
	}
	return r, err
}

func refused(err error) bool {
	_, ok := errors.AsType[*approval.Refusal](err)
	return ok
}
