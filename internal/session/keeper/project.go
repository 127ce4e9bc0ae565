package keeper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"chock/internal/session/link"
	"chock/internal/workspace/mirror"
)

// projectCopy is a run's use of the mirror, which it shares with the other sessions of the same checkout.
// From a refresh until the next release, the mirror is as this run's laptop last described it.
type projectCopy struct {
	run    *run
	mirror *mirror.Mirror

	mu sync.Mutex
	// unlock is nil unless the run holds the mirror, which then has that state.
	unlock func()
	state  mirror.State
	ctx    context.Context
}

func (c *projectCopy) open(ctx context.Context, name mirror.Name) (err error) {
	if c.mirror, err = mirror.At(c.run.dirs, name); err != nil {
		return err
	}
	return c.refresh(ctx, link.ToStart)
}

// refresh waits for a laptop, and makes the mirror match its checkout. The mirror is held only once all has arrived,
// so a connection that stalls keeps no other session waiting.
func (c *projectCopy) refresh(ctx context.Context, why link.Purpose) error {
	c.run.screen().Activity("sending the project to " + string(c.run.host))
	var state mirror.State
	err := c.run.withLaptop(ctx, func(ctx context.Context, l *link.Link) (err error) {
		state, err = c.fetch(ctx, l, why)
		return err
	})
	if err != nil {
		return err
	}
	return c.hold(ctx, state)
}

func (c *projectCopy) fetch(ctx context.Context, l *link.Link, why link.Purpose) (state mirror.State, _ error) {
	unlock, err := c.mirror.Lock(ctx)
	if err != nil {
		return state, err
	}
	has, err := c.mirror.Holdings()
	unlock()
	if err != nil {
		return state, err
	}
	_, err = link.SendProject.Exchange(ctx, l, link.ProjectRequest{Has: has, Why: why}, func(s *link.Stream) error {
		if err := s.Receive(&state); err != nil {
			return err
		}
		pack := &watchedReader{Reader: s}
		err := c.mirror.Receive(pack)
		if pack.err != nil { // git reports a cut as a damaged pack
			return pack.err
		}
		if err != nil {
			return fmt.Errorf("the project cannot be stored on %s: %w", c.run.host, err)
		}
		return nil
	})
	return state, err
}

// watchedReader remembers why reading failed.
type watchedReader struct {
	io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

func (c *projectCopy) hold(ctx context.Context, state mirror.State) error {
	unlock, err := c.mirror.Lock(ctx)
	if err != nil {
		return err
	}
	if err := c.mirror.Set(state); err != nil {
		unlock()
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unlock = unlock
	c.state = state
	c.ctx = ctx
	return nil
}

func (c *projectCopy) release() { c.yield() }

// yield lets go of the mirror. The function that it returns takes it again, as it was.
func (c *projectCopy) yield() (takeAgain func() error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unlock == nil {
		return func() error { return nil }
	}
	c.unlock()
	c.unlock = nil
	ctx := c.ctx
	state := c.state
	return func() error { return c.hold(ctx, state) }
}

// tidy keeps the packs of many starts from slowing git down.
func (c *projectCopy) tidy() {
	if c.mirror != nil {
		_ = c.mirror.Tidy() // the next run's end tries again
	}
}
