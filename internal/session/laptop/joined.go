package laptop

import (
	"context"
	"errors"
	"slices"
	"sync"
	"syscall"

	"chock/internal/protocol"
	"chock/internal/session/link"
)

// Joined is the protocol.Remote of a session on a host.
type Joined struct {
	run *Run

	mu sync.Mutex
	// events wait for Follow.
	events []protocol.Event
	state  protocol.State
}

// mostNotices bounds the notices that wait for a client which is slow to print.
const mostNotices = 200

// Join follows a session whatever it is doing, and leaves it running when ctx ends. If its start was cut, it starts it.
func (c *Client) Join(ctx context.Context, request Request) *Joined {
	j := &Joined{state: protocol.State{Running: true, Detached: true}}
	request.Flags = nil
	request.Waits = true
	request.Shown = -1
	j.run = newRun(c, request, j.fold)
	go j.run.perform(ctx)
	return j
}

func (j *Joined) fold(update protocol.Update) {
	defer j.run.changed.Notify()
	j.mu.Lock()
	defer j.mu.Unlock()
	switch u := update.(type) {
	case protocol.Event:
		if u.Subagent == "" {
			j.events = append(j.events, u)
		}
	case protocol.Activity:
		j.state.Activity = string(u)
	case protocol.Notice:
		if u.Level != protocol.Verbose {
			j.note(u)
		}
	case protocol.InputFailed:
		j.note(protocol.Notice{Level: protocol.Failure, Text: u.Detail})
	case protocol.Question:
		u.Shown = false
		j.state.Question = &u
	case protocol.QuestionClosed:
		if q := j.state.Question; q != nil && q.ID == string(u) {
			j.state.Question = nil
		}
	case protocol.Ended:
		j.state.Running = false
		j.state.Question = nil
	}
}

func (j *Joined) note(notice protocol.Notice) {
	kept := j.state.Notices[max(len(j.state.Notices)-mostNotices, 0):]
	j.state.Notices = append(slices.Clip(kept), notice)
	j.state.NoticeCount++
}

func (j *Joined) take() ([]protocol.Event, protocol.State) {
	j.mu.Lock()
	defer j.mu.Unlock()
	events := j.events
	j.events = nil
	return events, j.state
}

// Follow implements protocol.Remote, for one reader.
func (j *Joined) Follow(ctx context.Context, after int64, follower protocol.Follower) error {
	for {
		changed := j.run.changed.Next()
		events, state := j.take()
		for _, e := range events {
			if e.ID <= after {
				continue
			}
			if err := follower.Line(e.ID, e.Line); err != nil {
				return err
			}
		}
		if !state.Running {
			// The last notices come first, since a follower stops at the state that says that the run is over.
			last := state
			last.Running = true
			if err := follower.State(last); err != nil {
				return err
			}
		}
		j.run.mu.Lock()
		isCurrent := j.run.caughtUp || !state.Running || state.Question != nil
		j.run.mu.Unlock()
		if isCurrent {
			if err := follower.State(state); err != nil {
				return err
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Send implements protocol.Remote.
func (j *Joined) Send(_ context.Context, m protocol.Message) error {
	input, err := m.Input()
	if err != nil {
		return err
	}
	return j.run.Send(input)
}

// Answer implements protocol.Remote.
func (j *Joined) Answer(_ context.Context, reply protocol.Reply) error {
	if q := j.open(); q == nil || q.ID != reply.Question {
		return errors.New("that question is no longer open")
	}
	j.run.Answer(reply)
	return nil
}

// Diff implements protocol.Remote.
func (j *Joined) Diff(_ context.Context, question string) (string, error) {
	q := j.open()
	if q == nil || q.ID != question || !q.HasDiff {
		return "", errors.New("that question is no longer open, or has no diff")
	}
	return q.Diff, nil
}

// Stop implements protocol.Remote.
func (j *Joined) Stop(context.Context) error {
	if err := j.run.queue(link.Order{Signal: int(syscall.SIGTERM)}); err != nil {
		return err
	}
	return j.Wait()
}

func (j *Joined) open() *protocol.Question {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.state.Question
}

// Question returns the open question, or nil. If the session's work is on offer, it waits until this machine has
// checked that work and has a question of its own, or needs none.
func (j *Joined) Question(ctx context.Context) (q *protocol.Question, _ error) {
	r := j.run
	err := r.await(ctx, func() bool {
		q = j.open()
		return q != nil || r.closed || r.caughtUp && !r.applying
	})
	return q, err
}

// Settle answers the open question, and waits until that has had its effect. For work that is applied, that takes
// this machine. It returns what was said meanwhile.
func (j *Joined) Settle(ctx context.Context, reply protocol.Reply) ([]protocol.Notice, error) {
	r := j.run
	r.mu.Lock()
	endsRun := r.applying && !r.converses
	r.mu.Unlock()
	_, before := j.take()
	if err := j.Answer(ctx, reply); err != nil {
		return nil, err
	}
	err := r.await(ctx, func() bool {
		q := j.open()
		return r.closed || q != nil && q.ID != reply.Question || q == nil && !r.applying && !endsRun
	})
	_, after := j.take()
	said := min(after.NoticeCount-before.NoticeCount, len(after.Notices))
	return after.Notices[len(after.Notices)-said:], err
}

// Leave hangs up, and returns what Wait does, unless the session merely goes on.
func (j *Joined) Leave() error {
	r := j.run
	r.mu.Lock()
	wasOver := r.closed
	r.mu.Unlock()
	r.hangUp(errLeft)
	if err := j.Wait(); wasOver {
		return err
	}
	return nil
}

// Wait waits until this machine's side has ended. It returns why the run was not followed to its end, if it was not.
func (j *Joined) Wait() error {
	_, err := j.run.Wait()
	return err
}
