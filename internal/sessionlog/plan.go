package sessionlog

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// SessionTitle is the name that the agent gave the session.
type SessionTitle struct {
	Title string `json:"title"`
}

// Step is one item of the task list.
type Step struct {
	ID     string `json:"id"`
	Text   string `json:"text"`
	Status string `json:"status"`
}

// Statuses are those that a step may have.
var Statuses = []string{"pending", "in_progress", "done", "abandoned"}

func (s Step) String() string { return fmt.Sprintf("%s. [%s] %s", s.ID, s.Status, s.Text) }

// PlanUpdate holds the steps that are new or changed.
type PlanUpdate struct {
	Steps []Step `json:"steps"`
}

// Plan is the task list. No step is ever removed.
type Plan []Step

// Index finds a step, or returns -1.
func (p Plan) Index(id string) int {
	return slices.IndexFunc(p, func(s Step) bool { return s.ID == id })
}

// With returns the plan after an update.
func (p Plan) With(u PlanUpdate) Plan {
	p = slices.Clone(p)
	for _, step := range u.Steps {
		if i := p.Index(step.ID); i >= 0 {
			p[i] = step
		} else {
			p = append(p, step)
		}
	}
	return p
}

func (p Plan) String() string {
	lines := make([]string, len(p))
	for i, step := range p {
		lines[i] = step.String()
	}
	return strings.Join(lines, "\n")
}

// Promise is a cap that the agent put on itself. It replaces an earlier one for the same action.
type Promise struct {
	Action   string `json:"action"`
	Decision string `json:"decision"`
	Reason   string `json:"reason"`
}

// Promises are those in force.
type Promises []Promise

// With returns them after one more. A promise of "allow" binds nothing, so it only lifts.
func (all Promises) With(p Promise) Promises {
	all = slices.DeleteFunc(slices.Clone(all), func(old Promise) bool { return old.Action == p.Action })
	if p.Decision == "allow" {
		return all
	}
	return append(all, p)
}

// ReviewerEvent is an event of a reviewer's own conversation, which is no part of the agent's.
type ReviewerEvent struct {
	Name string          `json:"name"`
	Body json.RawMessage `json:"body"`
}

func (SessionTitle) Event() string  { return "session.title" }
func (PlanUpdate) Event() string    { return "plan.update" }
func (Promise) Event() string       { return "policy.promise" }
func (ReviewerEvent) Event() string { return "approval.review" }
