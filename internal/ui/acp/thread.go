package acp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"

	"chock/internal/base/text"
	"chock/internal/policy/approval"
	"chock/internal/session"
	"chock/internal/session/remote"
	"chock/internal/sessionlog"
	"chock/internal/ui/console"
)

// thread is one session, as an editor has it. It is the session's screen, companion and person.
type thread struct {
	*agent
	id      sdk.SessionId
	ref     sessionlog.Ref
	options session.Options
	// gone says that the editor can no longer be asked.
	gone atomic.Bool

	// turn is held for a whole prompt.
	turn sync.Mutex
	// idle hears that the session has come to rest.
	idle chan struct{}
	run  atomic.Pointer[run]

	told    sync.Mutex
	updates updates
	stopped session.Outcome
}

// run is the session while it is open.
type run struct {
	inbox *session.Inbox
	// over closes once outcome and err are set.
	over    chan struct{}
	outcome session.Outcome
	err     error
}

// submit gives the session a wish, and opens it first if need be.
func (t *thread) submit(input session.Input) (*run, error) {
	if r := t.run.Load(); r != nil {
		return r, r.inbox.Send(input)
	}
	r := &run{inbox: session.NewInbox(), over: make(chan struct{})}
	if err := r.inbox.Send(input); err != nil { // a session that fails to open would close its inbox
		return nil, err
	}
	o := t.options
	if _, err := os.Stat(t.ref.Path); err == nil {
		o.Resume = &t.ref
	}
	o.New = t.ref
	o.Inbox = r.inbox
	o.Screen = t
	o.Approver = t
	o.Interactive = t
	t.idle = make(chan struct{}, 1)
	t.run.Store(r)
	go func() {
		r.outcome, r.err = remote.Host(t.ctx, o)
		t.run.Store(nil)
		close(r.over)
	}()
	return r, nil
}

func (t *thread) close() {
	if r := t.run.Load(); r != nil {
		_ = r.inbox.Send(session.Input{Kind: session.Quit}) // one that is closed is ending already
		<-r.over
	}
}

func (t *thread) prompt(ctx context.Context, input session.Input) (sdk.StopReason, error) {
	t.turn.Lock()
	defer t.turn.Unlock()
	input.Key = session.NewKey()
	t.told.Lock()
	t.stopped = session.Outcome{}
	t.updates.prompted = input.Key
	t.told.Unlock()
	r, err := t.submit(input)
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, func() { t.cancel(r, input) })()
	for waiting, busy := []session.Input{input}, true; busy || len(waiting) > 0; waiting, busy = r.inbox.Queued() {
		select {
		case <-t.idle:
		case <-r.over:
			if r.outcome.Reason == sessionlog.HandedOver {
				return sdk.StopReasonEndTurn, nil
			}
			return sdk.StopReasonCancelled, r.err
		}
	}
	t.told.Lock()
	stopped := t.stopped
	t.told.Unlock()
	switch reason, known := stopReasons[stopped.Reason]; {
	case ctx.Err() != nil:
		return sdk.StopReasonCancelled, nil
	case !known:
		return "", errors.New(stopped.Detail)
	default:
		t.Info(stopped.Detail)
		return reason, nil
	}
}

// cancel ends a prompt. One that is still waiting is withdrawn, unless it ends because the editor has hung up.
func (t *thread) cancel(r *run, input session.Input) {
	select {
	case <-t.editor.Done():
		return // Serve closes the session
	default:
	}
	if _, err := r.inbox.Withdraw(input.Key); err != nil {
		t.Warn("the prompt stays queued for the next run: " + err.Error())
	}
	r.inbox.Interrupt()
}

var stopReasons = map[sessionlog.Reason]sdk.StopReason{
	"": sdk.StopReasonEndTurn, sessionlog.ModelRefused: sdk.StopReasonRefusal, sessionlog.TurnLimit: sdk.StopReasonMaxTurnRequests,
}

