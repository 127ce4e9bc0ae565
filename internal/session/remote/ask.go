package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"

	"chock/internal/base/text"
	"chock/internal/policy/approval"
)

// openQuestion is the open question.
type openQuestion struct {
	Question
	diff func() string
	// answer has room for the one that wins, and remote says that it came from another process.
	remote bool
	answer chan approval.Answer
}

// Present implements approval.Person. The daemon's sessions wait for someone to come.
func (h *host) Present() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.attendedHere() || h.detached || h.watchers > 0
}

func (h *host) attendedHere() bool { return h.options.Approver != nil && h.options.Approver.Present() }

// Ask implements approval.Person. The question goes to everyone at once, and the first answer is the decision.
func (h *host) Ask(ctx context.Context, q approval.Question, choices []approval.Choice) (approval.Answer, error) {
	open := &openQuestion{Question: Question{rand.Text(), q.Action, q.Prompt, q.Detail, choices, q.Diff != nil}, answer: make(chan approval.Answer, 1)}
	if q.Diff != nil {
		q.Diff = sync.OnceValue(q.Diff)
	}
	open.diff = q.Diff
	h.update(func() { h.open = open })
	here, withdraw := context.WithCancel(ctx)
	var asker sync.WaitGroup
	if h.attendedHere() {
		asker.Go(func() {
			if a, err := h.options.Approver.Ask(here, q, choices); err == nil && a.By != approval.Nobody {
				_ = h.reply(Reply{open.ID, a}, false) // it hears below if it came second
			}
			h.changed.fire()
		})
	}
	a, err := h.await(ctx, open)
	withdraw()
	asker.Wait()
	if err == nil && a.By != approval.Nobody && open.remote {
		h.Info(text.Line(fmt.Sprintf("%s answered elsewhere, in a %s: %s", a.Who, a.By, text.Brief(a.Name, 200))))
	}
	return a, err
}

func (h *host) await(ctx context.Context, open *openQuestion) (approval.Answer, error) {
	for {
		changed := h.changed.armed()
		if !h.Present() || ctx.Err() != nil {
			_ = h.reply(Reply{open.ID, approval.Answer{By: approval.Nobody}}, false) // an answer that is in already stands
			a := <-open.answer
			if a.By == approval.Nobody {
				return a, context.Cause(ctx)
			}
			return a, nil
		}
		select {
		case a := <-open.answer:
			return a, nil
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// reply settles the open question, or says why it cannot.
func (h *host) reply(r Reply, remote bool) (err error) {
	h.update(func() {
		switch open, last := h.open, h.settled; {
		case last.Question == r.Question && last.By != approval.Nobody:
			err = fmt.Errorf("that was answered already: %s, by %s %s", text.Brief(last.Name, 80), last.By, last.Who)
		case open == nil || open.ID != r.Question:
			err = errors.New("that question is no longer open")
		case r.By != approval.Nobody && open.Choices != nil && !slices.ContainsFunc(open.Choices, func(c approval.Choice) bool { return c.Name == r.Name }):
			err = fmt.Errorf("%q is not one of its answers", text.Brief(r.Name, 80))
		default:
			h.open, h.settled, open.remote = nil, r, remote
			open.answer <- r.Answer
		}
	})
	return err
}
