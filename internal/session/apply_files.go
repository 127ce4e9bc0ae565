package session

import (
	"context"
	"fmt"

	"chock/internal/base/text"
	"chock/internal/workspace"
)

// fileApplier brings the agent's changes back as uncommitted files.
type fileApplier struct {
	s *Session
}

func (s *Session) fileApplier() fileApplier { return fileApplier{s} }

func (fa fileApplier) run(ctx context.Context) (err error) {
	ap := &fa.s.applier
	commits := fa.s.ws.Git().Commits
	if ap.offeredFiles, err = commits.AllFiles(ctx); err != nil {
		return err
	}
	offer, err := commits.OfferFiles(ctx, ap.offeredFiles, fa.s.record.Past())
	if err != nil {
		return ap.noteBlocked(err)
	}
	defer offer.Close()
	if offer.Empty() {
		fa.s.Screen.Info("no files were changed, so there is nothing to apply")
		return fa.s.checker.nothingToOffer(ctx)
	}
	next, err := fa.nextStep(ctx)
	if err != nil {
		return err
	}
	arrivals := fa.s.record.Arrivals
	err = ap.noteBlocked(ap.deliver(ctx, offer, workspace.Work{Head: offer.Head}))
	if next != "" && fa.s.record.Arrivals > arrivals {
		fa.s.Screen.Info(next)
	}
	return err
}

// nextStep returns a line on how to go on with the merge or rebase that the workspace began in, or "".
func (fa fileApplier) nextStep(ctx context.Context) (string, error) {
	conflict := fa.s.ws.Conflict
	if conflict == nil {
		return "", nil
	}
	marked, err := fa.s.ws.Git().Syncer.Marked(ctx, conflict.Paths)
	paths := text.Line(text.ShellWords(conflict.Paths))
	goOn := fmt.Sprintf("git add -- %s && git %s --continue", paths, conflict.Operation)
	if len(marked) > 0 {
		return fmt.Sprintf("conflict markers are still in %s; once you have resolved them: %s",
			text.Line(text.ListSome(marked)), goOn), err
	}
	return "to go on, at the project's root: " + goOn, err
}

// leftOver names the work that the last offer of files did not bring back.
func (fa fileApplier) leftOver(ctx context.Context) ([]string, error) {
	left, err := fa.s.ws.SideWork(ctx, fa.s.applier.isDelivered)
	if err != nil {
		return nil, err
	}
	all, err := fa.s.ws.Git().Commits.AllFiles(ctx)
	if err == nil && all != fa.s.applier.offeredFiles {
		left = append(left, "changes made after the question was asked")
	}
	return left, err
}
