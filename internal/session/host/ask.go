package host

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"chock/internal/base/text"
	"chock/internal/protocol"
)

// openQuestion is the question that the session waits for.
type openQuestion struct {
	protocol.Question
	// answer has room for the first answer, and remote is set if that came from another process.
	answer chan protocol.Answer
	remote bool
}

// Present implements approval.Approver. The daemon's sessions wait for someone to come.
func (h *host) Present() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.attendedHere() || h.detached || h.watchers > 0 || time.Now().Before(h.expectedUntil)
}

// returnTime is how long a session waits for a page that has gone: through a reload, a tunnel or a locked screen.
const returnTime = 10 * time.Minute

// expectReturn counts a client that has just gone as present for a while. The caller holds h.mu.
func (h *host) expectReturn() {
	h.expectedUntil = time.Now().Add(returnTime)
	time.AfterFunc(returnTime, h.changed.Notify)
}

func (h *host) attendedHere() bool { return h.options.Approver != nil && h.options.Approver.Present() }

// Ask implements approval.Approver. The question goes to everyone at once, and the first answer is the decision.
func (h *host) Ask(ctx context.Context, q protocol.Question) (protocol.Answer, error) {
	q.ID = rand.Text()
	open := &openQuestion{Question: q, answer: make(chan protocol.Answer, 1)}
	h.update(func() { h.open = open })
	here, withdraw := context.WithCancel(ctx)
	var asker sync.WaitGroup
	if h.attendedHere() {
		asker.Go(func() {
			if a, err := h.options.Approver.Ask(here, q); err == nil && a.By != protocol.Nobody {
				_ = h.reply(protocol.Reply{Question: open.ID, Answer: a}, false) // it hears below if it came second
			}
			h.changed.Notify()
		})
	}
	a, err := h.await(ctx, open)
	withdraw()
	asker.Wait()
	if err == nil && a.By != protocol.Nobody && open.remote {
		h.Info(text.Line(fmt.Sprintf("%s answered elsewhere, in a %s: %s", a.Who, a.By, text.Truncate(a.Name, 200))))
	}
	return a, err
}

func (h *host) await(ctx context.Context, open *openQuestion) (protocol.Answer, error) {
	for {
		changed := h.changed.Next()
		if !h.Present() || ctx.Err() != nil {
			// An answer that is in already stands.
			_ = h.reply(protocol.Reply{Question: open.ID, Answer: protocol.Answer{By: protocol.Nobody}}, false)
			a := <-open.answer
			if a.By == protocol.Nobody {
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

// reply answers the open question. It returns an error if the question is closed or the answer is not one of its
// choices.
func (h *host) reply(r protocol.Reply, remote bool) (err error) {
	h.update(func() {
		switch open, last := h.open, h.lastReply; {
		case last.Question == r.Question && last.By != protocol.Nobody:
			err = fmt.Errorf("the question was answered already: %s, by %s %s",
				text.Truncate(last.Name, 80), last.By, last.Who)
		case open == nil || open.ID != r.Question:
			err = errors.New("that question is no longer open")
		case r.By != protocol.Nobody && open.Choices != nil && !open.Offers(r.Name):
			err = fmt.Errorf("%q is not one of its answers", text.Truncate(r.Name, 80))
		default:
			h.open = nil
			h.lastReply = r
			open.remote = remote
			open.answer <- r.Answer
		}
	})
	return err
}
