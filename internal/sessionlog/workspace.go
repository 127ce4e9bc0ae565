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
	// Apart is set if the work is meant for Branch, whichever branch the user has checked out.
	Apart bool `json:"apart,omitempty"`
	// Conflict is set if the snapshot holds a conflict that the user's git had stopped at.
	Conflict *Conflict `json:"conflict,omitempty"`
}

// Conflict is a merge, rebase, cherry-pick or revert that was waiting for the user.
type Conflict struct {
	Operation string `json:"operation"`
	// Theirs is the commit that was being brought in.
	Theirs string   `json:"theirs,omitempty"`
	Paths  []string `json:"paths"`
}

// RemotePush is a branch that was pushed with the user's git.
type RemotePush struct {
	Remote string `json:"remote"`
	Branch string `json:"branch"`
	// Head is the agent's commit.
	Head   string `json:"head"`
	Forced bool   `json:"forced,omitempty"`
	// Commits are the agent's commits that the branch gained, by the ids that they have on the remote.
	Commits []string `json:"commits,omitempty"`
}

// RemotePushing is logged just before a push, which may yet fail.
type RemotePushing RemotePush

// RemoteRequest is a pull request that was opened or updated.
type RemoteRequest struct {
	Branch string `json:"branch"`
	URL    string `json:"url"`
}

func (RemotePush) Event() string    { return "remote.push" }
func (RemotePushing) Event() string { return "remote.pushing" }
func (RemoteRequest) Event() string { return "remote.request" }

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
	// Elsewhere is set if the work was for a branch of its own, and not for the one that the user had checked out.
	Elsewhere bool `json:"elsewhere,omitempty"`
	// Replaced is the ref that keeps From, after a rewrite.
	Replaced string `json:"replaced,omitempty"`
	// Snapshot is set if the work came back as uncommitted files. It holds them, and no branch moved.
	Snapshot string `json:"snapshot,omitempty"`
	// Commits are those at Ref, and any that a merge, a rebase, a squash or signing made of them.
	Commits []string `json:"commits,omitempty"`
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
	// Elsewhere and Commits are as in a WorkspaceApply.
	Elsewhere bool     `json:"elsewhere,omitempty"`
	Commits   []string `json:"commits,omitempty"`
}

func (WorkspaceMove) Event() string { return "workspace.move" }

func init() {
	register[WorkspaceMove]()
	register[RemotePushing]()
}

// Destination names where the work went.
func (a WorkspaceApply) Destination() string {
	if a.Snapshot != "" {
		return "your files, uncommitted"
	}
	return a.Branch
}
