package chock

import (
	"cmp"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/cli"
	"chock/internal/config"
	"chock/internal/protocol"
	"chock/internal/provider"
	"chock/internal/session"
	"chock/internal/session/history"
	"chock/internal/session/laptop"
	"chock/internal/session/link"
	"chock/internal/sessionlog"
	"chock/internal/ui/console"
	"chock/internal/ui/tui"
)

// This file starts and resumes sessions on another machine.

// hostFlags say where a session runs.
type hostFlags struct {
	on      config.Host
	sendKey bool
}

func (f *hostFlags) addHostFlags(cmd *cobra.Command) {
	cmd.Flags().Var(cli.Parsed("HOST", func(s string) error {
		f.on = config.Host(s)
		return f.on.Check()
	}), "on", "run the session on this machine, through ssh; \"here\" overrides .defaults.on")
	cmd.Flags().BoolVar(&f.sendKey, "send-key", false, "let that machine hold the provider's key, without asking")
}

// chooseHost returns the machine that a run is for, or "" for this one. A session stays where it began.
func chooseHost(o session.Options, f hostFlags) (config.Host, error) {
	host := cmp.Or(f.on, o.Operator.Defaults.On)
	if o.Resume != nil {
		host = cmp.Or(config.Host(o.Resume.Host()), config.ThisMachine)
	}
	switch {
	case f.on != "" && f.on != host:
		return "", exit.Misusef("session %s has its workspace on %s, so leave --on out, or start a new session",
			o.Resume.ID, cmp.Or(o.Resume.Host(), "this machine"))
	case host == config.ThisMachine:
		return "", nil
	}
	return host, nil
}

// findUnarrived finds a session on another machine whose log has not come home yet. With no prefix, that is the
// project's newest session, if it is one of those.
func (a *app) findUnarrived(key, prefix string) (found sessionlog.Ref, ok bool) {
	for _, ref := range laptop.Sessions(a.Dirs, key) {
		if _, err := os.Stat(ref.Path); err != nil && strings.HasPrefix(ref.ID, strings.ToUpper(prefix)) {
			found = ref
		}
	}
	if found.ID == "" || prefix != "" {
		return found, found.ID != ""
	}
	newest, _ := a.Store().Newest(key) // there may be none
	return found, found.ID > newest.ID
}

// runOn is a run, or a conversation, on a host.
func (a runCommands) runOn(host config.Host, o session.Options, f runFlags, args []string, converses bool) error {
	if f.attempts > 0 {
		return exit.Misusef("--attempts does not go with a session on another machine")
	}
	if o.Resume == nil {
		if err := a.offerProviders(o.Operator, f.Provider); err != nil {
			return err
		}
	}
	if !converses {
		if err := a.readTask(&o, args, f.noInput); err != nil {
			return exit.Misused(err)
		}
	}
	flags, err := laptop.FlagsOf(o, f.Choice, f.schemaFile)
	if err != nil {
		return exit.Misused(err)
	}
	client, err := a.dial(o, host)
	if err != nil {
		return err
	}
	defer client.Close()
	client.SendKey = f.sendKey
	if !converses {
		return a.printRun(client, o, flags)
	}
	a.Console.Activity("")
	project := client.Project(a.hostProject(o, f.Choice), flags)
	c := tui.Config{Project: project, Console: a.Console, Pick: f.pick}
	if o.Resume != nil {
		c.Resume = o.Resume.ID
	}
	err = tui.Run(a.Ctx, c)
	if left, ok := errors.AsType[laptop.LeftRunning](project.Wait()); ok {
		return a.leftRunning(left)
	}
	return err
}

func (a *app) dial(o session.Options, host config.Host) (*laptop.Client, error) {
	a.Console.Activity("") // ssh may have a question of its own
	a.Console.Verbose("connecting to " + string(host))
	return laptop.Dial(a.Ctx, o, host)
}

func (a *app) leftRunning(left laptop.LeftRunning) error {
	a.Console.Warn(left.Error())
	return left.Code()
}

// printRun makes this terminal the client of a run on a host.
func (a *app) printRun(client *laptop.Client, o session.Options, flags link.Flags) error {
	printer := console.NewPrinter(a.Ctx, a.Console, os.Stdin)
	request := laptop.Request{
		Ref:      history.NewRef(o.Dirs, o.Project),
		Flags:    &flags,
		Attends:  printer.Attended(),
		Shown:    -1,
		Progress: a.Console.Progress,
	}
	if o.Resume != nil {
		request.Ref = *o.Resume
		request.SkipsEarlier = true
	}
	var end protocol.Ended
	run := client.Open(a.Ctx, request, func(u protocol.Update) {
		end, _ = u.(protocol.Ended)
		printer.Print(u)
	})
	printer.AnswerThrough(run)
	answer, err := run.Wait()
	a.Console.Answer(answer)
	if left, ok := errors.AsType[laptop.LeftRunning](err); ok {
		return a.leftRunning(left)
	}
	return exitWith(session.Outcome{Code: end.Code}, err)
}

// applyOn offers again the work that a session has kept on a host.
func (a *app) applyOn(ref sessionlog.Ref, given session.Options) error {
	o, err := a.optionsAtHome(ref)
	if err != nil {
		return err
	}
	o.Resume = &ref
	o.Rules = given.Rules
	o.Delivery = given.Delivery
	flags, err := laptop.FlagsOf(o, provider.Choice{}, "")
	if err != nil {
		return exit.Misused(err)
	}
	flags.OffersOnly = true
	client, err := a.dial(o, config.Host(ref.Host()))
	if err != nil {
		return err
	}
	defer client.Close()
	return a.printRun(client, o, flags)
}
