package session

import (
	"context"
	"fmt"
	"slices"

	"chock/internal/base/fault"
	"chock/internal/base/text"
	"chock/internal/session/history"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// recover collects the children of a run that was killed, from their logs and the workspaces that they left.
func (sa *subagents) recover(ctx context.Context) error {
	for _, child := range slices.Clone(sa.s.record.Subagents) {
		if child.End != nil {
			continue
		}
		sa.s.Screen.Activity("collecting the work of interrupted subagents")
		node := sa.s.Relative(child.Session).Tree()
		r := subagentResult{
			SubagentEnd: sessionlog.SubagentEnd{
				Session: child.Session,
				Outcome: sessionlog.Reason(node.State).Outcome(),
				Spent:   node.Total,
			},
		}
		if node.State == sessionlog.Interrupted {
			r.Detail = "It was interrupted with the last run."
		}
		// Logging the child's end is final, so a collection that was cut short must not get that far.
		if err := sa.recoverWork(ctx, node, &r); err != nil {
			return fmt.Errorf("the work of the subagent %s was not collected, and the next run tries again: %w",
				child.Session, err)
		}
		sa.add(r.Spent.Charged())
		if err := sa.collect(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// recoverWork adds the work of one interrupted agent, and of those below it that it had not collected. It fails only
// for a cause that might be gone at the next try.
func (sa *subagents) recoverWork(ctx context.Context, node *sessionlog.Node, r *subagentResult) error {
	for _, child := range node.Children {
		if child.Outcome != "" {
			continue
		}
		if err := sa.recoverWork(ctx, child, r); err != nil {
			return err
		}
	}
	if sa.s.ws.Git() == nil || node.State == sessionlog.Removed {
		return nil
	}
	bundle, err := sa.recoverOne(ctx, sa.s.Relative(node.ID))
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if fault.NoSpace(err) {
		return err
	}
	r.parcels = append(r.parcels, bundle)
	if err != nil {
		r.Detail += fmt.Sprintf(" The work of %s did not all come back: %v.", node.ID, err)
		sa.s.Screen.Warn(text.Line(fmt.Sprintf("the work of a subagent did not all come back (%v); %s",
			err, sa.howToFork(node.ID))))
	}
	return nil
}

func (sa *subagents) recoverOne(ctx context.Context, ref sessionlog.Ref) (workspace.CommitBundle, error) {
	r, err := history.Read(ref)
	if err != nil {
		return workspace.CommitBundle{}, err
	}
	if r.Returned != nil {
		bundle, err := history.ReadWork(ref, *r.Returned)
		if err != nil {
			return bundle, err
		}
		bundle.LFS, err = history.ReadLFS(ref)
		return bundle, err
	}
	project := *sa.s.Project
	visit, err := history.Stored{Dirs: sa.s.Dirs, Operator: sa.s.Operator, Project: &project, Ref: ref}.Enter(ctx)
	if err != nil {
		return workspace.CommitBundle{}, err
	}
	defer visit.Close()
	if err := visit.Workspace.Prepare(); err != nil {
		return workspace.CommitBundle{}, err
	}
	return visit.Workspace.Git().Bundler.Return(ctx, r.Inherited)
}
