package session

import (
	"cmp"

	"chock/internal/sessionlog"
)

// outsideCommits finds the commits that were made outside the model's calls: by a server, by a dev shell's hook or by hand.
type outsideCommits struct {
	// strayed says that the work which has not been approved yet may hold such a commit.
	strayed bool
	// seen is the workspace's commit at the last look, or "" if that look failed.
	seen string
	// unrecorded is the last call, until the files that it left are logged. That can come after the next
	// request, so after a kill the next run may be the first to see the call's commits.
	unrecorded string
	// inCall says that the model has not been asked anything since.
	inCall bool
}

func (s *outsideCommits) fold(e sessionlog.Event) {
	switch b := e.Body.(type) {
	case sessionlog.WorkspaceOpen:
		*s = outsideCommits{seen: cmp.Or(b.Snapshot, b.Base)}
	case sessionlog.WorkspaceApply:
		s.strayed = false
	case sessionlog.ToolCall:
		s.unrecorded = b.CallID
		s.inCall = true
	case sessionlog.ModelUsage:
		s.inCall = false
	case sessionlog.MCPOpen:
		s.unrecorded = ""
	case sessionlog.SessionEnd:
		if !s.inCall {
			s.unrecorded = ""
		}
	case sessionlog.WorkspaceTree:
		byAnother := b.By == byCommand || b.By == byOthers || b.By == "" && s.unrecorded == ""
		moved := b.Head != "" && s.seen != "" && b.Head != s.seen
		if moved && b.CallID == "" && !b.Restored && byAnother {
			s.strayed = true
		}
		if b.CallID == s.unrecorded {
			s.unrecorded = ""
		}
		s.seen = b.Head
	}
}

// hasBackgroundWriters reports whether the project has programs of its own running between the model's calls.
func (s *Session) hasBackgroundWriters() bool {
	return len(s.servers) > 0 || s.nix != nil && s.nix.Shell != ""
}

// hasOutsideCommits reports whether the work may hold a commit that none of the model's calls made.
func (s *Session) hasOutsideCommits() bool {
	return s.record.strayed || s.record.seen == "" && s.hasBackgroundWriters()
}

// checkOutsideCommits logs the files again if the commit to offer is not the one that the last call left.
func (s *Session) checkOutsideCommits() error {
	if err := s.trees.flush(); err != nil || s.offered == s.record.seen {
		return err
	}
	return s.trees.recordNow("")
}
