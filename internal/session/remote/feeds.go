package remote

import (
	"context"
	"sync"

	"chock/internal/config"
	"chock/internal/sessionlog"
)

// Feeds shares one feed among all the readers of a session. Its zero value is ready to use.
type Feeds struct {
	mu   sync.Mutex
	open map[feedKey]*sharedFeed
}

type feedKey struct {
	session string
	role    Role
}

type sharedFeed struct {
	*Feed
	readers int
	stop    func()
}

// Join returns a session's feed, which lasts until every reader has called leave.
func (f *Feeds) Join(dirs config.Dirs, ref sessionlog.Ref, role Role) (_ *Feed, leave func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.open == nil {
		f.open = map[feedKey]*sharedFeed{}
	}
	key := feedKey{ref.ID, role}
	shared := f.open[key]
	if shared == nil {
		ctx, stop := context.WithCancel(context.Background())
		shared = &sharedFeed{Feed: Follow(ctx, dirs, ref, role), stop: stop}
		f.open[key] = shared
	}
	shared.readers++
	return shared.Feed, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		shared.readers--
		if shared.readers == 0 {
			shared.stop()
			delete(f.open, key)
		}
	}
}
