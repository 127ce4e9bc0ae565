package acp

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/protocol"
	"chock/internal/sessionlog"
)

// thread is one session as an editor has it. It may span many runs.
type thread struct {
	*agent
	id      sdk.SessionId
	project protocol.Project
	model   protocol.Model

	// turn is held for a whole prompt.
	turn sync.Mutex
	run  atomic.Pointer[run]

	mu      sync.Mutex
	updates updates
	// failure says why the prompt in progress was not carried out in full.
	failure protocol.InputFailed
	// withdraw ends the permission request that is open, if there is one.
	withdraw func()
}

// run is a session while it is open.
type run struct {
	conn protocol.Conn
	// opened closes once conn is set.
	opened chan struct{}
	// idle gets a value when the session has handled all its input.
	idle chan struct{}
	// over closes once end is set.
	over chan struct{}
	end  protocol.Ended
}

// submit gives the session an input, and opens it first if need be.
func (t *thread) submit(input protocol.Input) (*run, error) {
	if r := t.run.Load(); r != nil {
		return r, r.conn.Send(input)
	}
	r := &run{opened: make(chan struct{}), idle: make(chan struct{}, 1), over: make(chan struct{})}
	defer close(r.opened)
	request := protocol.OpenRequest{Session: string(t.id), Model: t.model, Inputs: []protocol.Input{input}}
	conn, err := t.project.Open(t.ctx, request, func(update protocol.Update) {
		<-r.opened
		t.receive(r, update)
	})
	if err != nil {
		return nil, err
	}
	r.conn = conn
	t.run.Store(r)
	return r, nil
}

// close ends the run, which can no longer ask the editor anything.
func (t *thread) close() {
	if r := t.run.Load(); r != nil {
		r.conn.Leave()
		_ = r.conn.Send(protocol.Input{Kind: protocol.QuitInput}) // a session that refuses it is ending already
		<-r.over
	}
}

func (t *thread) prompt(ctx context.Context, input protocol.Input) (sdk.StopReason, error) {
	t.turn.Lock()
	defer t.turn.Unlock()
	input.Key = protocol.NewKey()
	t.mu.Lock()
	t.failure = protocol.InputFailed{}
	t.updates.prompted = input.Key
	t.mu.Unlock()
	r, err := t.submit(input)
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, func() { t.cancel(r, input) })()
	if !r.waitUntilIdle() {
		return r.stopReason()
	}
	t.mu.Lock()
	failure := t.failure
	t.mu.Unlock()
	switch reason, known := stopReasons[failure.Reason]; {
	case ctx.Err() != nil:
		return sdk.StopReasonCancelled, nil
	case !known:
		return "", errors.New(failure.Detail)
	default:
		t.notify(failure.Detail)
		return reason, nil
	}
}

// waitUntilIdle returns false if the run ended instead.
func (r *run) waitUntilIdle() bool {
	for {
		select {
		case <-r.idle:
		case <-r.over:
			return false
		}
		if waiting, busy := r.conn.Queued(); len(waiting) == 0 && !busy {
			return true
		}
	}
}

// stopReason is the answer to a prompt whose run has ended.
func (r *run) stopReason() (sdk.StopReason, error) {
	switch {
	case r.end.NeverBegan:
		return sdk.StopReasonCancelled, exit.WithCode(r.end.Code, errors.New(r.end.Detail))
	case r.end.Reason == sessionlog.HandedOver:
		return sdk.StopReasonEndTurn, nil
	default:
		return sdk.StopReasonCancelled, nil
	}
}

// cancel ends a prompt. One that is still waiting is withdrawn, unless it ends because the editor has hung up.
func (t *thread) cancel(r *run, input protocol.Input) {
	select {
	case <-t.editor.Done():
		return // Serve closes the session
	default:
	}
	if _, err := r.conn.Withdraw(input.Key); err != nil {
		t.notify("warning: the prompt stays queued for the next run: " + err.Error())
	}
	r.conn.Interrupt()
}

var stopReasons = map[sessionlog.Reason]sdk.StopReason{
	"":                      sdk.StopReasonEndTurn,
	sessionlog.ModelRefused: sdk.StopReasonRefusal,
	sessionlog.TurnLimit:    sdk.StopReasonMaxTurnRequests,
}

func (t *thread) send(updates ...sdk.SessionUpdate) {
	for _, u := range updates {
		// The log has it, if the editor has gone.
		_ = t.editor.SessionUpdate(context.Background(), sdk.SessionNotification{SessionId: t.id, Update: u})
	}
}

// fenced sets text apart, so that an editor shows it as it is.
func fenced(language, message string) string {
	fence := "```"
	for strings.Contains(message, fence) {
		fence += fence
	}
	return fmt.Sprintf("\n\n%s%s\n%s\n%[1]s\n\n", fence, language, text.Escape(strings.TrimRight(message, "\n")))
}

// notify shows one of Chock's own messages in the editor.
func (t *thread) notify(message string) {
	if message != "" {
		t.send(sdk.UpdateAgentMessageText(fenced("", "chock: "+message)))
	}
}

// receive passes an update on to the editor. Details are left out, since the permission request repeats them.
func (t *thread) receive(r *run, update protocol.Update) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch u := update.(type) {
	case protocol.Notice:
		if u.Level == protocol.Warning {
			t.notify("warning: " + u.Text)
		} else if u.Level != protocol.Verbose {
			t.notify(u.Text)
		}
	case protocol.ReplyText:
		t.send(sdk.UpdateAgentMessageText(string(u)))
	case protocol.Patch:
		t.send(sdk.UpdateAgentMessageText(fenced("diff", string(u))))
	case protocol.Event:
		if u.Subagent == "" {
			t.send(t.updates.of(u)...)
		}
	case protocol.InputFailed:
		t.failure = u
	case protocol.Question:
		t.ask(r.conn, u)
	case protocol.QuestionClosed:
		t.withdraw()
	case protocol.Idle:
		select {
		case r.idle <- struct{}{}:
		default:
		}
	case protocol.Ended:
		r.end = u
		t.run.Store(nil)
		close(r.over)
	}
}
