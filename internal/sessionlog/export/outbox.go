package export

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"chock/internal/base/fsutil"
	"chock/internal/sessionlog"
)

// Outbox remembers which logs a required sink may lack. A log is entered before it is written to, and struck out once
// every such sink has it and its seals. So a crash leaves it owed, and finding what is owed reads no log.
type Outbox struct {
	// Dir has a file for each log that is owed.
	Dir string
	// Logs is where to look for a log that has moved with its project.
	Logs sessionlog.Store
	// Current has the sinks that some bundles require now, under each bundle's name. They take the place of those that
	// it required earlier, so that a log is not owed for ever to a sink that the organisation has given up.
	Current map[string]Destinations
}

// Try returns an error that matches ErrGap if a required sink is down.
func (o Outbox) Try(to Destinations) error {
	var gaps []error
	for _, d := range to.required() {
		done := make(chan error, 1)
		go func() { done <- o.try(d) }()
		err := errStalled // as a network filesystem is when its server has gone
		select {
		case err = <-done:
		case <-time.After(longestCall):
		}
		if err != nil {
			gaps = append(gaps, &GapError{Sink: d, Err: err})
		}
	}
	return errors.Join(gaps...)
}

// try makes a mirror only at its first use. If it is missing later, it has been unmounted or moved.
func (o Outbox) try(d Destination) error {
	if d.Kind == Syslog {
		return trySyslog(d.Path)
	}
	if o.HasUsed(d) {
		return tryFolder(d.Path)
	}
	if err := os.MkdirAll(d.Path, 0o700); err != nil {
		return err
	}
	if err := tryFolder(d.Path); err != nil {
		return err
	}
	_ = fsutil.AddPrivate(o.usedMark(d), d.Path+"\n") // the next session tries again
	return nil
}

// HasUsed reports whether a mirror has been found before, so that it is not made again if it is missing.
func (o Outbox) HasUsed(d Destination) bool {
	_, err := os.Lstat(o.usedMark(d))
	return err == nil
}

func (o Outbox) usedMark(d Destination) string { return filepath.Join(o.Dir, d.hash()+".mirror") }

// Open enters a log that is about to be written, if any of its sinks is required.
// The caller owns the log, and calls Start once the log exists.
func (o Outbox) Open(ctx context.Context, log sessionlog.Ref, to Destinations) (*Copies, error) {
	c := &Copies{log: log, to: to}
	if len(to.required()) == 0 {
		return c, nil
	}
	d, err := o.takeDebt(ctx, log, to.required(), func() bool { return false })
	if err != nil {
		return nil, fmt.Errorf("the log cannot be entered as owed to its sinks: %w", err)
	}
	c.debt = d
	c.to = to.required().With(o.renew(d.Sinks)...).With(to...) // an earlier run may have had other sinks
	return c, nil
}

func (o Outbox) renew(earlier Destinations) (now Destinations) {
	for _, d := range earlier {
		if current, known := o.Current[d.RequiredBy]; known {
			now = now.With(current...)
		} else {
			now = now.With(d)
		}
	}
	return now
}

// Owed lists the logs that are entered, oldest first. A running session's is among them.
func (o Outbox) Owed() ([]sessionlog.Ref, error) {
	entries, err := os.ReadDir(o.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w, for all that is known, as the outbox cannot be read: %s", ErrGap, err.Error())
	}
	var logs []sessionlog.Ref
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), debtExt); ok {
			logs = append(logs, o.locate(id))
		}
	}
	return logs, nil
}

// locate finds a log by its id. One that is nowhere gets a path in no project.
func (o Outbox) locate(id string) sessionlog.Ref {
	projects, _ := os.ReadDir(string(o.Logs)) // then there is no log
	for _, project := range projects {
		path := filepath.Join(string(o.Logs), project.Name(), id+sessionlog.Ext)
		if _, err := os.Lstat(path); err == nil {
			return sessionlog.Ref{ID: id, Path: path}
		}
	}
	return sessionlog.Ref{ID: id, Path: filepath.Join(string(o.Logs), id+sessionlog.Ext)}
}

// Ship sends a log and its seals to the sinks that it is owed to, and to those given.
// It leaves a running session's log to that session.
func (o Outbox) Ship(ctx context.Context, log sessionlog.Ref, also Destinations) error {
	// A session enters its log a moment before it makes the file, so the file is looked for again.
	isRunning := func() bool { return log.Running() || o.locate(log.ID).Running() }
	d, err := o.takeDebt(ctx, log, also.required(), isRunning)
	switch {
	case errors.Is(err, errNoDebt):
		return nil
	case err != nil && ctx.Err() != nil:
		return err
	case err != nil:
		return fmt.Errorf("%w, for all that is known, as the outbox cannot be used: %s", ErrGap, err.Error())
	}
	defer d.release()
	size, err := wholeLines(log.Path)
	if errors.Is(err, fs.ErrNotExist) {
		log = o.locate(log.ID)
		size, err = wholeLines(log.Path)
	}
	if errors.Is(err, fs.ErrNotExist) { // its session died before it made the log, so there is nothing to send
		d.settle()
		return nil
	}
	if err != nil {
		return fmt.Errorf("%w, which cannot be read: %s", ErrGap, err.Error())
	}
	c := &Copies{log: log, to: o.renew(d.Sinks), debt: d}
	c.start(size, true)
	return errors.Join(c.Finish(ctx)...)
}

// ShipOwed ships the owed logs of a project, or of all projects if the key is "". It stops at a sink that has stalled,
// so that the wait does not grow with the number of logs.
func (o Outbox) ShipOwed(ctx context.Context, project string) error {
	logs, err := o.Owed()
	gaps := []error{err}
	for _, log := range logs {
		if project != "" && log.ProjectKey() != project {
			continue
		}
		err := o.Ship(ctx, log, nil)
		gaps = append(gaps, err)
		if ctx.Err() != nil || errors.Is(err, errStalled) {
			break
		}
	}
	return errors.Join(gaps...)
}

// IsOwed reports whether a log is entered, or whether one of the given sinks is not known to have all of it.
func (o Outbox) IsOwed(log sessionlog.Ref, to Destinations) bool {
	if _, err := os.Lstat(o.debtPath(log)); !errors.Is(err, fs.ErrNotExist) {
		return true
	}
	size, _ := wholeLines(log.Path) // nothing can be sent of a log that cannot be read
	return slices.ContainsFunc(to.required(), func(d Destination) bool {
		return d.readReceipt(log.Path).sent < size && !d.mirrors(log, size)
	})
}

// mirrors is for a log from before mirrors had receipts.
func (d Destination) mirrors(log sessionlog.Ref, size int64) bool {
	info, err := os.Lstat(filepath.Join(d.Path, filepath.Base(log.Path)))
	return d.Kind == Folder && err == nil && info.Size() >= size
}
