package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chock/internal/agent/prompt"
	"chock/internal/agent/tool"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/policy/approval"
	"chock/internal/session/hook"
	"chock/internal/sessionlog"
)

// hooks runs a session's hooks, logs each run, and acts on the answers.
type hooks struct {
	s     *Session
	ready []*hook.Hook
	// started is set once the hooks of the session's start have run.
	started bool
	// sentBack counts how often in a row the agent was not allowed to finish.
	sentBack int
	// failed holds the hooks whose failure the person has been told of.
	failed []*hook.Hook
}

// prepare readies the hooks that the policy lets run.
func (hs *hooks) prepare() {
	s := hs.s
	all, unusable := s.Operator.AllHooks(s.Project.Root, s.settings)
	if len(unusable) > 0 && s.parent == nil {
		s.Screen.Warn("some of Claude Code's hooks have no equivalent, and do not run; `chock doctor` names them")
	}
	var files []string
	for i, written := range all {
		if v := s.gate.Decide(approval.Question{Action: written.Action()}); !v.Decision.Unattended() {
			hs.warn(written, "does not run, by "+v.Source())
			continue
		}
		trusted := written.Personal || slices.Contains(s.gate.Policy.Trusted, written.TrustKey())
		h, err := hook.Prepare(s.env, written, trusted, fmt.Sprint(s.ID, "-", i))
		if err != nil {
			hs.warn(written, "does not run: "+err.Error())
			continue
		}
		for _, name := range h.Tools {
			if !tool.IsMCP(name) && !slices.Contains(tool.All().Names(), name) {
				hs.warn(written, "names "+name+", and there is no such tool")
			}
		}
		hs.ready = append(hs.ready, h)
		files = append(files, h.File)
	}
	if len(files) > 0 {
		s.Screen.Info(text.Line(fmt.Sprintf("hooks: %d from %s", len(files), text.ListSome(slices.Compact(files)))))
	}
}

func (hs *hooks) warn(h config.Hook, what string) {
	hs.s.Screen.Warn(text.Line(describeHook(h) + " " + what))
}

func describeHook(h config.Hook) string {
	return fmt.Sprintf("the hook `%s` in %s", text.Truncate(h.Command, 80), h.File)
}

// has reports whether any hook runs at a point.
func (hs *hooks) has(point config.HookPoint) bool {
	return slices.ContainsFunc(hs.ready, func(h *hook.Hook) bool { return h.On == point })
}

func (hs *hooks) event(point config.HookPoint, name string) hook.Event {
	s := hs.s
	// The log stays outside the sandbox, and many scripts fail without a transcript to open.
	event := hook.Event{On: point, Name: name, Session: s.ID, Transcript: "/dev/null", Cwd: s.Project.Root}
	event.Agent = s.gate.Kind
	event.Mode = "default"
	if s.gate.TreePlanning() {
		event.Mode = "plan"
	}
	return event
}

// hookAnswers is what the hooks of one event said together.
type hookAnswers struct {
	// blocks and asks hold the reasons, each with its hook's name. Unanswered holds the hooks that were ended.
	blocks, asks, unanswered []string
	// context is for the agent.
	context []string
}

// errStoppedByHook ends the agent's work, and keeps the workspace.
var errStoppedByHook = errors.New("a hook stopped the agent")

// run runs an event's hooks in turn. What they change in the files is recorded as their own work.
func (hs *hooks) run(ctx context.Context, event hook.Event) (answers hookAnswers, _ error) {
	s := hs.s
	matching := hook.Matching(hs.ready, event)
	if len(matching) == 0 {
		return answers, nil
	}
	if err := s.ready(ctx); err != nil {
		return answers, err
	}
	if err := s.tools.EnterShell(ctx); err != nil {
		return answers, err
	}
	if err := s.awaitServices(ctx); err != nil {
		return answers, err
	}
	if err := s.trees.beforeHooks(); err != nil {
		return answers, err
	}
	for _, h := range matching {
		result, err := hs.runOne(ctx, h, event)
		if err != nil {
			return answers, err
		}
		said := describeHook(h.Hook) + " says: " + cmp.Or(result.Reason, "no")
		switch result.Verdict {
		case hook.Stop:
			return answers, errors.Join(errStoppedByHook, errors.New(said))
		case hook.Block:
			answers.blocks = append(answers.blocks, said)
		case hook.Ask:
			answers.asks = append(answers.asks, describeHook(h.Hook)+" asks: "+result.Reason)
		case hook.TimedOut:
			answers.unanswered = append(answers.unanswered, describeHook(h.Hook)+" did not answer: "+result.Reason)
			hs.reportFailure(h, result)
		case hook.Failed:
			hs.reportFailure(h, result)
		case hook.Pass:
		}
		if result.Message != "" {
			s.Screen.Info(text.Line("hook: " + result.Message))
		}
		if result.Context != "" {
			answers.context = append(answers.context, result.Context)
		}
	}
	return answers, nil
}

func (hs *hooks) runOne(ctx context.Context, h *hook.Hook, event hook.Event) (result hook.Result, err error) {
	s := hs.s
	box := hook.Sandbox{Env: s.env, Vars: s.tools.Environment(), Throwaway: s.tools.DropsChanges()}
	s.Screen.Activity(text.Line("hook: " + text.Truncate(h.Command, 80)))
	s.gate.Yield(func() { result, err = h.Run(ctx, box, event) }) // its connections may need a person's answer
	if err != nil {
		result = hook.Result{Verdict: hook.Failed, Output: err.Error()}
	}
	result = result.Cut(s.grants.Secrets.Mask)
	run := sessionlog.HookRun{
		On:       string(h.On),
		Command:  text.Valid(h.Command),
		File:     text.Valid(h.File),
		Trusted:  h.Trusted,
		ExitCode: result.ExitCode,
		Verdict:  string(result.Verdict),
		Output:   text.Valid(result.Output),
	}
	if event.Call != nil {
		run.CallID = event.ID
	}
	logErr := s.log.Append(run)
	return result, cmp.Or(err, logErr)
}

// reportFailure warns once of each hook, since one that fails around every call would fill the screen.
func (hs *hooks) reportFailure(h *hook.Hook, result hook.Result) {
	if slices.Contains(hs.failed, h) {
		return
	}
	hs.failed = append(hs.failed, h)
	what := "failed: " + text.Truncate(result.Reason, 300)
	if !h.Trusted {
		what += "; it has no network and none of your variables until you run `chock trust`"
	}
	hs.warn(h.Hook, what)
}

// hookNotices carries what hooks have to tell the agent, as text that cannot pass for Chock's own.
func hookNotices(heading string, said []string) []sessionlog.Notice {
	if len(said) == 0 {
		return nil
	}
	notice := prompt.Attached(heading, prompt.Quote("hook", strings.Join(said, "\n")))
	return []sessionlog.Notice{notice}
}
