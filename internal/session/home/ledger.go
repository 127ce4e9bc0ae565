package home

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"chock/internal/base/fsutil"
	"chock/internal/sessionlog"
)

// ledger is this machine's own record of a session. The session's log cannot serve, because the host writes it.
type ledger struct {
	// Sent holds each commit of the person's that the host was given as a base or as a ref.
	Sent map[string]bool
	// Snapshots lists the uncommitted work that both sides have had, oldest first.
	Snapshots []snapshot
	// Arrivals lists the applies that reached a branch or the person's files, oldest first.
	Arrivals []arrival
	// Moving is a move of a branch that is not known to have been completed.
	Moving *sessionlog.WorkspaceMove
}

// snapshot pairs a snapshot in the person's repository with the tree by which the host knows those files.
type snapshot struct{ Base, Commit, Tree string }

// arrival is an apply, with the questions and answers that led to it.
type arrival struct {
	Apply  sessionlog.WorkspaceApply
	Before []Event
}

// unheard returns the events of the arrivals after the first few.
func (l *ledger) unheard(heard int) (events []Event) {
	for _, a := range l.Arrivals[min(max(heard, 0), len(l.Arrivals)):] {
		events = append(append(events, a.Before...), Event{Apply: &a.Apply})
	}
	return events
}

func (l *ledger) hasArrival(matches func(sessionlog.WorkspaceApply) bool) bool {
	return slices.ContainsFunc(l.Arrivals, func(a arrival) bool { return matches(a.Apply) })
}

// ledgerFile is the ledger of the session with that folder. Several processes may use it at once.
type ledgerFile string

func (f ledgerFile) path() string { return filepath.Join(string(f), "ledger.json") }

func (f ledgerFile) read() (*ledger, error) {
	l := &ledger{Sent: map[string]bool{}}
	data, err := os.ReadFile(f.path())
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	if err == nil {
		err = json.Unmarshal(data, l)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w; remove it, then type /sync or go on with the session",
			f.path(), err)
	}
	return l, nil
}

func (f ledgerFile) update(change func(*ledger) error) error {
	lock := flock.New(f.path() + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	l, err := f.read()
	if err != nil {
		return err
	}
	if err := change(l); err != nil {
		return err
	}
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return fsutil.WritePrivate(f.path(), string(data))
}
