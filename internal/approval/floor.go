package approval

import (
	"context"
	"errors"
	"sync"
)

// floor is the right to put a question on the screen. The session's own
// goroutine has it, and hands it over only while it has nothing to say.
type floor struct {
	once  sync.Once
	token chan struct{}
}

func (f *floor) free() chan struct{} {
	f.once.Do(func() { f.token = make(chan struct{}, 1) })
	return f.token
}

// Yield lets other goroutines ask while wait runs, and returns once their questions are answered.
func (g *Gate) Yield(wait func()) {
	g.floor.free() <- struct{}{}
	wait()
	<-g.floor.free()
}

// PermitAside is Permit for any other goroutine. If ctx ends first, the answer is no.
func (g *Gate) PermitAside(ctx context.Context, q Question) error {
	if g.wouldAsk(q) {
		select {
		case token := <-g.floor.free():
			defer func() { g.floor.free() <- token }()
		case <-ctx.Done():
			return g.unanswered(q)
		}
	}
	err := g.Permit(ctx, q)
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return g.unanswered(q)
	}
	return err
}

func (g *Gate) unanswered(q Question) error {
	return g.settle(q, No.Name, "nobody", "", "the program gave up before the person had answered")
}
