package sessionlog

import (
	"errors"
	"io/fs"
	"slices"
)

// SubagentStart links a child's session, and reserves its part of the budget.
type SubagentStart struct {
	Session    string `json:"session"`
	Kind       string `json:"kind"`
	Title      string `json:"title"`
	Background bool   `json:"background,omitempty"`
	// Reserved is in USD, and null for a child that draws on the default budget.
	Reserved *float64 `json:"reserved"`
}

// SubagentEnd records what a child spent and what work came back.
type SubagentEnd struct {
	Session string  `json:"session"`
	Outcome Outcome `json:"outcome"`
	Detail  string  `json:"detail,omitempty"`
	// Reply is the text of the child's last reply.
	Reply string `json:"reply,omitempty"`
	// Spent covers the child and every agent below it.
	Spent Totals         `json:"spent"`
	Work  []ReturnedWork `json:"work,omitempty"`
}

// ReturnedWork is some refs that were put in the parent's repository.
// Their objects are a pack, as a WorkspaceTree's are.
type ReturnedWork struct {
	Refs       []GitRef `json:"refs"`
	PackOffset int64    `json:"pack_offset"`
	PackSize   int64    `json:"pack_size"`
}

// SubagentReturn is the work that a subagent handed to its parent, in its own log.
type SubagentReturn struct{ ReturnedWork }

// GitRef names a commit.
type GitRef struct {
	Name   string `json:"name"`
	Commit string `json:"commit"`
}

// Outcome is how a subagent ended, as its parent is told.
type Outcome string

// Outcome sorts a reason for a parent.
func (r Reason) Outcome() Outcome {
	switch r {
	case Finished, Refused, RateLimited, OverBudget, NoProgress:
		return Outcome(r)
	case Uncommitted:
		return Outcome(Finished)
	case ModelRefused:
		return Outcome(Refused)
	case TurnLimit:
		return Outcome(OverBudget)
	default:
		return "errored"
	}
}

func (SubagentStart) Event() string  { return "subagent.start" }
func (SubagentReturn) Event() string { return "subagent.return" }
func (SubagentEnd) Event() string    { return "subagent.end" }

// Node is a session and the subagents that it started.
type Node struct {
	Summary
	Kind    string  `json:"kind"`
	Outcome Outcome `json:"outcome,omitempty"`
	// Total covers the session and every agent below it.
	Total    Totals  `json:"total"`
	Children []*Node `json:"children"`
}

// Removed is the state of a subagent whose log is gone.
const Removed = "removed"

// Tree reads the session's log, and those of the agents below it.
func (r Ref) Tree() *Node { return r.tree(nil) }

func (r Ref) tree(above []string) *Node {
	n := &Node{Summary: r.Summarize(), Kind: "main", Children: []*Node{}}
	above = append(slices.Clip(above), r.ID)
	_, err := ScanFile(r.Path, func(e Event) {
		switch b := e.Body.(type) {
		case SessionStart:
			if b.Parent != "" {
				n.Kind = b.Kind
			}
		case SubagentStart:
			if !slices.Contains(above, b.Session) { // a forged log must not lead in a circle
				child := r.Relative(b.Session).tree(above)
				child.Kind = b.Kind
				n.Children = append(n.Children, child)
			}
		case SubagentEnd:
			for _, child := range n.Children {
				if child.ID == b.Session {
					child.Outcome = b.Outcome
					child.Total = b.Spent
				}
			}
		}
	})
	if errors.Is(err, fs.ErrNotExist) {
		n.State = Removed
		n.Problem = ""
	}
	n.Total = n.Totals
	for _, child := range n.Children {
		n.Total.Merge(child.Total)
	}
	return n
}
