package agent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/sessionlog"
)

// State is the conversation, folded from the log.
type State struct {
	Setup  chat.Setup
	Totals sessionlog.Totals
	// Title comes from the person's first message until the agent sets one, and Task is their newest.
	Title, Task string
	Plan        sessionlog.Plan

	// delegated is what the subagents that have ended spent.
	delegated sessionlog.Totals
	promises  sessionlog.Promises
	// titled is set if the agent set the title, and compacted that it has not been reminded since a compaction.
	titled, compacted bool

	// lastText is the text of the newest reply that was not empty.
	lastText string

	entries []entry
	nextID  int64
	turns   int
	callIDs map[string]bool
	// open holds the calls of the last reply that have no result yet.
	open []openCall
	// uncounted is what the server's last count exceeded the estimate by.
	uncounted int
	told      map[string]sentNotice
	repeats   repeats
	// ending is how the last reply ended, and endings how many in a row ended so.
	ending  stopKind
	endings int
	// marks hold the conversation as it was before each of the person's messages. Nothing changes an entry in place.
	marks []undoPoint
}

type undoPoint struct {
	entries []entry
	task    string
	plan    sessionlog.Plan
	told    map[string]sentNotice
	// oldSetup is set if the reasoning in entries must go. That waits for an undo, since all points share their
	// entries.
	oldSetup bool
}

func (s *State) message(event int64, m sessionlog.UserMessage) {
	s.marks = append(s.marks, undoPoint{
		entries: slices.Clip(s.entries), task: s.Task, plan: s.Plan, told: maps.Clone(s.told),
	})
	s.Title = cmp.Or(s.Title, sessionlog.Title(m.Text))
	s.Task = m.Text
	s.told[taskNotice] = sentNotice{turn: s.turns}
	s.repeats = repeats{}
	s.ending = goesOn
	s.entries = append(s.entries, entry{chat.Message{Role: chat.User, Text: m.Text}, event, true})
	for i, image := range m.Images {
		s.entries = append(s.entries, entry{
			chat.Message{Role: chat.User, Text: fmt.Sprintf("The person's image %d:", i+1), Image: &image},
			event,
			false,
		})
	}
}

func (s *State) undo() {
	if n := len(s.marks) - 1; n >= 0 {
		s.goBackTo(s.marks[n])
		s.marks = s.marks[:n]
	}
}

func (s *State) goBackTo(m undoPoint) {
	s.entries = m.entries
	if m.oldSetup {
		s.entries = withoutReasoning(s.entries, 0)
	}
	s.Task = m.task
	s.Plan = m.plan
	s.told = m.told
	s.open = nil
	s.uncounted = 0
	s.repeats = repeats{}
}

// entry is a message and the event that it came from.
type entry struct {
	chat.Message
	event  int64
	person bool
}

type openCall struct {
	chat.Call
	started bool
}

// sentNotice is when the agent last got one kind of notice.
type sentNotice struct {
	text   string
	timeMS int64
	turn   int
	cost   float64
}

// Fold takes in one event.
func (s *State) Fold(e sessionlog.Event) {
	switch e.Body.(type) {
	case sessionlog.ApprovalAsk, sessionlog.ApprovalAnswer, sessionlog.MCPOpen:
		return // the proxy logs these while the loop is reading the state
	}
	if s.told == nil {
		s.told = map[string]sentNotice{}
		s.callIDs = map[string]bool{}
	}
	s.nextID = e.ID + 1
	switch b := e.Body.(type) {
	case sessionlog.SessionConfig:
		s.repeats = repeats{}
		s.endings = 0
	case sessionlog.ModelSetup:
		s.changeSetup(b.Setup)
	case sessionlog.ModelUsage:
		s.count(b)
	case sessionlog.SubagentEnd:
		s.delegated.Merge(b.Spent)
	case sessionlog.UserMessage:
		s.message(e.ID, b)
	case sessionlog.SessionUndo:
		s.undo()
	case sessionlog.ContextClear:
		s.goBackTo(undoPoint{told: map[string]sentNotice{}})
		s.marks = nil
	case sessionlog.SessionTitle:
		s.Title = b.Title
		s.titled = true
	case sessionlog.PlanUpdate:
		s.Plan = s.Plan.With(b)
	case sessionlog.Promise:
		s.promises = s.promises.With(b)
	case sessionlog.Notice:
		s.compacted = s.compacted && b.Kind != standingNotice
		s.told[b.Kind] = sentNotice{b.Text, e.TimeMS, s.turns, s.spent().Charged()}
		s.ending = s.ending.answered()
		s.entries = append(s.entries, entry{chat.Message{Role: chat.User, Text: b.Text}, e.ID, false})
	case sessionlog.AssistantMessage:
		s.reply(e.ID, b)
	case sessionlog.ToolCall:
		if i := s.openIndex(b.CallID); i >= 0 {
			s.open[i].started = true
		}
	case sessionlog.ToolResult:
		s.result(e.ID, b)
	case sessionlog.Compaction:
		s.compact(b)
		s.historyChanged(0)
		s.compacted = true
	case sessionlog.ReasoningDropped:
		s.entries = withoutReasoning(s.entries, 0)
	case sessionlog.ImagesDropped:
		s.dropImages()
	}
}

