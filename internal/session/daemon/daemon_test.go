package daemon

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"chock/internal/config"
	"chock/internal/session"
	"chock/internal/sessionlog"
)

// connectedPair returns the two ends of a connection. The folder's path is longer than a socket's address may be.
func connectedPair(t *testing.T) (owner, child *Conn) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), strings.Repeat("long", 40))
	listener, err := Listen(dir, "test")
	check(t, err)
	t.Cleanup(listener.Remove)
	dialled, err := Dial(dir, "test")
	check(t, err)
	accepted, err := listener.Accept()
	check(t, err)
	owner = newConn(dialled)
	child = newConn(accepted.(*net.UnixConn))
	t.Cleanup(owner.Close)
	t.Cleanup(child.Close)
	return owner, child
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAHandoverCarriesTheLogsLock(t *testing.T) {
	ref := sessionlog.Store(t.TempDir()).New("project")
	log, err := sessionlog.Create(ref.Path, func(sessionlog.Event) {},
		sessionlog.SessionStart{Format: sessionlog.Format, Session: ref.ID})
	check(t, err)
	lent, err := log.Lend()
	check(t, err)
	owner, child := connectedPair(t)
	given := make(chan error)
	go func() { given <- owner.Give(&session.Handover{Log: lent, Granted: []string{"env.TOKEN"}}) }()
	taken, err := child.Take(ref.Path)
	check(t, err)
	child.Answer(nil)
	check(t, errors.Join(<-given, log.Close(), lent.Close()))

	if !ref.Running() || !slices.Equal(taken.Granted, []string{"env.TOKEN"}) {
		t.Errorf("after the handover the session runs: %v, with %q", ref.Running(), taken.Granted)
	}
	check(t, taken.Log.Close())
	if ref.Running() {
		t.Error("the lock outlived its last holder")
	}
}

func TestTheOwnerLearnsThatTheChildFailedOrDied(t *testing.T) {
	for name, fail := range map[string]func(*Conn){
		"failed": func(child *Conn) { child.Answer(errors.New("no key")) },
		"died":   (*Conn).Close,
	} {
		owner, child := connectedPair(t)
		go func() {
			_, _ = child.Take("")
			fail(child)
		}()
		if owner.Give(nil) == nil {
			t.Errorf("the child %s, and the owner gave the session up", name)
		}
	}
}

func TestAUserHasOneDaemon(t *testing.T) {
	dirs := config.Dirs{State: t.TempDir()}
	ctx, stop := context.WithCancel(t.Context())
	listening := make(chan struct{})
	ended := make(chan error)
	go func() { ended <- Serve(ctx, dirs, func(string) { close(listening) }) }()
	<-listening
	if err := Serve(ctx, dirs, func(string) {}); !errors.Is(err, ErrRunning) {
		t.Errorf("a second daemon gave %v, want ErrRunning", err)
	}
	stop()
	check(t, <-ended)
	if _, err := Dial(dirs.Sockets(), name); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the socket is left: %v", err)
	}
}
