package session

import (
	"cmp"
	"context"
	"fmt"

	"chock/internal/agent/prompt"
	"chock/internal/base/exit"
	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/session/history"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// chooseWorkspace settles any apply that was cut short, and decides what the workspace starts from. It returns the events for both.
func (s *Session) chooseWorkspace(ctx context.Context) ([]sessionlog.Body, error) {
	settled, err := s.recoverMove(ctx)
	if err != nil {
		return nil, err
	}
	opened, err := s.chooseOrigin()
	return append(settled, opened...), err
}

// chooseOrigin returns the event for a new workspace, or nothing if a kept one is used.
func (s *Session) chooseOrigin() (_ []sessionlog.Body, err error) {
	ws := s.ws
	if s.record.LeftRunning {
		s.notices = append(s.notices, prompt.Notice("background", "Your background commands ended with the last run. Start again any that you need."))
	}
	if s.record.Workspace != nil && ws.Ready() {
		ws.Origin, ws.Inherited = workspace.OriginOf(*s.record.Workspace), s.record.Inherited.Tree
		if s.AllowDirty {
			s.Screen.Warn("--allow-dirty brings nothing in: the session goes on in its kept workspace")
		}
		return nil, nil
	}
	if s.Model == nil {
		return nil, exit.Misuse{Err: history.NoWorkspace(s.ID)}
	}
	if err := ws.Forget(); err != nil {
		return nil, err
	}
	if s.ws.Git() == nil {
		if s.record.Workspace != nil && s.record.WorkspaceUsed {
			s.notices = append(s.notices, prompt.Notice("moved", "Your last copy of the project was removed, with your changes. You now have a fresh one."))
		}
		return []sessionlog.Body{ws.OpenEvent()}, nil
	}
	if ws.Base, ws.Branch, err = s.Project.Head(); err != nil {
		return nil, err
	}
	waiting, err := s.waitingAtRef(ws.Base)
	if err != nil {
		return nil, err
	}
	ws.Base = cmp.Or(waiting, ws.Base)
	switch {
	case s.AllowDirty && waiting != "":
		s.Screen.Warn("--allow-dirty brings nothing in: the session goes on from " + ws.Ref())
	case s.AllowDirty:
		if err := ws.Git().Syncer.BringIn(); err != nil {
			return nil, err
		}
	}
	if s.record.WorkspaceUsed || s.record.Runs > 0 && s.record.Workspace == nil {
		s.notices = append(s.notices, s.movedNotice(waiting != ""))
	}
	if ws.Snapshot != "" {
		s.notices = append(s.notices, prompt.Notice("brought_in", "The changes that git status shows at the start are the person's own uncommitted work. "+
			"Commit of them only what the task needs, and discard none."))
	}
	return []sessionlog.Body{ws.OpenEvent()}, nil
}

// waitingAtRef returns approved work that has not joined the branch, or "".
func (s *Session) waitingAtRef(head string) (string, error) {
	if a := s.record.Applied; a == nil || a.Integrated {
		return "", nil
	}
	commit, err := s.Project.Commit(s.ws.Ref())
	if commit == "" {
		return "", err
	}
	if merged, err := s.Project.Contains(head, commit); merged || err != nil {
		return "", err
	}
	return commit, nil
}

// movedNotice tells the agent how a new workspace differs from its last.
func (s *Session) movedNotice(fromRef bool) sessionlog.Notice {
	base := s.ws.Base
	words := fmt.Sprintf("You now have a fresh copy of the project, at commit %s. ", cmp.Or(git.Short(base), "none"))
	last := s.record.Base
	switch a := s.record.Applied; {
	case s.record.Workspace != nil:
		s.Screen.Warn("the session's workspace was removed, so it goes on in a new one")
		words += "Your last copy was removed, with all work in it that had not been applied."
	case fromRef:
		last = a.Stored()
		words += "Your earlier commits were approved, but wait at " + s.ws.Ref() + " and are not on the person's branch. You go on from them."
	case a != nil:
		last = cmp.Or(a.To, a.Stored())
		words += "Your earlier commits were integrated into the person's branch."
	}
	if base != "" && last != "" && base != last {
		// If the old commit is gone there is nothing to compare with, and the rest still holds.
		log, _ := s.Project.Run("log", "--max-count=20", "--no-show-signature", "--format=%h %s", last+".."+base)
		changed, _ := s.Project.Changed(last, base)
		words += fmt.Sprintf("\nThe project has moved since. Files changed: %s. Newest commits:\n%s", cmp.Or(text.Some(changed), "none"), text.Cut(log, 2000))
	}
	return prompt.Notice("moved", words)
}
