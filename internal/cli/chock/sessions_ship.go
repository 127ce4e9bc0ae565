package chock

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"chock/internal/base/text"
	"chock/internal/session/required"
	"chock/internal/sessionlog"
)

func (a sessionCommands) shipCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "ship [ID]",
		Short: "Send the organisation's audit sinks the logs that they lack",
		Long: "Send the audit sinks that a bundle requires what they lack of one session's log, or of every log.\n" +
			"Exits 9 if a sink still lacks something.",
		Args: cobra.MaximumNArgs(1),
		RunE: a.RunE(a.ship),
	}
}

// sinks returns those of the machine's bundle.
func (a *app) sinks() (required.Sinks, error) { return required.OnMachine(a.Dirs) }

// sinksOf returns those that a stored log must reach.
func (a *app) sinksOf(log sessionlog.Ref) (required.Sinks, error) {
	sinks, err := a.sinks()
	if err != nil {
		return sinks, err
	}
	return sinks.ForLog(log)
}

func (a sessionCommands) ship(args []string) error {
	sinks, err := a.sinks()
	if err != nil {
		return err
	}
	logs, err := a.toShip(sinks, args)
	if err != nil {
		return err
	}
	a.Console.Activity("sending the logs")
	shipped := 0
	var gaps error
	for _, log := range logs {
		own, err := sinks.ForLog(log)
		switch {
		case a.Ctx.Err() != nil:
			return context.Cause(a.Ctx)
		case err != nil:
		case !own.IsOwed(log, own.To) && (len(args) == 0 || len(own.To) == 0):
			continue
		case log.Running():
			a.Console.Info(log.ID + " is running, and sends its own log")
			continue
		default:
			err = errors.Join(own.Try(own.To), own.Ship(a.Ctx, log, own.To))
		}
		gaps = errors.Join(gaps, err)
		if err == nil {
			shipped++
		}
	}
	if shipped > 0 {
		a.Console.Info("shipped " + text.Count(shipped, "log"))
	} else if gaps == nil {
		a.Console.Info("no log is owed to a required sink")
	}
	return required.Refuse(gaps, "fix the sink, and ship again")
}

// toShip returns the log that was named, or else all of them, since one from an earlier release is not in the outbox.
func (a sessionCommands) toShip(sinks required.Sinks, args []string) ([]sessionlog.Ref, error) {
	if len(args) > 0 {
		log, err := a.Find(args)
		return []sessionlog.Ref{log}, err
	}
	logs, err := sinks.Owed()
	if err != nil {
		return nil, err
	}
	sessions, err := a.Store().List("")
	entered := slices.Clone(logs)
	for _, log := range sessions {
		if !slices.Contains(entered, log) {
			logs = append(logs, log)
		}
	}
	return logs, err
}

// shipNew sends a log that a command has made or sealed to the sinks of another, which may be itself.
// If that fails, the log is owed.
func (a *app) shipNew(log, like sessionlog.Ref) {
	sinks, err := a.sinksOf(like)
	if err == nil && len(sinks.To) > 0 {
		err = sinks.Ship(a.Ctx, log, sinks.To)
	}
	if err != nil {
		a.Console.Warn(required.Refuse(err, "`chock sessions ship` sends the rest").Error())
	}
}

// holdFor returns nil once a session's work may be taken out of its workspace.
func (a *app) holdFor(log sessionlog.Ref) error {
	sinks, err := a.sinksOf(log)
	if err != nil {
		return err
	}
	if sinks.IsOwed(log, sinks.To) {
		if err := sinks.Ship(a.Ctx, log, sinks.To); err != nil {
			return required.Refuse(err, "the work stays in its workspace until that is fixed")
		}
	}
	return sinks.Hold(a.Ctx, log.ProjectKey(), nil)
}

func (a *app) mayRemove(log sessionlog.Ref) error {
	sinks, err := a.sinks()
	if err != nil {
		return err
	}
	return sinks.MayRemove(log)
}
