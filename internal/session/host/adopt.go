package host

import (
	"context"
	"strings"
	"sync"

	"chock/internal/config"
	"chock/internal/protocol"
	"chock/internal/session"
	"chock/internal/session/daemon"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// Adopt is the whole life of a daemon's child: it takes one session, and runs it to its end.
func Adopt(ctx context.Context, screen session.Screen) (session.Outcome, error) {
	line, plan, err := daemon.Accept()
	if line == nil {
		return session.Outcome{}, err
	}
	var o session.Options
	if err == nil {
		o, err = optionsOf(ctx, plan, screen)
	}
	line.Answer(err)
	if err != nil {
		return session.Outcome{}, err
	}
	if o.Handover, err = line.Take(plan.Ref.Path); err != nil {
		return session.Outcome{}, nil // it was called off
	}
	// Only once this run can no longer write may the owner learn that it failed, and take the log back.
	answer := sync.OnceFunc(func() { line.Answer(err); line.Close() })
	outcome, err := run(ctx, o, answer)
	answer()
	return outcome, err
}

func optionsOf(ctx context.Context, plan daemon.Plan, screen session.Screen) (o session.Options, err error) {
	o = session.Options{
		Resume:       &plan.Ref,
		Subdir:       plan.Subdir,
		Task:         plan.Task,
		Screen:       screen,
		Instructions: plan.Instructions,
		Rules:        plan.Rules,
		Publish:      plan.Publish,
		Secrets:      plan.Secrets,
		Variables:    plan.Variables,
		DevShell:     plan.DevShell,
		ExportDir:    plan.ExportDir,
		ExportSyslog: plan.ExportSyslog,
		NoNotices:    plan.NoNotices,
		MaxTurns:     plan.MaxTurns,
		Delivery:     session.Delivery{Branch: plan.Branch, Mode: plan.Apply, Request: plan.Request},
		Servers:      plan.Servers,
	}
	if plan.New {
		o.Resume = nil
		o.New = plan.Ref
	}
	if input, err := (protocol.Message{Text: plan.Task}).Input(); err == nil && !input.IsMessage() {
		o.Command = &input
		o.Task = ""
	}
	if o.Dirs, err = config.FindDirs(); err != nil {
		return o, err
	}
	if o.Operator, err = config.LoadOperator(o.Dirs, plan.Bundles...); err != nil {
		return o, err
	}
	if o.Project, err = workspace.FindProject(plan.Root); err != nil {
		return o, err
	}
	if o.Model, err = session.ChooseModel(ctx, o, plan.Choice, screen.Warn); err != nil {
		return o, err
	}
	return o, session.Check(o)
}

// revive resumes a session that has ended, in the daemon and with no flags.
func revive(ctx context.Context, dirs config.Dirs, ref sessionlog.Ref, m protocol.Message) error {
	if err := session.RefuseTicket(ref); err != nil { // the child would refuse too, but only once it has found a key
		return err
	}
	if _, err := m.Input(); err != nil {
		return err
	}
	start, err := ref.Started()
	if err != nil {
		return err
	}
	plan := daemon.Plan{Ref: ref, Dir: start.Project, Root: start.Project, Task: strings.TrimSpace(m.Text)}
	return runInDaemon(ctx, dirs, plan)
}
