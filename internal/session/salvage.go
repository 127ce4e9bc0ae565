package session

import (
	"context"
	"fmt"
	"slices"

	"chock/internal/base/fault"
	"chock/internal/base/text"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// recoverSubagents settles the children of a run that was killed, from their logs and the workspaces that they left.
func (s *Session) recoverSubagents(ctx context.Context) error {
	for _, child := range slices.Clone(s.record.subagents) {
		if child.end != nil {
			continue
		}
		s.Screen.Doing("collecting the work of interrupted subagents")
		node := s.Relative(child.Session).Tree()
		r := returned{SubagentEnd: sessionlog.SubagentEnd{Session: child.Session, Outcome: sessionlog.Reason(node.State).Outcome(), Spent: node.Total}}
		if node.State == sessionlog.Interrupted {
			r.Detail = "It was interrupted with the last run."
		}
		// Logging the child's end is final, so a collection that was cut short must not get that far.
		if err := s.salvage(ctx, node, &r); err != nil {
			return fmt.Errorf("the work of the subagent %s was not collected, and the next run tries again: %w", child.Session, err)
		}
		s.crew.add(r.Spent.Charged())
		if err := s.takeBack(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// salvage adds the work of one interrupted agent, and of those below it that it had not settled.
// It fails only for a cause that another try may not meet.
func (s *Session) salvage(ctx context.Context, node *sessionlog.Node, r *returned) error {
	for _, child := range node.Children {
		if child.Outcome != "" {
			continue
		}
		if err := s.salvage(ctx, child, r); err != nil {
			return err
		}
	}
	if s.Project.Plain || node.State == sessionlog.Removed {
		return nil
	}
	parcel, err := s.salvageOne(ctx, s.Relative(node.ID))
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if fault.NoSpace(err) {
		return err
	}
	r.parcels = append(r.parcels, parcel)
	if err != nil {
		r.Detail += fmt.Sprintf(" The work of %s did not all come back: %v.", node.ID, err)
		s.Screen.Warn(text.Line(fmt.Sprintf("the work of a subagent did not all come back (%v); %s", err, s.howToFork(node.ID))))
	}
	return nil
}

func (s *Session) salvageOne(ctx context.Context, ref sessionlog.Ref) (workspace.Parcel, error) {
	var r record
	if _, err := sessionlog.ScanFile(ref.Path, r.fold); err != nil {
		return workspace.Parcel{}, err
	}
	if r.handed != nil {
		parcel, err := readWork(ref, *r.handed)
		if err != nil {
			return parcel, err
		}
		parcel.LFS, err = readLFS(ref)
		return parcel, err
	}
	project := *s.Project
	visit, err := Enter(s.Dirs, s.Operator, &project, ref)
	if err != nil {
		return workspace.Parcel{}, err
	}
	defer visit.Leave()
	if err := visit.site.ws.Tidy(); err != nil {
		return workspace.Parcel{}, err
	}
	return visit.site.ws.Return(ctx, r.inherited)
}
