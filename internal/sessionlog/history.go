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

// Beside is the path of one of the session's other files.
func (r Ref) Beside(name string) string { return strings.TrimSuffix(r.Path, Ext) + "." + name }
