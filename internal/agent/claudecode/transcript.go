package claudecode

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"chock/internal/agent"
	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/provider/wire"
	"chock/internal/sessionlog"
)

// transcript is what has been logged. Replies and their cost come from the relay, and only results from the CLI.
type transcript struct {
	spent sessionlog.Totals
	model string
	// error and refusal are how the provider last answered.
	fault   error
	refusal *chat.Refusal
	// called has the calls that lack a result. Early results came while their reply was still streaming.
	called map[string]bool
	early  []sessionlog.ToolResult
}

func (s *Session) log(events ...sessionlog.Body) {
	if err := s.Log(events...); err != nil {
		s.stop(err)
	}
}

func (s *Session) replied(model string, reply chat.Reply, bill sessionlog.ModelUsage, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	origin := s.cli.Origin()
	origin.Model = text.Valid(text.Head(model, 200))
	s.fault = err
	s.refusal = reply.Refusal
	s.model = cmp.Or(s.model, origin.Model)
	var events []sessionlog.Body
	if err == nil {
		events = append(events, sessionlog.AssistantMessage{Origin: origin, Reply: reply})
	}
	if agent.Billable(reply, err) {
		bill.Origin = origin
		bill.Purpose = "turn"
		s.count(bill)
		events = append(events, bill)
	}
	if err != nil {
		reply.Parts = nil
	}
	for _, call := range chat.Calls(reply.Parts) {
		s.called[call.ID] = true
		events = append(events, sessionlog.ToolCall{CallID: call.ID, Name: call.Name, Summary: summary(call)})
	}
	s.log(events...)
	if isPermanent(err) {
		s.stop(err)
	}
	s.flushCalls()
}

// count adds a request to the totals, and says once if its model has no price.
func (s *Session) count(bill sessionlog.ModelUsage) {
	priced := s.cli.facts(bill.Model).Billing == chat.Priced
	if bill.Billing == chat.Unknown && !priced && s.spent.UnknownTurns == 0 {
		s.Warn(agent.PriceAdvice(bill.Model, s.cli.pricesFile, s.cli.operator.BudgetedBy()))
	}
	s.spent.Add(bill)
}

func summary(call chat.Call) string {
	var args struct {
		Command, Pattern string
		Path             string `json:"file_path"`
	}
	_ = json.Unmarshal([]byte(call.Args), &args) // then its name must do
	return text.Valid(text.Flatten(cmp.Or(args.Command, args.Path, args.Pattern), 200))
}

// flushCalls logs the results whose calls have been.
func (s *Session) flushCalls() {
	s.early = slices.DeleteFunc(s.early, func(result sessionlog.ToolResult) bool {
		if !s.called[result.CallID] {
			return false
		}
		delete(s.called, result.CallID)
		s.log(result)
		return true
	})
}

// resultLine is the CLI's last line.
type resultLine struct {
	Subtype, Result string
	Errors          []string
	IsError         bool            `json:"is_error"`
	Output          json.RawMessage `json:"structured_output"`
}

// readOutput reads the CLI's output, a JSON value to a line, and skips what it does not know.
func (s *Session) readOutput(out io.Reader) (end resultLine) {
	defer io.Copy(io.Discard, out) //nolint:errcheck // the pipe only ends
	lines := bufio.NewScanner(out)
	lines.Buffer(nil, 2*maxRequest)
	for lines.Scan() {
		var line struct {
			Type string
			resultLine
			Message struct{ Content []block }
		}
		_ = json.Unmarshal(lines.Bytes(), &line) // a field of another shape leaves the rest
		switch line.Type {
		case "result":
			end = line.resultLine
		case "user":
			s.handleLine(line.Message.Content)
		}
	}
	if err := lines.Err(); err != nil {
		s.stop(fmt.Errorf("claude's output cannot be read: %w", err))
	}
	return end
}

type block struct {
	Text    string
	CallID  string `json:"tool_use_id"`
	IsError bool   `json:"is_error"`
	Content json.RawMessage
}

func (s *Session) handleLine(blocks []block) {
	const mostEarly, mostText = 64, 32 << 10
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range blocks {
		var parts []block
		var message string
		if json.Unmarshal(b.Content, &parts) != nil {
			message = wire.String(b.Content)
		}
		for _, part := range parts {
			message += part.Text
		}
		if b.CallID != "" {
			s.early = append(s.early[max(len(s.early)-mostEarly, 0):], sessionlog.ToolResult{
				CallID:  b.CallID,
				IsError: b.IsError,
				Text:    text.Valid(text.Cut(message, mostText)),
			})
		}
		s.flushCalls()
	}
}
