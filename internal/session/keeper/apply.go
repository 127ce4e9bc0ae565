package keeper

import (
	"context"
	"errors"

	"chock/internal/session/home"
	"chock/internal/session/link"
)

// Apply implements session.Home. The request goes to every laptop that follows, or comes to, and the first result
// counts. So a person may answer from a second terminal, or after the first one's connection has died.
func (r *run) Apply(ctx context.Context, request home.Request, source home.Host) (home.Result, error) {
	r.offer(source)
	defer r.offer(nil)
	result, err := r.firstResult(ctx, request)
	if err != nil || result.Refusal != nil {
		return result, err
	}
	// The work may have arrived, so nothing may keep that from the log. The next /sync or start makes up for a failure.
	if err := r.copy.refresh(ctx, link.AfterApply); err != nil && ctx.Err() == nil {
		r.screen().Warn("the host's copy of the project is behind yours: " + err.Error())
	}
	r.copy.release()
	return result, nil
}

func (r *run) offer(source home.Host) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.source = source
	r.postLocked(link.Update{Applying: new(source != nil)})
}

func (r *run) firstResult(ctx context.Context, request home.Request) (home.Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type reply struct {
		result home.Result
		err    error
	}
	replies := make(chan reply, 1)
	asked := map[*follower]bool{}
	for {
		joined := r.joined.Next()
		r.mu.Lock()
		followers := r.followers
		r.mu.Unlock()
		if len(followers) == 0 {
			r.screen().Activity("waiting for `chock attach`, to apply the work")
		}
		for _, f := range followers {
			if asked[f] {
				continue
			}
			asked[f] = true
			go func() {
				if result, err := link.Apply.Do(ctx, f.link, request); !errors.Is(err, link.ErrLost) {
					select {
					case replies <- reply{result, err}:
					default:
					}
				}
			}()
		}
		select {
		case first := <-replies:
			return first.result, first.err
		case <-joined:
		case <-ctx.Done():
			return home.Result{}, context.Cause(ctx)
		}
	}
}

func (r *run) offered() (home.Host, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.source == nil {
		return nil, errors.New("no work is on offer any more")
	}
	return r.source, nil
}

func (r *run) sendPack(s *link.Stream, wanted link.Objects) (link.None, error) {
	source, err := r.offered()
	if err == nil {
		err = source.Pack(s.Context(), wanted.Sub, wanted.IDs, s)
	}
	if err == nil {
		err = s.CloseWrite()
	}
	return link.None{}, err
}

func (r *run) sendLFS(s *link.Stream, wanted link.Objects) (link.None, error) {
	source, err := r.offered()
	if err == nil && len(wanted.IDs) == 1 {
		err = source.LFS(s.Context(), wanted.Sub, wanted.IDs[0], s)
	}
	if err == nil {
		err = s.CloseWrite()
	}
	return link.None{}, err
}

func (r *run) call(s *link.Stream, call home.Call) (string, error) {
	source, err := r.offered()
	if err != nil {
		return "", err
	}
	return source.Call(s.Context(), call)
}
