package ticket

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"chock/internal/base/fsutil"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/session/required"
	"chock/internal/sessionlog"
	"chock/internal/sessionlog/export"
	"chock/internal/sessionlog/seal"
)

// journalFile, among the run files, has the id of the ticket's log. The log lies with the sessions' logs, so it
// outlasts the run files. The id does not travel with a fleet's state, so each machine writes a log of its own.
const journalFile = "log.id"

// journal is the ticket's own chained log. A command opens it when it first has something to record, and seals it when
// it lets go of the ticket.
type journal struct {
	t *LockedTicket

	mu     sync.Mutex
	ref    sessionlog.Ref
	log    *sessionlog.Writer
	sinks  required.Sinks
	copies *export.Copies
	// named holds what the log has said already: its sessions, detentions and pushed commits.
	named map[mention]bool
}

// mention is a thing that the log names once: a session and its head, a detention's branch and commit, or a ref and a
// commit that was pushed to it.
type mention struct{ name, version string }

// admit refuses to begin work while a required sink is down.
func (j *journal) admit(ctx context.Context) error {
	sinks, err := required.OnMachine(j.t.Repo.Dirs)
	if err != nil {
		return err
	}
	return sinks.Admit(ctx, j.t.Repo.Out.Warn)
}

// add records events, after any session or detention of the ticket's that the log has not named yet. Those may be from
// another machine, or from a release that kept no such log.
func (j *journal) add(events ...sessionlog.Body) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.log == nil {
		if err := j.open(); err != nil {
			return err
		}
	}
	return j.log.Append(append(j.news(), events...)...)
}

// note is add for a caller that must go on whatever happens. What it fails to record, the next add records.
func (j *journal) note() {
	if err := j.add(); err != nil {
		j.t.Repo.Out.Warn(err.Error())
	}
}

// hold returns nil once the required sinks have the ticket's log up to now, and all the ticket's sessions.
func (j *journal) hold(ctx context.Context) error {
	if err := j.add(); err != nil {
		return err
	}
	return j.sinks.Hold(ctx, j.ref.ProjectKey(), j.copies)
}

func (j *journal) news() (events []sessionlog.Body) {
	for _, one := range j.t.State.Sessions {
		if !j.named[mention{one.ID, one.Head}] {
			events = append(events, sessionlog.TicketSession{Session: one.ID, Kind: string(one.Kind), Head: one.Head})
		}
	}
	for _, d := range j.t.State.Detentions {
		if !j.named[mention{d.Branch, d.Commit}] {
			events = append(events,
				sessionlog.TicketDetention{Reason: text.Valid(d.Lesson.Reason), Branch: d.Branch, Commit: d.Commit})
		}
	}
	return events
}

func (j *journal) observe(e sessionlog.Event) {
	switch b := e.Body.(type) {
	case sessionlog.TicketSession:
		j.named[mention{b.Session, b.Head}] = true
	case sessionlog.TicketDetention:
		j.named[mention{b.Branch, b.Commit}] = true
	case sessionlog.TicketPush:
		for _, c := range b.Commits {
			j.named[mention{b.Ref, c.Commit}] = true
		}
	}
}

// open goes on with the ticket's log on this machine, or begins one.
func (j *journal) open() error {
	bundles, err := config.LoadBundles()
	if err != nil {
		return notReady(err)
	}
	run, err := j.runEvents(bundles)
	if err == nil {
		err = j.locate()
	}
	if err != nil {
		return fmt.Errorf("the ticket's log cannot be opened: %w", err)
	}
	j.named = map[mention]bool{}
	j.sinks = required.By(j.t.Repo.Dirs, bundles)
	if j.copies, err = j.sinks.Open(context.Background(), j.ref, j.sinks.To); err != nil {
		return err
	}
	if j.log, err = j.begin(run); err != nil {
		j.copies.Stop()
		return err
	}
	j.copies.Start(j.log.Chain().Size)
	j.log.Grew = j.copies.Grew
	return nil
}

func (j *journal) runEvents(bundles []config.Bundle) ([]sessionlog.Body, error) {
	run := sessionlog.TicketRun{OrgBundles: required.Logged(bundles)}
	settings, err := j.t.Repo.Here.AtMain().Settings()
	return []sessionlog.Body{run, settings.RunIdentity(j.t.State.Tip)}, err
}

// locate finds the log that the run files name, or else names a new one there.
func (j *journal) locate() error {
	store := sessionlog.Store(j.t.Repo.Dirs.Sessions())
	j.ref = store.NewTicketLog(config.ProjectKey(j.t.Repo.Main))
	id, err := text.ReadFile(j.t.folder.path(journalFile), 1<<10)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if known := j.ref.Relative(strings.TrimSpace(string(id))); known.IsTicketLog() && exists(known.Path) {
		j.ref = known
		return nil
	}
	return fsutil.WritePrivate(j.t.folder.path(journalFile), j.ref.ID+"\n")
}

// begin logs the start of this command's events. It refuses a log that has been altered, which it would otherwise seal.
func (j *journal) begin(run []sessionlog.Body) (*sessionlog.Writer, error) {
	if !exists(j.ref.Path) {
		first := sessionlog.TicketStart{
			Format:  sessionlog.Format,
			Log:     j.ref.ID,
			Ticket:  string(j.t.State.Ticket),
			Project: text.Valid(j.t.Repo.Main),
		}
		return sessionlog.Create(j.ref.Path, j.observe, append([]sessionlog.Body{first}, run...)...)
	}
	if report := seal.Verify(j.ref.Path, j.t.Repo.Dirs.SealKey()); report.Status == seal.Broken {
		return nil, notReadyf("the ticket's log %s is broken: %s; restore it, or remove %s to begin another log",
			j.ref.Path, report.Detail, j.t.folder.path(journalFile))
	}
	log, err := sessionlog.Open(j.ref.Path, j.observe)
	if err != nil {
		return nil, fmt.Errorf("the ticket's log %s cannot be opened: %w", j.ref.Path, err)
	}
	if err := log.Append(run...); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return log, nil
}

// close ends and seals what this command recorded, and sends the rest to the sinks.
func (j *journal) close() {
	if j.log == nil {
		return
	}
	out := j.t.Repo.Out
	err := j.add(sessionlog.TicketEnd{Phase: string(j.t.State.Phase)})
	if err == nil {
		_, err = seal.Sign(j.ref.Path, j.log.Chain().Head, j.t.Repo.Dirs.SealKey())
	}
	if err != nil {
		out.Warn(fmt.Sprintf("the ticket's log is not sealed until its next run: %v", err))
	}
	if gaps := errors.Join(j.copies.Finish(context.Background())...); gaps != nil {
		out.Warn(required.Summary(gaps) + "; `chock sessions ship` or the next session sends the rest")
	}
	_ = j.log.Close() // each event was synced
	j.log = nil
}
