package remote

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"sync/atomic"
	"time"

	"chock/internal/base/broadcast"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/protocol"
	"chock/internal/sessionlog"
)

// Feed follows a session, through any change of owner, for any number of readers.
type Feed struct {
	ref     sessionlog.Ref
	changed broadcast.Signal
	state   atomic.Pointer[protocol.State]
}

// retryEvery is how often a feed tries a session that it cannot reach.
const retryEvery = 250 * time.Millisecond

// Role says whether a session may count on a client to answer its questions.
type Role string

// The roles. Each is also the query of the request that watches a session.
const (
	Watches Role = ""
	Attends Role = "attend"
	// Returns is the role of a client that attends, and is likely to come back if its connection ends.
	Returns Role = "attend&return"
)

// RoleOf returns the role that a follower asks for.
func RoleOf(f protocol.Follower) Role {
	switch {
	case !f.Attend:
		return Watches
	case f.MayReturn:
		return Returns
	}
	return Attends
}

// Follow starts a feed that lasts until ctx ends.
func Follow(ctx context.Context, dirs config.Dirs, ref sessionlog.Ref, role Role) *Feed {
	f := &Feed{ref: ref}
	set := func(s protocol.State) {
		f.state.Store(&s)
		f.changed.Notify()
	}
	go func() {
		for client := NewClient(dirs, ref); ctx.Err() == nil; time.Sleep(retryEvery) {
			client.watch(ctx, role, set)
			set(protocol.State{Running: ref.Running()})
		}
	}()
	return f
}

// Read passes on the events after the one with that id, each once and in order, at the reader's own pace.
func (f *Feed) Read(ctx context.Context, after int64, r protocol.Follower) error {
	file, _, err := text.Open(f.ref.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	in := bufio.NewReader(nil)
	offset := int64(0)
	id := int64(0)
	for {
		// The state is taken first, so that no reader is told of an end before the events that led to it.
		changed := f.changed.Next()
		state := f.state.Load()
		for in.Reset(io.NewSectionReader(file, offset, math.MaxInt64-offset)); ; id++ {
			line, err := in.ReadBytes('\n')
			if errors.Is(err, io.EOF) {
				break // half a line is read again, as it may yet be finished or repaired
			} else if err == nil && id > after {
				err = r.Line(id, line[:len(line)-1])
			}
			offset += int64(len(line))
			if err != nil {
				return err
			}
		}
		if state != nil {
			if err := r.State(*state); err != nil {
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
