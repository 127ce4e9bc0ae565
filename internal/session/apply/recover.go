package apply

import (
	"fmt"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// Recover finds out what became of a move that its run did not live to log. If the branch has the result, it tells
// the person and returns the missing event, so that the same commits are not applied twice.
func Recover(ws *workspace.Workspace, m sessionlog.WorkspaceMove, screen Screen) ([]sessionlog.Body, error) {
	project := ws.Project
	if result, err := project.Commit(m.To); result == "" { // a gc has taken a result that never arrived
		return nil, err
	}
	tip, err := project.Commit("refs/heads/" + m.Branch)
	if err != nil {
		return nil, err
	}
	if arrived, err := project.Contains(tip, m.To); !arrived || tip == m.From { // a reset moves a branch backwards
		return nil, err
	}
	screen.Info(fmt.Sprintf("the last run had applied its commits to %s, as %s%s",
		text.Line(m.Branch), git.Short(m.To), BackupLines(ws)))
	applied := sessionlog.WorkspaceApply{
		Head: m.Head, Ref: ws.Ref(), Branch: m.Branch, Mode: m.Mode, Integrated: true,
		From: m.From, To: m.To, Elsewhere: m.Elsewhere, Commits: m.Commits,
	}
	return []sessionlog.Body{applied}, nil
}
