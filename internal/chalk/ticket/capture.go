package ticket

import (
	"context"
	"fmt"
	"strings"

	"chock/internal/base/text"
	"chock/internal/workspace"
)

// committer turns the agent's files into a commit, and runs the project's hooks on it.
type committer struct {
	t *LockedTicket
}

func (l *LockedTicket) committer() committer { return committer{l} }

// capture stores the agent's files, and keeps and names the work that a commit of them will not hold.
func (cm committer) capture(ctx context.Context) (workspace.Capture, error) {
	work, err := cm.t.bench.Capture(ctx)
	if err != nil {
		return work, err
	}
	if len(work.Kept) > 0 {
		cm.t.screen.Warn("the agent's tags, stashes and other branches are kept at " +
			text.Line(strings.Join(work.Kept, ", ")))
	}
	attempt := cm.t.lastAttempt()
	if attempt == nil {
		return work, nil
	}
	dir := cm.t.folder.path("ignored-" + attempt.ID)
	copied, err := cm.t.bench.CopyOut(cm.t.Repo.logOf(attempt.ID), work.Tree, dir)
	if len(copied) > 0 {
		cm.t.screen.Warn(text.Line(fmt.Sprintf("the agent wrote files that git ignores (%s); "+
			"they are kept in %s/files", text.ListSome(copied), dir)))
	}
	return work, err
}

// commitWork commits a capture on top of the tip. The workbench keeps the commit until a branch has it.
func (cm committer) commitWork(work workspace.Capture, subject, body string) (string, error) {
	return cm.t.bench.KeepCaptured(func() (string, error) {
		message := cm.t.State.workMessage(cm.t.subject(subject), body)
		return cm.t.Repo.files().signedTree(work.Tree, message, cm.t.State.parents()...)
	})
}
