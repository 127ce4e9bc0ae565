package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"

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
		s.salvage(ctx, node, &r)
		s.crew.add(r.Spent.Cost)
		if err := cmp.Or(context.Cause(ctx), s.takeBack(ctx, r)); err != nil {
			return err
		}
	}
	return nil
}

// salvage adds the work of one interrupted agent, and of those below it that it had not settled.
func (s *Session) salvage(ctx context.Context, node *sessionlog.Node, r *returned) {
	for _, child := range node.Children {
		if child.Outcome == "" {
			s.salvage(ctx, child, r)
		}
	}
	if s.Project.Plain || node.State == sessionlog.Removed {
		return
	}
	parcel, err := s.salvageOne(ctx, s.Relative(node.ID))
	if r.parcels = append(r.parcels, parcel); err != nil {
		r.Detail += fmt.Sprintf(" The work of %s did not all come back: %v.", node.ID, err)
	}
}

func (s *Session) salvageOne(ctx context.Context, ref sessionlog.Ref) (workspace.Parcel, error) {
	var r record
	if _, err := sessionlog.ScanFile(ref.Path, r.fold); err != nil {
		return workspace.Parcel{}, err
	}
	if r.handed != nil {
		return readWork(ref, *r.handed)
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
