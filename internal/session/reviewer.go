package session

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"chock/internal/agent"
	"chock/internal/agent/prompt"
	"chock/internal/agent/tool"
	"chock/internal/base/text"
	"chock/internal/policy/approval"
	"chock/internal/sessionlog"
)

//go:embed reviewer.txt
var reviewerRole string

// reviewAct has a read-only agent judge an act.
// It sees the person's task and the act, and none of the agent's conversation.
func reviewAct(ctx context.Context, s *Session, q approval.Question) (opinion approval.Opinion, _ error) {
	report := tool.NewReport("report_decision", "Give your decision, and end.",
		`{"type":"object","properties":{"allow":{"type":"boolean"},"reason":{"type":"string"}},"required":["allow","reason"]}`, &opinion)
	task := "The person's task:\n" + prompt.Quote("task", text.Cut(cmp.Or(s.Task, s.state.Task), 8000)) +
		"The act, " + text.Line(q.Action) + ":\n" + prompt.Quote("act", text.Cut(strings.Join(q.Detail, "\n"), 16<<10))
	err := reviewer{role: reviewerRole, task: task, report: report, mostTurns: 12, view: s.tools}.run(ctx, s)
	return opinion, err
}

// reviewer is a read-only agent within a session, whose events go in that session's log.
type reviewer struct {
	role, task string
	report     *tool.Report
	mostTurns  int
	// view has the sandbox that it reads through. It is nil if that is yet to be built.
	view *tool.Executor
}

// run returns an error unless the report was given.
func (r reviewer) run(ctx context.Context, s *Session) error {
	report := r.report
	state := agent.State{Totals: s.state.Totals} // it spends the same budget
	var events int64
	log := func(bodies ...sessionlog.Body) error {
		wrapped := make([]sessionlog.Body, len(bodies))
		for i, body := range bodies {
			events++
			state.Fold(sessionlog.Event{ID: events, TimeMS: time.Now().UnixMilli(), Body: body})
			data, _ := json.Marshal(body) // events are plain values
			wrapped[i] = sessionlog.ReviewerEvent{Name: body.Event(), Body: data}
			if usage, ok := body.(sessionlog.ModelUsage); ok {
				usage.Purpose = "review"
				wrapped[i] = usage
			}
		}
		return s.gate.Log(wrapped...)
	}
	box := &tool.Executor{
		Tools: tool.Set{}.With(report),
		Known: &tool.KnownFiles{},
		Ready: func(context.Context) error { return nil },
		Gate: &approval.Gate{
			Policy: s.gate.Bound(),
			Model:  s.Model.Setup().Model,
			Kind:   "reviewer",
			Parent: s.gate.Parent,
			Log:    log,
		},
	}
	if t := r.view; t != nil {
		box.Tools = tool.Readers().With(report)
		box.Sandbox = t.Sandbox
		box.Root = t.Root
		box.Ready = t.Ready
		box.Denied = t.Denied
		box.Secrets = t.Secrets
	}
	setup := s.Model.Setup()
	setup.System = prompt.Context{Root: s.Project.Root}.System(r.role)
	setup.Tools = box.Tools.Defs()
	if err := log(sessionlog.ModelSetup{Setup: setup}, sessionlog.UserMessage{Text: r.task}); err != nil {
		return err
	}
	a := s.agent()
	a.State = &state
	a.Log = log
	a.Tools = box
	a.Admit = s.admission(box.Gate)
	a.Screen = noReplyText{s.Screen}
	a.MaxTurns = r.mostTurns
	a.NoNotices = true
	a.Done = report.Given
	a.Notices = func(context.Context) ([]sessionlog.Notice, error) { return nil, nil }
	a.Unfinished = func(context.Context) (*sessionlog.Notice, error) {
		return new(prompt.Notice("report", reportReminder(report))), nil
	}
	a.SendBack = nil
	a.Subagents = noWaiting{a.Subagents}
	a.Renew = nil // a review may run while another question is open, so it leaves this one to the agent
	err := a.Run(ctx)
	if err == nil && !report.Given() {
		err = errors.New("it gave no decision")
	}
	return err
}

// noWaiting keeps a reviewer from waiting for subagents, which may be waiting to ask in turn.
type noWaiting struct{ agent.Subagents }

func (noWaiting) Await(context.Context) (bool, error) { return false, nil }

// noReplyText keeps a reviewer's replies from being shown as the agent's.
type noReplyText struct{ agent.Screen }

func (noReplyText) Text(string) {}
