package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"chock/internal/agent/prompt"
	"chock/internal/base/exit"
	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/session/apply"
	"chock/internal/session/history"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// choose recovers any apply that was cut short, and decides what the workspace starts from. It returns the events for
// both.
func (pl placer) choose(ctx context.Context) ([]sessionlog.Body, error) {
	if err := pl.s.Attempt.admit(pl.s); err != nil {
		return nil, err
	}
	settled, err := pl.recoverMove(ctx)
	if err != nil {
		return nil, err
	}
	opened, err := pl.chooseOrigin()
	return slices.Concat(pl.s.Attempt.openingEvents(), settled, opened), err
}

// chooseOrigin returns the event for a new workspace, or nothing if a kept one is used.
func (pl placer) chooseOrigin() (_ []sessionlog.Body, err error) {
	ws := pl.s.ws
	if pl.s.record.LeftRunning {
		pl.s.notices.add(prompt.Notice("background",
			"Your background commands ended with the last run. Start again any that you need."))
	}
	if pl.s.record.Workspace != nil && ws.Ready() {
		ws.Origin = workspace.OriginOf(*pl.s.record.Workspace)
		ws.Inherited = pl.s.record.Inherited.Tree
		if pl.s.AllowDirty {
			pl.s.Screen.Warn("--allow-dirty brings nothing in: the session goes on in its kept workspace")
		}
		if pl.s.Delivery.Base != "" && pl.s.Attempt == nil { // attempts keep it for their pull request
			pl.s.Screen.Warn("--base changes nothing: the session goes on in its kept workspace")
		}
		return nil, nil
	}
	if pl.s.offersOnly() {
		return nil, exit.Misuse{Err: history.NoWorkspace(pl.s.ID)}
	}
	if err := ws.Forget(); err != nil {
		return nil, err
	}
	if pl.s.ws.Git() == nil {
		if pl.s.record.Workspace != nil && pl.s.record.WorkspaceUsed {
			pl.s.notices.add(prompt.Notice("moved",
				"Your last copy of the project was removed, with your changes. You now have a fresh one."))
		}
		return []sessionlog.Body{ws.OpenEvent()}, nil
	}
	return pl.chooseCommit()
}

// chooseCommit decides what a new workspace of a git project starts from, and returns its event.
func (pl placer) chooseCommit() (_ []sessionlog.Body, err error) {
	ws := pl.s.ws
	fromRef := false
	if start := pl.s.Attempt.sharedStart(pl.s); start != nil {
		ws.StartAt(*start)
	} else if fromRef, err = pl.chooseStart(); err != nil {
		return nil, err
	}
	pl.s.Attempt.shareStart(ws)
	if pl.s.record.WorkspaceUsed || pl.s.record.Runs > 0 && pl.s.record.Workspace == nil {
		pl.s.notices.add(pl.movedNotice(fromRef))
	}
	if ws.Conflict != nil {
		pl.announceConflict(*ws.Conflict)
	} else if ws.Snapshot != "" {
		pl.s.notices.waiting = append(pl.s.notices.waiting, prompt.Notice("brought_in",
			"The changes that git status shows at the start are the person's own uncommitted work. "+
				"Commit of them only what the task needs, and discard none."))
	}
	return []sessionlog.Body{ws.OpenEvent()}, nil
}

// chooseStart sets the workspace's origin from the project as it is now. It reports whether that is the session's ref.
func (pl placer) chooseStart() (fromRef bool, err error) {
	ws := pl.s.ws
	delivery := pl.s.Delivery
	if a := pl.s.record.Applied; a != nil && a.Elsewhere && delivery.Branch == "" && delivery.Base == "" {
		delivery.Branch = a.Branch // the session goes on where its work went
	}
	if ws.Origin, err = delivery.origin(pl.s.Project); err != nil {
		return false, err
	}
	waiting, err := pl.waitingAtRef(ws.Base)
	if err != nil {
		return false, err
	}
	ws.Base = cmp.Or(waiting, ws.Base)
	return waiting != "", pl.bringIn(waiting != "")
}