func (s *State) count(u sessionlog.ModelUsage) {
	s.Totals.Add(u)
	if u.Purpose == turnPurpose && u.Sent() > 0 {
		s.uncounted = max(u.Sent()+u.Output-s.estimate(), 0)
	}
}

func (s *State) reply(event int64, m sessionlog.AssistantMessage) {
	if m.Refusal != nil {
		s.ending = goesOn
		return
	}
	how := endingOf(m.Reply, s.Setup.Tools)
	if how != s.ending.kind() {
		s.endings = 0
	}
	s.ending = how
	s.endings++
	if how == empty && !s.hasWorked() {
		s.ending = goesOn // the run has ended, and the next asks again
	}
	calls := chat.Calls(m.Parts)
	if len(calls) == 0 && text.Blank(chat.Text(m.Parts)) {
		return // there is nothing here that a later request should repeat
	}
	s.turns++
	s.lastText = chat.Text(m.Parts)
	s.open = nil
	s.repeats.news = nil
	for _, call := range calls {
		s.open = append(s.open, openCall{Call: call})
		s.callIDs[call.ID] = true
	}
	s.entries = append(s.entries,
		entry{chat.Message{Role: chat.Assistant, Origin: m.Origin, Parts: m.Parts, Extra: m.Extra}, event, false})
}

func (s *State) openIndex(id string) int {
	return slices.IndexFunc(s.open, func(c openCall) bool { return c.ID == id })
}

func (s *State) result(event int64, r sessionlog.ToolResult) {
	if i := s.openIndex(r.CallID); i >= 0 {
		if r.Text != chat.Interrupted && r.Text != notStarted {
			s.repeats.add(s.open[i].Call, r, s.turns)
		}
		s.open = slices.Delete(s.open, i, i+1)
		s.entries = append(s.entries, entry{
			chat.Message{Role: chat.Tool, CallID: r.CallID, Text: r.Text, IsError: r.IsError, Image: r.Image},
			event,
			false,
		})
	}
}

const notStarted = "The session was interrupted before this call started, so it did not run. " +
	"Make it again if it is still needed."

// Interrupted returns a result for each call that an earlier run left open.
// A run logs these first, so that no call is ever run again silently.
func (s *State) Interrupted() []sessionlog.Body {
	var results []sessionlog.Body
	for _, call := range s.open {
		result := sessionlog.ToolResult{CallID: call.ID, Text: notStarted, IsError: true}
		if call.started {
			result.Text = chat.Interrupted
		}
		results = append(results, result)
	}
	return results
}

// spent covers the agent and the subagents that have ended.
func (s *State) spent() sessionlog.Totals {
	spent := s.Totals
	spent.Merge(s.delegated)
	return spent
}

// InProgress reports whether the agent had more to do when the log ended.
func (s *State) InProgress() bool {
	ended := s.ending.kind() == finished || s.ending.kind() == empty && s.endings > 1
	return len(s.entries) > 0 && !ended
}

// Import starts the context with another agent's turns. They count as events before the log's first.
func (s *State) Import(messages []chat.Message) {
	for i, m := range messages {
		s.entries = append(s.entries, entry{m, int64(i - len(messages)), false})
	}
}

// Request is what the model would be asked now.
func (s *State) Request() chat.Request {
	messages := make([]chat.Message, len(s.entries))
	for i, e := range s.entries {
		messages[i] = e.Message
	}
	return chat.Request{Setup: s.Setup, Messages: messages}
}

// Tokens is the size of the context, by the server's count where there is one.
func (s *State) Tokens() int { return s.estimate() + s.uncounted }

// estimate is the request's, without making it.
func (s *State) estimate() int {
	n := s.Setup.Size()
	for i := range s.entries {
		n += s.entries[i].Size()
	}
	return n / chat.BytesPerToken
}

// hasWorked reports whether the agent has made a call in this session.
func (s *State) hasWorked() bool { return len(s.callIDs) > 0 }
