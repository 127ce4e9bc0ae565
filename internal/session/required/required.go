// Package required enforces the sinks that an organisation's bundles require: nothing starts while one is down,
// no work leaves ahead of its record, and no log is deleted before they have it.
package required

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/sessionlog"
	"chock/internal/sessionlog/export"
)

// Sinks are those that some bundles require, with what one user owes to them.
type Sinks struct {
	export.Outbox
	// To is empty if no bundle requires a sink.
	To export.Destinations

	dirs    config.Dirs
	bundles []config.Bundle
}

// By returns the sinks of some bundles. It reads nothing.
func By(dirs config.Dirs, bundles []config.Bundle) Sinks {
	s := Sinks{dirs: dirs, bundles: bundles}
	s.Dir = filepath.Join(dirs.State, "outbox")
	s.Logs = sessionlog.Store(dirs.Sessions())
	s.Current = map[string]export.Destinations{}
	for _, b := range bundles {
		own := export.Destinations{}.With(
			export.Destination{Kind: export.Folder, Path: b.Audit.ExportDir, RequiredBy: b.String()},
			export.Destination{Kind: export.Syslog, Path: b.Audit.ExportSyslog, RequiredBy: b.String()})
		s.Current[b.String()] = own
		s.To = s.To.With(own...)
	}
	return s
}

// OnMachine returns the sinks of the machine's bundle.
func OnMachine(dirs config.Dirs) (Sinks, error) {
	bundles, err := config.LoadBundles()
	return By(dirs, bundles), exit.Misused(err)
}

// Admit is called before a session starts. It refuses if a sink is down, and otherwise sends what earlier sessions
// still owe. A log that cannot be sent is only reported here, and holds the work of its own project.
func (s Sinks) Admit(ctx context.Context, warn func(string)) error {
	if err := s.Try(s.To); err != nil {
		return Refuse(err, "no session starts until that is fixed; `chock doctor` tries each sink")
	}
	if err := s.ShipOwed(ctx, ""); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		warn(Summary(err))
	}
	return nil
}

// Hold returns nil once work may leave a project: each sink is up, and has every log of that project whose session is
// not running. That covers the subagents, attempts and forks that had a part in the work.
// Own has the copies of the caller's own log, or is nil.
func (s Sinks) Hold(ctx context.Context, project string, own *export.Copies) (err error) {
	switch {
	case own != nil && own.Required():
		err = own.Flush(ctx)
	case len(s.To) > 0:
		err = s.Try(s.To)
	default:
		return nil
	}
	if err == nil {
		err = s.ShipOwed(ctx, project)
	}
	return Refuse(err, "no work is applied or pushed until it has the whole record; fix the sink, and try again")
}

// Refuse adds to a gap what follows from it. It returns any other error as it is.
func Refuse(err error, consequence string) error {
	if !errors.Is(err, export.ErrGap) {
		return err
	}
	return Gap(Summary(err) + "; " + consequence)
}

// Gap returns an error with the given message that matches export.ErrGap, and that ends chock with its exit code.
func Gap(message string) error { return exit.AuditGap{Err: refusal{message}} }

// refusal is a gap without its cause, which must not be taken for a fault of this machine's own disk or network.
type refusal struct{ message string }

func (r refusal) Error() string { return r.message }
func (r refusal) Unwrap() error { return export.ErrGap }

// Summary describes each sink's first gap, since a sink that is down has one for every log.
func Summary(err error) string {
	var seen []export.Destination
	var describe func(error) string
	describe = func(err error) (message string) {
		if gap, ok := err.(*export.GapError); ok { //nolint:errorlint // this walks the tree itself
			if slices.Contains(seen, gap.Sink) {
				return ""
			}
			seen = append(seen, gap.Sink)
			return "; " + gap.Error()
		}
		joined, ok := err.(interface{ Unwrap() []error })
		if !ok {
			return "; " + text.Line(err.Error())
		}
		for _, one := range joined.Unwrap() {
			message += describe(one)
		}
		return message
	}
	return describe(err)[len("; "):]
}

// ForLog returns the sinks that a stored log must reach: those of the bundles that its last run was under, as those
// bundles are now. A log from before the machine had its bundle is owed to nobody.
func (s Sinks) ForLog(log sessionlog.Ref) (Sinks, error) {
	ranUnder, _ := bundlesOf(log) // the outbox still knows what a damaged log is owed
	var paths []string
	underMachine := false
	for _, b := range ranUnder {
		if b.Path == config.MachineBundle {
			underMachine = true
		} else if _, err := os.Lstat(b.Path); !errors.Is(err, fs.ErrNotExist) { // likewise if a flag's bundle has gone
			paths = append(paths, b.Path)
		}
	}
	own := s
	if len(paths) > 0 {
		bundles, err := config.LoadBundles(paths...)
		if err != nil {
			return s, err
		}
		own = By(s.dirs, bundles)
	}
	if !underMachine {
		own.To = By(s.dirs, slices.DeleteFunc(slices.Clone(own.bundles), isMachines)).To
	}
	return own, nil
}

func isMachines(b config.Bundle) bool { return b.Path == config.MachineBundle }

// Logged returns some bundles as a run's log names them, which is how ForLog finds them again.
func Logged(bundles []config.Bundle) (files []sessionlog.InstructionFile) {
	for _, b := range bundles {
		files = append(files, sessionlog.InstructionFile{Layer: "organisation", Path: b.Path, SHA256: b.SHA256})
	}
	return files
}

func bundlesOf(log sessionlog.Ref) ([]sessionlog.InstructionFile, error) {
	if log.IsTicketLog() {
		last, err := sessionlog.Last[sessionlog.TicketRun](log)
		return last.OrgBundles, err
	}
	last, err := sessionlog.Last[sessionlog.SessionConfig](log)
	return last.OrgBundles, err
}

// MayRemove returns the reason why a session's log must be kept, or nil.
func (s Sinks) MayRemove(log sessionlog.Ref) error {
	own, err := s.ForLog(log)
	if err != nil {
		return fmt.Errorf("session %s is kept: %w", log.ID, err)
	}
	for _, b := range own.bundles {
		if days := b.Audit.KeepDays; days > 0 && time.Since(log.Start()).Hours()/24 < float64(days) {
			return fmt.Errorf("session %s is kept, because %s keeps each log for %s (.audit.keep_days)",
				log.ID, b, text.Count(days, "day"))
		}
	}
	if own.IsOwed(log, own.To) {
		return fmt.Errorf("session %s is kept, because a required audit sink lacks part of its log; "+
			"run: chock sessions ship %[1]s", log.ID)
	}
	return nil
}