// bringIn adds the user's uncommitted work if they asked for that, and any conflict that their git has stopped at.
func (pl placer) bringIn(fromRef bool) error {
	ws := pl.s.ws
	if fromRef {
		if pl.s.AllowDirty {
			pl.s.Screen.Warn("--allow-dirty brings nothing in: the session goes on from " + ws.Ref())
		}
		return nil
	}
	if ws.Apart || pl.s.Delivery.Base != "" {
		head, _, err := pl.s.Project.Head()
		if err == nil && head != ws.Base && pl.s.AllowDirty {
			err = exit.Misusef("--allow-dirty needs a start from HEAD, which your uncommitted work is based on")
		}
		if err != nil || !pl.s.AllowDirty {
			return err
		}
	}
	if pl.s.AllowDirty {
		if err := ws.Git().Syncer.BringIn(); err != nil {
			return err
		}
	}
	return ws.Git().Syncer.BringInConflict()
}

func (pl placer) announceConflict(c sessionlog.Conflict) {
	paths := text.ListSome(c.Paths)
	pl.s.Screen.Info(fmt.Sprintf("your %s has stopped at a conflict in %s, which the agent's copy has too",
		c.Operation, text.Line(paths)))
	pl.s.notices.add(prompt.Notice("conflict", fmt.Sprintf(
		"The person's git %s of %s has stopped at a conflict in: %s. "+
			"Your copy has those files with their markers. "+
			"If your task is to resolve it, edit the files and check the result. "+
			"Do not commit, and do not go on with the %[1]s: the files go back uncommitted.",
		c.Operation, cmp.Or(git.Short(c.Theirs), "a change"), paths)))
}

// waitingAtRef returns approved work that has not joined the branch, or "".
func (pl placer) waitingAtRef(head string) (string, error) {
	if a := pl.s.record.Applied; a == nil || a.Integrated {
		return "", nil
	}
	commit, err := pl.s.Project.Commit(pl.s.ws.Ref())
	if commit == "" {
		return "", err
	}
	if merged, err := pl.s.Project.Contains(head, commit); merged || err != nil {
		return "", err
	}
	return commit, nil
}

// movedNotice tells the agent how a new workspace differs from its last.
func (pl placer) movedNotice(fromRef bool) sessionlog.Notice {
	base := pl.s.ws.Base
	message := fmt.Sprintf("You now have a fresh copy of the project, at commit %s. ", cmp.Or(git.Short(base), "none"))
	last := pl.s.record.Base
	switch a := pl.s.record.Applied; {
	case pl.s.record.Workspace != nil:
		pl.s.Screen.Warn("the session's workspace was removed, so it goes on in a new one")
		message += "Your last copy was removed, with all work in it that had not been applied."
	case fromRef:
		last = a.Stored()
		message += "Your earlier commits were approved, but wait at " + pl.s.ws.Ref() +
			" and are not on the person's branch. You go on from them."
	case a == nil && pl.s.AttemptStart().Number > 0:
		pl.s.Screen.Warn("another attempt was chosen, so the session goes on without its own work, which is at " +
			pl.s.ws.Ref())
		message += "Another attempt at the task was chosen, and this copy has none of your earlier work."
	case a != nil && a.Snapshot != "":
		message += "Your earlier changes went to the person as uncommitted files. This copy has only what they have " +
			"committed, and what git status shows."
	case a != nil:
		last = cmp.Or(a.To, a.Stored())
		message += "Your earlier commits were integrated into the person's branch."
	}
	if base != "" && last != "" && base != last {
		// If the old commit is gone there is nothing to compare with, and the rest still holds.
		log, _ := pl.s.Project.Run("log", "--max-count=20", "--no-show-signature", "--format=%h %s", last+".."+base)
		changed, _ := pl.s.Project.Changed(last, base)
		message += fmt.Sprintf("\nThe project has moved since. Files changed: %s. Newest commits:\n%s",
			cmp.Or(text.ListSome(changed), "none"), text.Cut(log, 2000))
	}
	return prompt.Notice("moved", message)
}

// placer decides what a run's workspace starts from.
type placer struct {
	s *Session
}

func (s *Session) placer() placer { return placer{s} }

// recoverMove finds out what became of an apply that the last run did not live to log. If the branch has
// the result, it returns the missing event, so that the same commits are not applied twice.
func (pl placer) recoverMove(ctx context.Context) ([]sessionlog.Body, error) {
	if pl.s.ws.Git() == nil {
		return nil, nil
	}
	if err := pl.s.Project.Recover(ctx); err != nil {
		return nil, err
	}
	m := pl.s.record.Moving
	if m == nil {
		return nil, nil
	}
	return apply.Recover(pl.s.ws, *m, pl.s.Screen)
}
