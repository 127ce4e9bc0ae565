//go:build linux || darwin

// Package attach is the client behind `chock attach` and `chock approve`.
//
// It follows a session that another process runs, and prints it line by line. At a terminal it reads the keyboard
// all the while: for an answer when a question is open, and otherwise for /check, /apply, /pr, /sync or /undo.
package attach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/protocol"
	"chock/internal/sessionlog"
	"chock/internal/ui/console"
)

// Options say what to follow, and how much of it to print.
type Options struct {
	Session protocol.Remote
	Console *console.Console
	// ShowAll prints the whole transcript. Without it, only questions, answers and the run's end are printed.
	ShowAll bool
}

type follower struct {
	Options
	ctx context.Context
	// terminal is nil if nobody could answer a question here.
	terminal *console.Terminal

	caughtUp    bool
	activity    string
	question    string
	noticeCount int
	// stopReading ends the read of the keyboard that is under way, and waits for that.
	stopReading func()
}

var errOver = errors.New("the session is over")

// Follow prints the session until it ends, and then returns nil.
func Follow(ctx context.Context, o Options) error {
	f := &follower{Options: o, ctx: ctx, terminal: o.Console.Terminal(os.Stdin), stopReading: func() {}}
	err := o.Session.Follow(ctx, -1, protocol.Follower{Attend: f.terminal != nil, Line: f.showLine, State: f.showState})
	f.stopReading()
	if errors.Is(err, errOver) {
		return nil
	}
	return err
}

func (f *follower) showLine(id int64, line []byte) error {
	e, err := sessionlog.Decode(line)
	if err != nil {
		return fmt.Errorf("event %d of the log is damaged: %w", id, err)
	}
	switch b := e.Body.(type) {
	case sessionlog.ApprovalAnswer:
		if b.By == "terminal" || b.By == "browser" || b.By == "editor" {
			if f.question != "" {
				f.stopReading()
			}
			f.narrate(b)
		}
	case sessionlog.WorkspaceApply, sessionlog.WorkspaceSync, sessionlog.SessionUndo, sessionlog.SessionEnd,
		sessionlog.RemotePush, sessionlog.RemoteRequest:
		f.narrate(b)
	case sessionlog.UserMessage:
		if f.ShowAll {
			f.Console.Alert("> " + text.Cut(b.Text, 2000))
		}
	case sessionlog.AssistantMessage:
		if f.ShowAll {
			f.Console.Text(chat.Text(b.Parts))
		}
	}
	if f.ShowAll {
		f.Console.Event(e)
	}
	return nil
}

func (f *follower) narrate(body sessionlog.Body) {
	if heading, more := console.Narrate(body); f.ShowAll || f.caughtUp {
		f.Console.Info(strings.TrimSpace(text.Line(heading) + "\n" + more))
	}
}

func (f *follower) showState(s protocol.State) error {
	if !s.Running {
		return errOver
	}
	f.showNotices(s)
	q := cmp.Or(s.Question, &protocol.Question{})
	if q.ID != f.question || !f.caughtUp {
		f.stopReading()
		f.question = q.ID
		if s.Question != nil {
			f.ask(*q)
		} else if f.terminal != nil && f.ShowAll {
			f.startReading(f.readCommands)
		}
	}
	f.caughtUp = true
	activity := ""
	if f.ShowAll && s.Question == nil {
		activity = s.Activity
	}
	if activity != f.activity {
		f.activity = activity
		f.Console.Activity(activity)
	}
	return nil
}

func (f *follower) showNotices(s protocol.State) {
	unseen := min(max(s.NoticeCount-f.noticeCount, 0), len(s.Notices))
	f.noticeCount = s.NoticeCount
	for _, notice := range s.Notices[len(s.Notices)-unseen:] {
		if notice.Level == protocol.Info {
			f.Console.Info(notice.Text)
		} else {
			f.Console.Warn(notice.Text)
		}
	}
}

func (f *follower) startReading(read func(context.Context)) {
	ctx, cancel := context.WithCancel(f.ctx)
	var reader sync.WaitGroup
	f.stopReading = func() {
		cancel()
		reader.Wait()
	}
	reader.Go(func() { read(ctx) })
}

func (f *follower) ask(q protocol.Question) {
	if f.terminal == nil {
		f.Console.Show(append(slices.Clip(q.Detail), q.Prompt, "to answer: chock approve"))
		return
	}
	f.activity = ""
	f.Console.Activity("")
	f.startReading(func(ctx context.Context) {
		answer, err := f.terminal.Ask(ctx, q)
		if err != nil {
			return
		}
		err = f.Session.Answer(f.ctx, protocol.Reply{Question: q.ID, Answer: answer})
		if err != nil && !errors.Is(err, io.EOF) {
			f.Console.Warn(err.Error())
		}
	})
}

// readCommands sends the session each command that is typed. Other lines are not sent,
// since one may be a late answer to a question that someone else has decided.
func (f *follower) readCommands(ctx context.Context) {
	for {
		line, err := f.terminal.NextLine(ctx)
		if err != nil {
			return
		}
		if text.Blank(line) {
			continue
		}
		message := protocol.Message{Text: line}
		input, err := message.Input()
		if err == nil && input.IsMessage() {
			err = errors.New("only /apply, /check, /pr, /sync, /undo, /compact and /clear can be typed here")
		}
		if err == nil {
			err = f.Session.Send(f.ctx, message)
		}
		if err != nil {
			f.Console.Warn(err.Error())
		} else {
			f.Console.Info(string(input.Kind) + " is queued, and runs as soon as the agent is not working")
		}
	}
}
