package sessionlog

import "strings"

// SessionImported stands for another agent's turns, which are in a file beside the log.
type SessionImported struct {
	From        string `json:"from"`
	SourcePath  string `json:"source_path"`
	ContentHash string `json:"content_hash"`
	ImportedMS  int64  `json:"imported_ms"`
	Messages    int    `json:"messages"`
}

func (SessionImported) Event() string { return "session.imported" }

// Attachment is the path of one of the session's other files.
func (r Ref) Attachment(name string) string { return strings.TrimSuffix(r.Path, Ext) + "." + name }

// WorkspaceTree is the workspace after a call that changed it.
type WorkspaceTree struct {
	// CallID is empty for what a run found at its start, and for a fork's first files.
	CallID string `json:"call_id,omitempty"`
	Tree   string `json:"tree,omitempty"`
	Head   string `json:"head,omitempty"`
	// The new objects are a git pack at this place in the session's file of packs.
	PackOffset int64 `json:"pack_offset"`
	PackSize   int64 `json:"pack_size"`
	// Restored marks a fork's first files.
	Restored bool `json:"restored,omitempty"`
	// By names what the person did that left these files, such as "/sync".
	By string `json:"by,omitempty"`
	// Error, in place of the rest, says why the files could not be recorded.
	Error string `json:"error,omitempty"`
}

func (WorkspaceTree) Event() string { return "workspace.tree" }

// SessionForked is set if the events up to the first workspace.open are copies from another session.
type SessionForked struct {
	From string `json:"from"`
	Turn int    `json:"turn"`
}

func (SessionForked) Event() string { return "session.forked" }
