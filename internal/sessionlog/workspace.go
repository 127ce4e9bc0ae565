package sessionlog

// WorkspaceOpen is a new workspace.
type WorkspaceOpen struct {
	Path string `json:"path"`
	// Base is empty in a repository with no commits, and Branch on a detached HEAD.
	Base   string `json:"base"`
	Branch string `json:"branch"`
	// Snapshot is the commit that holds the uncommitted work brought in.
	Snapshot string `json:"snapshot,omitempty"`
	// Overlay marks the workspace of a project that is not in git.
	Overlay bool `json:"overlay,omitempty"`
}

// WorkspaceApply is approved work that reached the project.
type WorkspaceApply struct {
	Head   string `json:"head"`
	Ref    string `json:"ref"`
	Branch string `json:"branch,omitempty"`
	Mode   string `json:"mode,omitempty"`
	// Integrated is set if Branch moved from the commit From to the commit To. Otherwise Reason says why it did not.
	Integrated bool   `json:"integrated"`
	From       string `json:"from,omitempty"`
	To         string `json:"to,omitempty"`
	Reason     string `json:"reason,omitempty"`
	// Filtered is the commit that the project got in place of Head, if the person's git filters changed a file.
	Filtered string `json:"filtered,omitempty"`
}

// Stored is the commit that was put at Ref.
func (a WorkspaceApply) Stored() string {
	if a.Filtered != "" {
		return a.Filtered
	}
	return a.Head
}

// WorkspaceClose is the removal of a workspace that holds nothing more.
type WorkspaceClose struct{}

func (WorkspaceOpen) Event() string { return "workspace.open" }

func (WorkspaceApply) Event() string { return "workspace.apply" }

func (WorkspaceClose) Event() string { return "workspace.close" }

// WorkspaceMove is logged just before a branch moves, so that a run which follows a crash can tell whether it did.
type WorkspaceMove struct {
	Head   string `json:"head"`
	Branch string `json:"branch"`
	Mode   string `json:"mode"`
	From   string `json:"from,omitempty"`
	To     string `json:"to"`
}

func (WorkspaceMove) Event() string { return "workspace.move" }

func init() { register[WorkspaceMove]() }
