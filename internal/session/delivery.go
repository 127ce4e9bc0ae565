package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/sessionlog"
)

// errNotApplied ends a run whose work is done and kept, but is not where the person wanted it.
var errNotApplied = errors.New("the work is kept, but did not arrive")

// recoverMove finds out what became of an apply that the last run did not live to log. If the branch has
// the result, it returns the missing event, so that the same commits are not applied twice.
func (s *Session) recoverMove(ctx context.Context) ([]sessionlog.Body, error) {
	if s.ws.Git() == nil {
		return nil, nil
	}
	if err := s.Project.Recover(ctx); err != nil {
		return nil, err
	}
	m := s.record.Moving
	if m == nil {
		return nil, nil
	}
	if result, err := s.Project.Commit(m.To); result == "" { // a gc has taken a result that never arrived
		return nil, err
	}
	tip, err := s.Project.Commit("refs/heads/" + m.Branch)
	if err != nil {
		return nil, err
	}
	if arrived, err := s.Project.Contains(tip, m.To); !arrived {
		return nil, err
	}
	s.Screen.Info(fmt.Sprintf("the last run had applied its commits to %s, as %s%s", m.Branch, git.Short(m.To), s.backupLines()))
	applied := sessionlog.WorkspaceApply{
		Head: m.Head, Ref: s.ws.Ref(), Branch: m.Branch, Mode: m.Mode, Integrated: true, From: m.From, To: m.To,
	}
	return []sessionlog.Body{applied}, nil
}

// backupLines names every ref that keeps uncommitted work which this session's applies replaced.
func (s *Session) backupLines() string {
	refs, err := s.Project.Backups(s.ID)
	switch {
	case err != nil:
		return "\nany uncommitted work that this replaced is listed by: git for-each-ref 'refs/chock-dirty/" + s.ID + "*'"
	case len(refs) == 0:
		return ""
	}
	return "\nthe uncommitted work that was replaced is kept, in the shape of a stash, at:\n" + strings.Join(refs, "\n")
}

// allArrived checks, once nothing is left uncommitted, that the person has all of the work.
func (s *Session) allArrived(ctx context.Context) error {
	extras, err := s.ws.Extras(ctx, s.record.Written)
	switch {
	case err != nil:
		return err
	case len(extras) > 0 && s.parent != nil:
		s.Screen.Warn(text.Line(fmt.Sprintf("only commits come back, so %s keeps %s", s.ws.Files(), text.Some(extras))))
		return fmt.Errorf("%w, and only a commit comes back: %s", errUncommitted, text.Line(text.Some(extras)))
	case s.blocked != nil:
		return fmt.Errorf("%w: %s", errNotApplied, text.Line(s.blocked.Error()))
	case len(extras) > 0:
		return fmt.Errorf("some of %w: only commits come back, and the agent also made %s", errNotApplied, text.Line(text.Some(extras)))
	}
	return nil
}
