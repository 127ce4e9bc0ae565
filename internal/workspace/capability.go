package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"chock/internal/base/text"
	"chock/internal/sessionlog"
)

// ErrNotInGit means that something needs commits, and the project is a plain folder.
var ErrNotInGit = errors.New("the project is not in git")

// RequireGit returns ErrNotInGit unless the project is a git repository.
func (p *Project) RequireGit() error {
	if p.plain {
		return ErrNotInGit
	}
	return nil
}

// Git holds the operations that only a workspace of a git project has.
type Git struct {
	Commits Commits
	Trees   Trees
	Syncer  Syncer
	Bundler Bundler
	Reuser  Reuser
	Mirror  Mirror
	Remotes Remotes
}

// Git returns the workspace's git operations, or nil if the project is a plain folder.
func (w *Workspace) Git() *Git {
	if w.Project.plain {
		return nil
	}
	return &Git{w.commits(), w.trees(), w.syncer(), w.bundler(), w.reuser(), w.mirror(), Remotes{w}}
}

// CheckHides returns an error if a workspace of the project would show the agent a private folder.
// An overlay shows nearly every file, whereas a git checkout shows only what was committed.
func (p *Project) CheckHides(private string) error {
	resolved, _ := filepath.EvalSymlinks(private)
	if p.plain && private != "" && text.Within(cmp.Or(resolved, private), p.Root) {
		return fmt.Errorf("%s is not in git and holds %s, so the agent would see your keys; "+
			"start in the project's own folder", p.Root, private)
	}
	return nil
}

// CheckReusable returns an error if the project has gained or lost its repository since the workspace was made.
func (w *Workspace) CheckReusable(made sessionlog.WorkspaceOpen) error {
	switch root := w.Project.Root; {
	case !w.Ready() || made.Overlay == w.Project.plain:
		return nil
	case made.Overlay: // an overlay would show the repository's settings and credentials
		return fmt.Errorf("%s was put in git after session %s began; "+
			"take its work with `chock workspace adopt %[2]s`, and start a new one", root, w.ID())
	default:
		return fmt.Errorf("%s is no longer in git; put its .git back, or take the files from %s",
			root, filepath.Join(w.Dir, "work"))
	}
}

// OpenEvent returns the log's record of where the workspace is, and what it was made from.
func (w *Workspace) OpenEvent() sessionlog.WorkspaceOpen {
	return sessionlog.WorkspaceOpen{
		Path:     text.Valid(w.Files()),
		Overlay:  w.Project.plain,
		Base:     w.Base,
		Branch:   w.Branch,
		Snapshot: w.Snapshot,
		Apart:    w.Apart,
		Conflict: w.Conflict,
	}
}

// OriginOf is the inverse of OpenEvent.
func OriginOf(open sessionlog.WorkspaceOpen) Origin {
	return Origin{
		Base: open.Base, Branch: open.Branch, Snapshot: open.Snapshot,
		Apart: open.Apart, Conflict: open.Conflict,
	}
}

// LockFile returns the open file that holds the workspace's lock, or nil. Child processes inherit it.
func (w *Workspace) LockFile() *os.File { return w.lock }

// These return the workspace's parts without asking what kind it is, for the code in this package.

func (w *Workspace) commits() Commits { return Commits{w} }
func (w *Workspace) trees() Trees     { return Trees{w} }
func (w *Workspace) syncer() Syncer   { return Syncer{w} }
func (w *Workspace) bundler() Bundler { return Bundler{w} }
func (w *Workspace) reuser() Reuser   { return Reuser{w} }
func (w *Workspace) mirror() Mirror   { return Mirror{w} }
func (w *Workspace) filler() filler   { return filler{w} }
func (w *Workspace) modules() modules { return modules{w} }
func (w *Workspace) overlay() Overlay { return Overlay{w} }
