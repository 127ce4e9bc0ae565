package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"chock/internal/agent/prompt"
	"chock/internal/base/text"
	"chock/internal/session/history"
	"chock/internal/sessionlog"
)

func (s *Session) takeNotices(ctx context.Context) ([]sessionlog.Notice, error) {
	// A small project's answer is worth a moment; a large one's comes with the next turn.
	if s.Project.Large() {
		s.reportUnseen(0)
	} else {
		s.reportUnseen(20 * time.Millisecond)
	}
	news := s.notices
	for _, report := range s.tools.Reports() {
		news = append(news, prompt.Notice("background", report))
	}
	s.notices = nil
	if err := s.collectEnded(ctx); err != nil {
		return nil, err
	}
	for _, end := range s.record.Untold() {
		news = append(news, prompt.Notice(history.SubagentNotice+end.Session, describeEnd(end)))
	}
	return news, nil
}

// reportUnseen tells person and agent of what the workspace lacks, once that is known.
func (s *Session) reportUnseen(patience time.Duration) {
	if s.unseen == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	u, err := s.unseen.wait(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return
	}
	s.unseen = nil
	if err != nil {
		s.Screen.Warn("could not look for uncommitted work: " + err.Error())
	}
	tell := func(kind, words string, paths []string) {
		if !s.NoNotices {
			s.notices = append(s.notices, prompt.Notice(kind, words+text.Some(paths)+"."))
		}
	}
	if len(u.Uncommitted) > 0 {
		remedy := "start with --allow-dirty"
		if s.Interactive != nil {
			remedy = "type /sync"
		}
		s.Screen.Warn(fmt.Sprintf("the agent cannot see your uncommitted work (%s); %s to bring it in", text.Line(text.Some(u.Uncommitted)),
			remedy))
		tell("dirty", "The person has uncommitted work that your copy lacks and you cannot see: ", u.Uncommitted)
	}
	if len(u.Repositories) > 0 {
		s.Screen.Warn("the agent cannot see these, which are git repositories of their own: " + text.Line(text.Some(u.Repositories)))
		tell("repositories", "The person has git repositories of their own at these paths, which your copy lacks. Put nothing there: ", u.Repositories)
	}
	if len(u.Ignored) > 0 {
		s.Screen.Warn(fmt.Sprintf("ignored paths are left out (%s); if the build needs one, name it in .worktreeinclude or under .workspace.binds", text.Line(text.Some(u.Ignored))))
		tell("ignored", "Your copy lacks these ignored paths of the person's: ", u.Ignored)
	}
}
