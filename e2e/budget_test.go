package e2e

import (
	"fmt"
	"strings"
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

// spendsForEver has every reply use so many output tokens, and never end the work.
func (w *world) spendsForEver(tokens int) {
	turn := 0
	w.model.Answer(func(*fakemodel.Request) fakemodel.Step {
		turn++
		step := fakemodel.Use("set_title", `{"title":%s}`, fmt.Sprint(turn))
		step.Output = tokens
		return step
	})
}

// roomy is a window that no made-up count of tokens fills, so that no summary is asked for.
const roomy = ".context_tokens = 90_000_000"

// tenDollars is the number of output tokens that a budget counts as $10 when they have no price.
const tenDollars = 200_000

func TestAnUnpricedModelBehindAGatewayIsHeldToTheBudget(t *testing.T) {
	w := newWorld(t)
	w.speak(fakemodel.Completions, roomy)
	w.commit("chock.zon", ".{ .budget = .{ .max_cost = 0.5 } }")
	w.spendsForEver(tenDollars)
	w.chock("run", "--max-turns=3", "task").want(6, ".prices", "cost: unknown")
	usage := logged[sessionlog.ModelUsage](w)
	same(w, "requests", len(usage), 1)
	same(w, "the turn's cost", usage[0].Cost, nil)
	w.chock("run", "--continue").want(6)
	same(w, "requests after a resume", len(w.model.Requests()), 1)

	w.model.Page("/api/ps", `{"models":[]}`)
	w.chock("run", "--max-turns=3", "task").want(7, "cost: free")
}

func TestTheDefaultBudgetStopsARunThatNobodyWatches(t *testing.T) {
	w := newWorld(t)
	w.speak(fakemodel.Anthropic, roomy)
	w.spendsForEver(tenDollars)
	w.chock("run", "--max-turns=5", "task").want(6, "default", "$25.00", "--continue")
	same(w, "requests", len(w.model.Requests()), 3)
	w.chock("run", "--max-turns=5", "--continue").want(6)
	same(w, "requests after a resume", len(w.model.Requests()), 6)
}

func TestATicketCountsUnpricedTurns(t *testing.T) {
	s := newSchool(t)
	s.speak(fakemodel.Anthropic, roomy) // this drops the school's prices
	s.newTicket("T-1", "a step")
	s.setenv("CHALK_SPEC_CHECK=false", "CHALK_MAX_TURNS=3", "CHALK_MAX_RETRIES=3", "CHALK_TICKET_BUDGET_USD=15")
	s.spendsForEver(tenDollars)
	s.detained(s.chalk("run"), 3, "agent stopped early (budget", "CHALK_TICKET_BUDGET_USD")
	same(s.world, "loops", s.status().Loops, 2)
	same(s.world, "requests", len(s.model.Requests()), 2)
}

func TestWorkFromATruncatedRequestIsNotApplied(t *testing.T) {
	w := newWorld(t)
	w.speak(fakemodel.Completions)
	task := strings.Repeat("Keep every one of these rules in mind. ", 2000)
	truncated := change("a.txt", "four")
	truncated.Input = 4096
	w.model.Play(change("b.txt", "first"), truncated)
	w.pipe(task, "run", approve).want(2, "OLLAMA_CONTEXT_LENGTH")
	same(w, "calls that ran", len(logged[sessionlog.ToolCall](w)), 1)
	same(w, "the work was applied", w.exists("b.txt"), false)

	w.speak(fakemodel.Completions, ".miscounts_tokens = true")
	w.model.Play(truncated)
	w.chock("run", approve, "--continue").want(0)
	same(w, "the work was applied once the server is excused", w.exists("b.txt"), true)
}

const renewPrompt = "Go on, with another $25.00?"

// spendsThirty is a reply that takes a run past the default budget.
var spendsThirty = fakemodel.Step{Calls: echo.Calls, Output: 3 * tenDollars}

func TestAPersonIsAskedAtTheDefaultBudget(t *testing.T) {
	t.Parallel()
	world := func(t *testing.T) *world {
		w := newWorld(t)
		w.speak(fakemodel.Anthropic, roomy)
		w.model.Play(spendsThirty, spendsThirty, fakemodel.Say("All done."))
		return w
	}
	t.Run("terminal", func(t *testing.T) {
		w := world(t)
		w.onTerminal(binary(), "run", "task").answer(renewPrompt, "y\n").answer(renewPrompt, "n\n").end().want(6)
		same(w, "requests", len(w.model.Requests()), 2)
	})
	t.Run("full screen", func(t *testing.T) {
		w := world(t)
		w.model.Play(spendsThirty, fakemodel.Say("All done."))
		s := w.fullScreen().keys("task\r").shows(renewPrompt).keys("n").shows(atRest)
		same(w, "requests", len(w.model.Requests()), 1)
		s.keys("go on\r").shows("› n").keys("y").shows("All done.", atRest).keys(ctrlD).ends(0)
	})
	t.Run("page", func(t *testing.T) {
		w := world(t)
		w.model.Play(gated, spendsThirty)
		run := w.launch("run", "task")
		w.awaitGate()
		s := w.servePage()
		watching := s.open(s.session("/events"), "")
		defer watching.Body.Close()
		w.openGate()
		_, state := s.events(-1, asks)
		same(w, "the question", state.Question.Action, "budget.renew")
		s.ask(s.session("/answer"), fmt.Sprintf(`{"question":%q,"answer":"yes"}`, state.Question.ID))
		run.wait().want(0)
		same(w, "requests", len(w.model.Requests()), 3)
	})
	t.Run("editor", func(t *testing.T) {
		w := world(t)
		w.useNode()
		w.prepare("acp", "npm install")
		w.inOrder(w.sh("node editor.js task"), renewPrompt, renewPrompt, `stopped {"stopReason":"end_turn"}`)
		same(w, "requests", len(w.model.Requests()), 3)
		same(w, "who answered", logged[sessionlog.ApprovalAnswer](w)[0].By, "editor")
	})
	t.Run("by a subagent", func(t *testing.T) {
		w := world(t)
		w.play(cast{"root": {spawn("child")}, "child": {spendsThirty, spendsThirty}})
		w.onTerminal(binary(), "run", "root").answer(renewPrompt, "y\n").answer(renewPrompt, "n\n").end().want(6)
		same(w, "requests", len(w.model.Requests()), 3)
		same(w, "questions", len(logged[sessionlog.ApprovalAsk](w)), 2)
		w.chock("run", "--continue").want(0)
	})
	t.Run("but not at a bundle's ceiling", func(t *testing.T) {
		w := world(t)
		w.write("../org.zon", ".{ .budget = .{ .max_cost = 5.0 } }")
		w.onTerminal(binary(), "run", "--org-bundle", w.path("../org.zon"), "task").end().want(6, "org.zon")
		same(w, "requests", len(w.model.Requests()), 1)
	})
}

func TestAnUnpricedSubagentIsHeldToItsSlice(t *testing.T) {
	w := newWorld(t)
	w.speak(fakemodel.Anthropic, roomy)
	w.commit("chock.zon", ".{ .budget = .{ .max_cost = 35 } }")
	w.chock("trust").want(0, ".budget.max_cost = 35")
	ten := fakemodel.Step{Calls: echo.Calls, Output: tenDollars}
	w.play(cast{"root": {spawn("child"), ten, ten}, "child": {spendsThirty, ten}})
	w.chock("run", "root").want(6)
	same(w, "the child's outcome", logged[sessionlog.SubagentEnd](w)[0].Outcome, "budget")
	same(w, "requests", len(w.model.Requests()), 3)
}
