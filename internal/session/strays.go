package session

import (
	"cmp"

	"chock/internal/sessionlog"
)

// strays finds the commits that were made outside the model's calls: by a server, by a dev shell's hook or by hand.
type strays struct {
	// strayed says that the work which has not been approved yet may hold such a commit.
	strayed bool
	// seen is the workspace's commit at the last look, or "" if that look failed.
	seen string
	// cutShort says that the run stopped in a call, whose commits the next run is the first to see.
	cutShort bool
}

func (s *strays) fold(e sessionlog.Event) {
	switch b := e.Body.(type) {
	case sessionlog.WorkspaceOpen:
		*s = strays{seen: cmp.Or(b.Snapshot, b.Base)}
	case sessionlog.WorkspaceApply:
		s.strayed = false
	case sessionlog.ToolCall:
		s.cutShort = true
	case sessionlog.ModelUsage, sessionlog.MCPOpen:
		s.cutShort = false
	case sessionlog.WorkspaceTree:
		byAnother := b.By == byCommand || b.By == byOthers || b.By == "" && !s.cutShort
		moved := b.Head != "" && s.seen != "" && b.Head != s.seen
		if moved && b.CallID == "" && !b.Restored && byAnother {
			s.strayed = true
		}
		s.seen = b.Head
	}
}

// othersRun reports whether the project has programs of its own running between the model's calls.
func (s *Session) othersRun() bool {
	return len(s.servers) > 0 || s.nix != nil && s.nix.Shell != ""
}

// holdsStrays reports whether the work may hold a commit that none of the model's calls made.
func (s *Session) holdsStrays() bool {
	return s.record.strayed || s.record.seen == "" && s.othersRun()
}

// lookForStrays logs the files again if the commit to offer is not the one that the last call left.
func (s *Session) lookForStrays() error {
	if err := s.trees.settle(); err != nil || s.offered == s.record.seen {
		return err
	}
	return s.trees.note("")
}
