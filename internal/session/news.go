package session

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"chock/internal/agent/prompt"
	"chock/internal/base/text"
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
	for _, end := range s.record.untold() {
		news = append(news, prompt.Notice(subagentNotice+end.Session, describeEnd(end)))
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

func (s *Session) unfinishedWork(ctx context.Context) (*sessionlog.Notice, error) {
	s.Screen.Activity("looking at the workspace")
	if err := s.ready(ctx); err != nil {
		return nil, err
	}
	var words []string
	left, err := s.ws.Leftovers(ctx)
	if err != nil {
		return nil, err
	} else if len(left) > 0 {
		words = append(words, "You have uncommitted changes: "+text.Some(left)+
			". Only commits on the current branch come back. Commit what belongs to the task, and remove the rest.")
	}
	extras, err := s.ws.Extras(ctx, s.delivery.written)
	if err != nil {
		return nil, err
	} else if len(extras) > 0 {
		words = append(words, "No commit can bring these back: "+text.Some(extras)+
			". Remove those that were only for your own use. Leave what the person asked for, and it is kept for them.")
	}
	refs, err := s.unmerged(ctx)
	if len(refs) > 0 {
		words = append(words, "You have not merged this work of your subagents: "+strings.Join(refs, ", ")+". Merge each, or drop it with git update-ref -d.")
	}
	if err != nil || len(words) == 0 {
		return nil, err
	}
	return new(prompt.Notice("uncommitted", strings.Join(words, "\n"))), nil
}
