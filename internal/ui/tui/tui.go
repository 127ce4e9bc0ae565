// Package tui is the full-screen front end. It folds a session's events into a
// transcript, and turns keys into wishes and answers. It runs no loop of its own.
package tui

import (
	"context"
	"fmt"
	"os"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"chock/internal/agent/skills"
	"chock/internal/base/termrestore"
	"chock/internal/session"
	"chock/internal/sessionlog"
	"chock/internal/ui/console"
)

// Config is what the interface is given. Its functions may be called from any goroutine.
type Config struct {
	session.Options
	// Console gets the last words, once the screen is given back.
	Console *console.Console
	// Pick starts with the list of earlier sessions.
	Pick bool

	// Choose finds the model that words name, or with none that of the run's flags.
	Choose func(words string) (session.Model, error)
	// ChooseFor finds the model for an earlier session, which keeps its own unless a flag names another.
	ChooseFor func(sessionlog.Ref) (session.Model, error)
	Models    func() ([]Option, error)
	Commands  func() skills.Library
	// Files lists the project's, from its root.
	Files func() []string
}

func newModel(ctx context.Context, c Config) *model {
	return &model{Config: c, ctx: ctx, root: c.Project.Root, bridge: newBridge(), log: newTranscript(), input: newInput(), below: map[string]string{}}
}

// Run holds a conversation on the terminal, until the person quits or ctx ends.
func Run(ctx context.Context, c Config) (session.Outcome, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	release, err := termrestore.Terminal(os.Stdin)
	if err != nil {
		return session.Outcome{}, err
	}
	m := newModel(ctx, c)
	c.Console.Divert.Store(new(m.bridge.Warn))
	m.chooseModel("")
	options := []tea.ProgramOption{tea.WithoutSignalHandler(), tea.WithFPS(120)}
	if profile, set := map[string]colorprofile.Profile{"never": colorprofile.ASCII, "always": colorprofile.ANSI}[c.Console.Color]; set {
		options = append(options, tea.WithColorProfile(profile))
	} else { // asking the terminal would start a program, and only its first colours are used
		options = append(options, tea.WithColorProfile(min(colorprofile.Env(os.Environ()), colorprofile.ANSI)))
	}
	program := tea.NewProgram(m, options...)
	over := make(chan struct{})
	context.AfterFunc(ctx, func() { m.bridge.post(func(m *model) { m.done = m.inbox == nil }) })
	go m.bridge.pump(program, over)
	_, err = program.Run()
	close(over)
	release()
	if err != nil {
		stop(fmt.Errorf("the screen failed: %w", err))
	}
	// With the screen gone, the session still closes in order.
	for ; m.inbox != nil; m.bridge.deliver(m) {
		time.Sleep(10 * time.Millisecond)
	}
	c.Console.Divert.Store(nil)
	for _, b := range m.farewell {
		map[kind]func(string){note: c.Console.Info, success: c.Console.Info, warning: c.Console.Warn, failure: c.Console.Fail}[b.kind](b.text)
	}
	if m.outcome.Reason == "" && m.err == nil {
		return m.outcome, context.Cause(ctx)
	}
	return m.outcome, m.err
}

// pump has the changes made, many at a time if they come quickly.
func (b *bridge) pump(program *tea.Program, over <-chan struct{}) {
	for {
		select {
		case <-b.wake:
			program.Send(mail{})
			time.Sleep(12 * time.Millisecond)
		case <-over:
			return
		}
	}
}
