package approval

import (
	"context"
	"errors"
	"sync"

	"chock/internal/protocol"
)

// turnLock is the right to put a question on the screen. The session's own
// goroutine has it, and hands it over only while it has nothing to say.
type turnLock struct {
	once  sync.Once
	token chan struct{}

	mu sync.Mutex
	// waiting counts the session's calls that have yielded.
	waiting int
}

func (f *turnLock) free() chan struct{} {
	f.once.Do(func() { f.token = make(chan struct{}, 1) })
	return f.token
}

// Yield lets other goroutines ask while wait runs. Calls that run together may each
// yield, and the last of them returns once every question is answered.
func (g *Gate) Yield(wait func()) {
	f := &g.floor
	f.mu.Lock()
	f.waiting++
	if f.waiting == 1 {
		f.free() <- struct{}{}
	}
	f.mu.Unlock()
	wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.waiting--
	if f.waiting == 0 {
		<-f.free()
	}
}

// WhileIdle runs ask once the session has yielded, unless ctx ends first.
func (g *Gate) WhileIdle(ctx context.Context, ask func() error) error {
	select {
	case token := <-g.floor.free():
		defer func() { g.floor.free() <- token }()
		return ask()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// PermitAside is Permit for any other goroutine. If ctx ends first, the answer is no.
func (g *Gate) PermitAside(ctx context.Context, q Question) (err error) {
	if g.wouldAsk(q) {
		err = g.WhileIdle(ctx, func() error { return g.Permit(ctx, q) })
	} else {
		err = g.Permit(ctx, q)
	}
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return g.logAnswer(q, protocol.No.Name, "nobody", "", "the program gave up before the person had answered")
	}
	return err
}

// PermitAmong is Permit for a call that may be running beside others.
func (g *Gate) PermitAmong(ctx context.Context, q Question) (err error) {
	if !g.wouldAsk(q) {
		return g.Permit(ctx, q)
	}
	g.Yield(func() { err = g.WhileIdle(ctx, func() error { return g.Permit(ctx, q) }) })
	return err
}
