package keeper

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"chock/internal/base/broadcast"
	"chock/internal/base/exit"
	"chock/internal/config"
	"chock/internal/session/daemon"
	"chock/internal/session/link"
	"chock/internal/sessionlog"
)

// keeper is the process of one session. It lives while a laptop is connected, or a run is under way.
type keeper struct {
	ctx context.Context
	id  string
	// dirs returns Chock's folders as a login would have them.
	dirs    func() (config.Dirs, error)
	changed broadcast.Signal

	mu sync.Mutex
	// The process ends once it has no links, no chores and no run.
	links, chores int
	run           *run
	// ref is empty until the session's log has been found.
	ref sessionlog.Ref
}

// Keep is the whole life of a session's keeper. Dirs are those of the relay that started it.
func Keep(ctx context.Context, dirs config.Dirs, id string) error {
	socket := os.NewFile(3, "link")
	inherited, err := net.FileListener(socket)
	_ = socket.Close()
	unix, ok := inherited.(*net.UnixListener)
	if !ok {
		return fmt.Errorf("only the link command starts a keeper: %w", err)
	}
	listener := &daemon.Listener{UnixListener: unix}
	k := &keeper{ctx: ctx, id: id}
	k.dirs = sync.OnceValues(func() (config.Dirs, error) {
		takeLoginEnvironment(ctx)
		return config.FindDirs()
	})
	go k.accept(listener)
	for {
		k.awaitIdle()
		unlock, err := lockDoor(context.WithoutCancel(ctx), dirs)
		if err != nil {
			return err
		}
		if k.isIdle() {
			err = os.Remove(filepath.Join(dirs.Sockets(), socketName(id)+".sock"))
			err = errors.Join(err, listener.Close())
			unlock()
			return err
		}
		unlock()
	}
}

func (k *keeper) update(change func()) {
	k.mu.Lock()
	change()
	k.mu.Unlock()
	k.changed.Notify()
}

func (k *keeper) isIdle() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.run == nil && k.links == 0 && k.chores == 0
}

func (k *keeper) awaitIdle() {
	for changed := k.changed.Next(); !k.isIdle(); changed = k.changed.Next() {
		<-changed
	}
}

func (k *keeper) accept(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(100 * time.Millisecond) // it may be out of descriptors
			continue
		}
		k.update(func() { k.links++ })
		go func() {
			defer k.update(func() { k.links-- })
			_, _ = conn.Write([]byte{0}) // serving finds out if the relay has gone
			k.serve(link.AtHost(conn))
		}()
	}
}

func (k *keeper) serve(l *link.Link) {
	defer l.Close()
	// After a signal, a laptop has a moment to copy the end of the log.
	defer context.AfterFunc(k.ctx, func() { time.AfterFunc(10*time.Second, l.Close) })()
	routes := link.Routes{}
	link.Follow.Handle(routes, func(s *link.Stream, request link.FollowRequest) (link.None, error) {
		return link.None{}, k.follow(newFollower(l, s, request.Attends))
	})
	link.CopyRecords.Handle(routes, k.copyRecords)
	link.Withdraw.Handle(routes, whileRunning(k, (*run).withdraw))
	link.ReachPort.Handle(routes, whileRunning(k, (*run).reachPort))
	link.FetchPack.Handle(routes, whileRunning(k, (*run).sendPack))
	link.FetchLFS.Handle(routes, whileRunning(k, (*run).sendLFS))
	link.CallHost.Handle(routes, whileRunning(k, (*run).call))
	l.Serve(routes)
}

func (k *keeper) current() *run {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.run
}

// whileRunning gives a call to the run that is under way.
func whileRunning[Q, A any](k *keeper, serve func(*run, *link.Stream, Q) (A, error)) func(*link.Stream, Q) (A, error) {
	return func(s *link.Stream, request Q) (none A, _ error) {
		r := k.current()
		if r == nil {
			return none, errors.New("the session is not running")
		}
		return serve(r, s, request)
	}
}

// follow joins a laptop to the run that is under way, or to one that it starts.
func (k *keeper) follow(f *follower) error {
	r := k.current()
	if r != nil && r.join(f) {
		defer r.leave(f)
		if err := f.stream.Send(link.Status{Running: true, Converses: r.converses, HasLog: k.hasLog()}); err != nil {
			return err
		}
		return r.serve(f)
	}
	if r != nil {
		<-r.over
	}
	if err := f.stream.Send(link.Status{HasLog: k.hasLog()}); err != nil {
		return err
	}
	var start link.Start
	if err := f.stream.Receive(&start); err != nil {
		return err
	}
	r, err := k.begin(start, f)
	if err != nil {
		return err
	}
	defer r.leave(f)
	return r.serve(f)
}

func (k *keeper) begin(start link.Start, first *follower) (*run, error) {
	dirs, err := k.dirs()
	if err != nil {
		return nil, exit.Misuse{Err: err}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.run != nil {
		return nil, exit.Misusef("session %s was just started from another terminal; run: chock attach %[1]s",
			k.id)
	}
	ctx, stop := context.WithCancelCause(k.ctx)
	r := newRun(k.id, dirs, start, stop)
	r.attended = first.attends
	r.join(first)
	k.run = r
	go func() {
		defer stop(nil)
		r.perform(ctx, start)
		k.update(func() {
			k.run = nil
			k.chores++
		})
		close(r.over)
		r.copy.tidy()
		k.update(func() { k.chores-- })
	}()
	return r, nil
}

func (k *keeper) hasLog() bool {
	_, err := k.findLog()
	return err == nil
}

func (k *keeper) findLog() (sessionlog.Ref, error) {
	dirs, err := k.dirs()
	if err != nil {
		return sessionlog.Ref{}, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if _, err := os.Stat(k.ref.Path); err == nil {
		return k.ref, nil
	}
	k.ref, err = sessionlog.Store(dirs.Sessions()).Find("", k.id)
	return k.ref, err
}
