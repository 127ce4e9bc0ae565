package session

import (
	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/sessionlog"
)

// RefuseTicket returns an error if Chalk ran the session, or the one above it. Going on with it would offer
// a ticket's work to the main checkout, past the ticket's rubric, review and request.
func RefuseTicket(ref sessionlog.Ref) error {
	root := ref
	// The ids of sessions sort by time, so requiring an earlier parent keeps a forged log from making a loop.
	for start, _ := root.Started(); start.Parent != "" && start.Parent < root.ID; start, _ = root.Started() {
		root = root.Relative(start.Parent)
	}
	branch := root.TicketBranch()
	if branch == "" {
		return nil
	}
	return exit.Misusef("session %s belongs to the ticket on %s, whose work must pass its rubric and review; "+
		"go on with `chalk run` in the ticket's worktree, or name a session of your own from `chock sessions`",
		ref.ID, text.Line(branch))
}
