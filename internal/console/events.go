package console

import (
	"fmt"
	"strings"
	"time"

	"chock/internal/sessionlog"
	"chock/internal/text"
)

// Event shows what a person should know of an event that was just logged.
func (c *Console) Event(e sessionlog.Event) {
	if c.JSON {
		line := string(e.Line) // anywhere but on a terminal, the very bytes of the log
		if IsTerminal(c.out) {
			line = text.EscapeJSON(line)
		}
		c.mu.Lock()
		c.erase()
		c.write(line + "\n")
		c.mu.Unlock()
	}
	switch b := e.Body.(type) {
	case sessionlog.AssistantMessage:
		c.mu.Lock()
		c.interrupt()
		c.mu.Unlock()
	case sessionlog.ToolCall:
		c.call = text.Line(strings.TrimSpace(text.Brief(b.Name, 64) + " " + b.Summary))
		c.Doing(c.call)
	case sessionlog.ToolResult:
		c.result(b)
	case sessionlog.ModelRetry:
		wait := (time.Duration(b.WaitMS) * time.Millisecond).Round(100 * time.Millisecond)
		c.say(warning, fmt.Sprintf("attempt %d of %d failed (%s); waiting %v", b.Attempt, b.Of, b.Cause, wait))
	case sessionlog.ModelUsage:
		c.Aside(fmt.Sprintf("tokens: %d in, %d read from cache, %d written to it, %d out", b.Input, b.CacheRead, b.CacheWrite, b.Output))
	case sessionlog.Notice:
		c.Aside("notice to the agent: " + b.Kind)
	case sessionlog.PlanUpdate:
		var changes []string
		for _, step := range b.Steps {
			changes = append(changes, step.String())
		}
		c.Say("plan: " + text.Line(text.Brief(strings.Join(changes, "; "), 400)))
	case sessionlog.ApprovalAnswer:
		if b.By == "reviewer" {
			c.Say(text.Line(fmt.Sprintf("the reviewer says %s to %s: %s", b.Answer, b.Action, b.Who)))
		}
	case sessionlog.Compaction:
		c.Say("compacted the context; the log keeps every turn")
	case sessionlog.ReasoningDropped:
		c.Warn("trying once more without the model's earlier reasoning, or any image: " + b.Cause)
	case sessionlog.LogRepair:
		c.Warn("a crash had cut the log's last line short; the repair is logged")
	}
}

func (c *Console) result(r sessionlog.ToolResult) {
	call := c.call
	c.call = ""
	c.Doing("")
	switch {
	case call == "":
		c.say(faint, "· a call of the last run was interrupted, and is not run again")
	case r.IsError:
		first, _, _ := strings.Cut(r.Text, "\n")
		c.say(plain, "✗ "+call+": "+text.Brief(first, 200))
	default:
		c.say(faint, "· "+call)
	}
}