func (t *thread) send(updates ...sdk.SessionUpdate) {
	for _, u := range updates {
		_ = t.editor.SessionUpdate(context.Background(), sdk.SessionNotification{SessionId: t.id, Update: u}) // the log has it, if the editor has gone
	}
}

// fenced sets text apart, so that an editor shows it as it is.
func fenced(language, words string) string {
	fence := "```"
	for strings.Contains(words, fence) {
		fence += fence
	}
	return fmt.Sprintf("\n\n%s%s\n%s\n%[1]s\n\n", fence, language, text.Escape(strings.TrimRight(words, "\n")))
}

func (t *thread) Info(words string) {
	if words != "" {
		t.Text(fenced("", "chock: "+words))
	}
}

func (t *thread) Text(words string)               { t.send(sdk.UpdateAgentMessageText(words)) }
func (t *thread) Warn(words string)               { t.Info("warning: " + words) }
func (t *thread) Fail(words string)               { t.Info(words) }
func (t *thread) Patch(diff string)               { t.Text(fenced("diff", diff)) }
func (*thread) Verbose(string)                    {}
func (*thread) Activity(string)                   {}
func (*thread) Show([]string)                     {} // the permission request has it
func (*thread) Return(string)                     {}
func (*thread) Subagent(string, sessionlog.Event) {}
func (t *thread) Present() bool                   { return !t.gone.Load() }

func (t *thread) Event(e sessionlog.Event) {
	t.told.Lock()
	defer t.told.Unlock()
	t.send(t.updates.of(e)...)
}

func (t *thread) Stopped(o session.Outcome) {
	t.told.Lock()
	defer t.told.Unlock()
	t.stopped = o
}

func (t *thread) Idle(int) {
	select {
	case t.idle <- struct{}{}:
	default:
	}
}

// Ask implements approval.Person. The protocol has no place for a person's own words, so those come with their next prompt.
func (t *thread) Ask(ctx context.Context, q approval.Question, choices []approval.Choice) (approval.Answer, error) {
	answer := approval.Answer{By: "editor", Who: console.UserName()}
	if choices == nil {
		answer.Name = "(They can answer only with their next message. End your reply with the question.)"
		return answer, nil
	}
	about := fenced("", strings.Join(q.Detail, "\n"))
	if q.Diff != nil {
		about += fenced("diff", q.Diff())
	}
	id := sdk.ToolCallId("ask-" + rand.Text())
	req := sdk.RequestPermissionRequest{SessionId: t.id, ToolCall: sdk.ToolCallUpdate{ToolCallId: id, Title: sdk.PatchSet(text.Line(q.Prompt)), Content: sdk.PatchSet(content(about))}}
	for i, c := range choices {
		kind := sdk.PermissionOptionKindAllowOnce
		if i == 0 {
			kind = sdk.PermissionOptionKindRejectOnce
		} else if c.Lasts() {
			kind = sdk.PermissionOptionKindAllowAlways
		}
		req.Options = append(req.Options, sdk.PermissionOption{OptionId: sdk.PermissionOptionId(c.Name), Name: c.Meaning, Kind: kind})
	}
	t.send(sdk.StartToolCall(id, text.Line(q.Prompt), sdk.WithStartStatus(sdk.ToolCallStatusPending)))
	resp, err := t.editor.RequestPermission(ctx, req)
	answer.Name = choices[0].Name
	if chosen := resp.Outcome.Selected; err == nil && chosen != nil && slices.ContainsFunc(choices, func(c approval.Choice) bool { return c.Name == string(chosen.OptionId) }) {
		answer.Name = string(chosen.OptionId)
	}
	t.send(ended(id, "", answer.Name == choices[0].Name))
	if err != nil && ctx.Err() == nil { // an editor that fails to ask has said no
		return answer, nil
	}
	return answer, context.Cause(ctx)
}
