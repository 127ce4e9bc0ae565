package session

import "context"

// background is a result that is being worked out.
type background[T any] struct {
	done  chan struct{}
	value T
	err   error
}

func inBackground[T any](work func() (T, error)) *background[T] {
	b := &background[T]{done: make(chan struct{})}
	go func() {
		defer close(b.done)
		b.value, b.err = work()
	}()
	return b
}

func (b *background[T]) wait(ctx context.Context) (none T, _ error) {
	select {
	case <-b.done: // a result that is there wins over a context that has ended
		return b.value, b.err
	default:
	}
	select {
	case <-b.done:
		return b.value, b.err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// finished returns work that is already done.
func finished() *background[struct{}] {
	done := make(chan struct{})
	close(done)
	return &background[struct{}]{done: done}
}
