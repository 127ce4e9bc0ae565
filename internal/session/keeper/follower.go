package keeper

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"chock/internal/base/exit"
	"chock/internal/protocol"
	"chock/internal/session/link"
)

// A laptop that is this many updates behind gets no more of a command's output, and then loses its connection.
// The log has all that matters, so the session never waits for a slow one.
const (
	skipOutputBeyond = 64
	hangUpBeyond     = 100_000
)

// follower is one laptop's view of a run.
type follower struct {
	link    *link.Link
	stream  *link.Stream
	attends bool
	// taken counts the inputs that it has sent.
	taken atomic.Int64
	wake  chan struct{}

	mu      sync.Mutex
	waiting []link.Update
}

func newFollower(l *link.Link, s *link.Stream, attends bool) *follower {
	return &follower{link: l, stream: s, attends: attends, wake: make(chan struct{}, 1)}
}

func (f *follower) post(u link.Update) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case len(f.waiting) > hangUpBeyond:
		f.stream.Close()
	case u.CommandOutput == nil || len(f.waiting) < skipOutputBeyond:
		f.waiting = append(f.waiting, u)
	}
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

func (f *follower) takeAll() []link.Update {
	f.mu.Lock()
	defer f.mu.Unlock()
	updates := f.waiting
	f.waiting = nil
	return updates
}

// serve sends a follower each update and takes its orders, until the run ends or the follower goes.
func (r *run) serve(f *follower) error {
	go r.takeOrders(f)
	var told link.Standing
	for {
		select {
		case <-f.wake:
		case <-f.stream.Context().Done():
			return context.Cause(f.stream.Context())
		}
		for _, u := range f.takeAll() {
			if now := r.standing(f); !reflect.DeepEqual(now, told) {
				told = now
				u.Standing = &now
			}
			if err := f.stream.Send(u); err != nil || u.Ended != nil {
				return err
			}
		}
	}
}

func (r *run) standing(f *follower) link.Standing {
	// The count is read first, so that no input is missing from both the laptop's queue and this one.
	s := link.Standing{Taken: int(f.taken.Load())}
	waiting, busy := r.inbox.Queued()
	s.Busy = busy
	s.Waiting = slices.Clone(waiting)
	for i := range s.Waiting {
		s.Waiting[i].Images = nil
	}
	return s
}

func (r *run) takeOrders(f *follower) {
	for {
		var order link.Order
		if f.stream.Receive(&order) != nil {
			return
		}
		switch {
		case order.Input != nil:
			r.takeInput(f, *order.Input, order.Model)
		case order.Reply != nil:
			r.answer(*order.Reply)
		case order.Control != "":
			go r.inbox.Control(order.Control)
		case order.Interrupt:
			r.inbox.Interrupt()
		case order.Signal != 0:
			r.stop(exit.Signal(syscall.Signal(order.Signal)))
		}
	}
}

func (r *run) takeInput(f *follower, input protocol.Input, model *link.Model) {
	r.mu.Lock()
	// A laptop that lost its connection sends again what it had no receipt for.
	isNew := !r.keys[input.Key]
	r.keys[input.Key] = true
	if model != nil {
		r.models[input.Model.Provider] = *model
	}
	r.mu.Unlock()
	var err error
	if r.offersOnly {
		err = errors.New("this run only offers the commits again, and has no agent")
	} else if isNew {
		err = r.inbox.Send(input)
	}
	f.taken.Add(1)
	if err == nil || input.Kind == protocol.QuitInput {
		f.post(link.Update{})
		return
	}
	f.post(link.Wrap(protocol.Notice{Level: protocol.Failure, Text: err.Error()}))
	f.post(link.Wrap(protocol.InputReturned(input.String())))
}
