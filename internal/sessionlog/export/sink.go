// Package export copies a log elsewhere as it is written. A sink reads the log's own file at its own pace, so a slow
// one stalls nothing, and one that recovers catches up. An [Outbox] remembers the logs that a required sink is owed.
package export

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"chock/internal/sessionlog"
)

// target is where a log goes. After an error it is closed and opened again, unless the error is errStalled.
type target interface {
	// open returns how much of the log it has already.
	open(log *os.File) (int64, error)
	// send passes on the log from one offset to another, and returns how far it got.
	send(log *os.File, from, to int64) (int64, error)
	// confirm checks that what was sent has arrived, and is still there.
	confirm(sent int64) error
	// finish follows the confirmation of the run's last line.
	finish(logPath string, sent int64) error
	close()
}

var (
	errStalled = errors.New("it is stalled")
	// errAgain asks for the target to be opened again at once. It is no failure.
	errAgain = errors.New("the copy must be made again")
)

// Patience is how long a sink may fail or stall before it has a gap. It outlasts the restart of a daemon.
// Only tests change it.
var Patience = 3 * time.Second

const (
	// longestCall is how long a required sink may take over one call, such as a sync of a busy disk.
	longestCall = 30 * time.Second
	// retries is how often a sink that fails is tried within its patience.
	retries = 30
)

// sink is one destination's copy of one log.
type sink struct {
	Destination
	log sessionlog.Ref
	// hasty is set if the first error, other than a stall, counts as a gap.
	hasty bool

	wake chan struct{}
	mu   sync.Mutex
	progress
}

// progress is what the goroutine that copies shares with those that wait for it.
type progress struct {
	size, sent int64
	// asked counts the requests for a confirmation, and confirmed is the last one that was met.
	asked, confirmed int
	// tried is the last request that a failed step had seen.
	tried                     int
	ending, finished, stopped bool
	// err is the last failure. It stays until the sink gets further than it was then.
	err          error
	failingSince time.Time
	// lastStep is when a call to the target last returned.
	lastStep time.Time
}

func startSink(d Destination, log sessionlog.Ref, size int64, hasty bool) *sink {
	s := &sink{Destination: d, log: log, hasty: hasty, wake: make(chan struct{}, 1)}
	s.size = size
	go s.copy()
	return s
}

func (s *sink) now() progress {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.progress
}

func (s *sink) signal(change func()) {
	s.mu.Lock()
	change()
	s.mu.Unlock()
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// copier is the part of a sink that only its goroutine touches.
type copier struct {
	target target
	path   string
	log    *os.File
	opened bool
}

func (s *sink) copy() {
	c := copier{target: s.target(), path: s.log.Path}
	defer c.close()
	for {
		before := s.now()
		switch {
		case before.stopped || before.finished:
			return
		case c.opened && before.sent >= before.size && before.confirmed == before.asked:
			<-s.wake
			continue
		}
		wasOpen := c.opened
		after, err := c.step(before)
		if err != nil && !errors.Is(err, errStalled) {
			c.close()
		}
		if errors.Is(err, errAgain) {
			continue
		}
		s.note(after, err, after.confirmed > before.confirmed || wasOpen && after.sent > before.sent)
		if err != nil {
			time.Sleep(Patience / retries)
		}
	}
}

// step makes one call to the target.
func (c *copier) step(p progress) (_ progress, err error) {
	const most = 1 << 20 // so that progress shows
	switch {
	case !c.opened:
		if c.log, err = os.Open(c.path); err == nil {
			p.sent, err = c.target.open(c.log)
		}
		c.opened = err == nil
	case p.sent < p.size:
		p.sent, err = c.target.send(c.log, p.sent, min(p.size, p.sent+most))
	default:
		if err = c.target.confirm(p.sent); err == nil && p.ending {
			err = c.target.finish(c.path, p.sent)
			p.finished = err == nil
		}
		if err == nil {
			p.confirmed = p.asked
		}
	}
	return p, err
}

func (c *copier) close() {
	c.target.close()
	if c.log != nil {
		_ = c.log.Close() // it was only read
	}
	c.log = nil
	c.opened = false
}

// note publishes the outcome of a step.
func (s *sink) note(after progress, err error, advanced bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent = after.sent
	s.confirmed = after.confirmed
	s.finished = after.finished
	s.lastStep = time.Now()
	if advanced {
		s.err = nil
	}
	if err == nil {
		return
	}
	if s.err == nil {
		s.failingSince = s.lastStep
	}
	s.err = err
	s.tried = after.asked
}

// ask has the sink confirm all of the log so far, and returns the request's number.
func (s *sink) ask(ending bool) (request int) {
	s.signal(func() {
		s.ending = s.ending || ending
		s.asked++
		request = s.asked
	})
	return request
}

// wait returns once a request is met, or with a *GapError once the sink has stopped making progress.
func (s *sink) wait(ctx context.Context, request int) error {
	longest := Patience
	if s.required() {
		longest = longestCall
	}
	for began := time.Now(); ctx.Err() == nil; time.Sleep(time.Millisecond) {
		p := s.now()
		failed := p.err != nil && p.tried >= request
		switch {
		case p.confirmed >= request:
			return nil
		case failed && (time.Since(p.failingSince) > Patience || s.hasty && !errors.Is(p.err, errStalled)):
			return &GapError{s.Destination, s.log.ID, p.err}
		case p.stopped || time.Since(began) > longest && time.Since(p.lastStep) > longest:
			return &GapError{s.Destination, s.log.ID, errStalled}
		}
	}
	return context.Cause(ctx)
}

// Copies are the sinks of one log that is being written.
type Copies struct {
	log   sessionlog.Ref
	to    Destinations
	sinks []*sink
	// debt is nil if no sink is required.
	debt *debt
}

// Start begins to copy the log, which has so many bytes.
func (c *Copies) Start(size int64) { c.start(size, false) }

func (c *Copies) start(size int64, hasty bool) {
	for _, d := range c.to {
		c.sinks = append(c.sinks, startSink(d, c.log, size, hasty))
	}
}

// Grew says that the log now has so many bytes of whole lines. It never waits.
func (c *Copies) Grew(size int64) {
	for _, s := range c.sinks {
		s.signal(func() { s.size = size })
	}
}

// Required reports whether a bundle requires any of the sinks.
func (c *Copies) Required() bool { return c.debt != nil }

// Flush returns nil once every required sink has the log as it now stands. It waits while they make progress.
func (c *Copies) Flush(ctx context.Context) error {
	if !c.Required() {
		return nil
	}
	return errors.Join(c.await(ctx, false)...)
}

// Finish sends the rest of a log that has ended, and its seals, and returns each sink's gap. The log stays owed unless
// every required sink has it all.
func (c *Copies) Finish(ctx context.Context) []error {
	defer c.Stop()
	gaps := c.await(ctx, true)
	if c.Required() && ctx.Err() == nil && !errors.Is(errors.Join(gaps...), ErrGap) {
		c.debt.settle()
	}
	return gaps
}

func (c *Copies) await(ctx context.Context, ending bool) (gaps []error) {
	requests := make([]int, len(c.sinks))
	for i, s := range c.sinks {
		if ending || s.required() {
			requests[i] = s.ask(ending)
		}
	}
	for i, s := range c.sinks {
		if err := s.wait(ctx, requests[i]); err != nil {
			gaps = append(gaps, err)
		}
	}
	return gaps
}

// Stop gives up, and leaves the log owed.
func (c *Copies) Stop() {
	for _, s := range c.sinks {
		s.signal(func() { s.stopped = true })
	}
	if c.Required() {
		c.debt.release()
	}
}
