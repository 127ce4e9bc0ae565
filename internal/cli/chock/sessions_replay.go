package chock

import (
	"fmt"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/cli"
	"chock/internal/session"
	"chock/internal/session/replay"
)

// pastCommands are those that rebuild a session's files from its log.
func (a sessionCommands) pastCommands() []*cobra.Command {
	var turn int
	fork := &cobra.Command{
		Use:   "fork ID --at TURN",
		Short: "Start a new session from the conversation and the files after a turn",
		Args:  cobra.ExactArgs(1),
		RunE:  a.RunE(func(args []string) error { return a.fork(args, turn) }),
	}
	fork.Flags().IntVar(&turn, "at", 0, "the `TURN`, as sessions show numbers them")
	_ = fork.MarkFlagRequired("at") // it exists
	return []*cobra.Command{fork, a.Listing(&cobra.Command{
		Use:   "replay [ID]",
		Short: "Run a session's calls again, and check that they give the same files",
		Args:  cobra.MaximumNArgs(1),
		RunE:  a.RunE(a.replay),
		Long: "Run a session's calls again in a fresh workspace, with no model and no network.\n" +
			"Exits 0 if they give the recorded files, 2 at the first that does not, " +
			"and 3 if the run was stopped before its last call's files were recorded.",
	})}
}

func (a sessionCommands) recall(args []string) (*replay.Recording, error) {
	ref, err := a.Find(args)
	if err != nil {
		return nil, err
	}
	o, err := a.optionsFor(ref)
	if err != nil {
		return nil, err
	}
	a.Console.Activity("rebuilding the workspace")
	return replay.ReadRecording(o)
}

func (a sessionCommands) fork(args []string, turn int) error {
	defer a.Console.Activity("")
	past, err := a.recall(args)
	if err != nil {
		return err
	}
	if err := session.RefuseTicket(past.Ref); err != nil {
		return err
	}
	ref, err := past.Fork(a.Ctx, turn)
	if err != nil {
		return err
	}
	a.shipNew(ref, past.Ref)
	a.Console.Activity("")
	a.Console.Info(fmt.Sprintf("forked after turn %d\nto go on: chock run --session %s \"what to do next\"",
		turn, ref.ID))
	return cli.PrintLine(ref.ID)
}

func (a sessionCommands) replay(args []string) error {
	defer a.Console.Activity("")
	past, err := a.recall(args)
	if err != nil {
		return err
	}
	found, err := past.Replay(a.Ctx, a.Console.Activity)
	if err != nil {
		return err
	}
	a.Console.Activity("")
	if a.JSON {
		err = cli.PrintJSON(found)
	} else {
		err = cli.PrintLine(text.Line(verdict(found)))
	}
	for _, u := range found.Unchecked {
		a.Console.Warn(text.Line(fmt.Sprintf("event %d, %s, went unchecked: %s", u.Event, u.Name, u.Why)))
	}
	if err != nil || found.Same {
		return err
	}
	if found.Difference == nil {
		return exit.Code(3)
	}
	if d := found.Difference; !a.JSON && d.Result != "" {
		a.Console.Info("this time the call gave: " + text.Line(text.Truncate(d.Result, 400)))
	}
	return exit.Code(2)
}

func verdict(found replay.Result) string {
	switch d := found.Difference; {
	case d == nil && !found.Same:
		return fmt.Sprintf("incomplete: the log has no files to compare its last call with; %s compared, %d not",
			text.Count(found.Calls, "call"), len(found.Unchecked))
	case d == nil && len(found.Unchecked) > 0:
		return fmt.Sprintf("same as far as was checked: %s compared, %d not",
			text.Count(found.Calls, "call"), len(found.Unchecked))
	case d == nil && found.Tree == "":
		return "same: no change to the files is recorded"
	case d == nil:
		return fmt.Sprintf("same: %s gave the recorded tree %s", text.Count(found.Calls, "call"), found.Tree)
	case d.CallID == "":
		return fmt.Sprintf("differs at event %d, after turn %d: an interrupted call or a person changed %s",
			d.Event, d.Turn, text.ListSome(d.Files))
	default:
		return fmt.Sprintf("differs at event %d, turn %d, %s %s: in %s",
			d.Event, d.Turn, d.Name, d.Summary, text.ListSome(d.Files))
	}
}
