package workspace

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/checkout"
)

// Source is where an agent's objects come from: its sandbox, or a session on another machine.
// Either way, nothing that it sends is trusted. Sub is the path of a submodule, or "" for the project itself.
type Source interface {
	// Pack writes a git pack of what the ids reach, without what the workspace began with.
	Pack(ctx context.Context, sub string, ids []string, w io.Writer) error
	// LFS writes a large file that the agent made. It writes nothing if the agent made no such file.
	LFS(ctx context.Context, sub, oid string, w io.Writer) error
}

// Source returns the source of the workspace's work.
func (w *Workspace) Source() Source {
	if w.Distant != nil {
		return w.Distant.Source
	}
	return sandboxSource{w}
}

// sandboxSource reads the repository of an agent on this machine.
type sandboxSource struct {
	w *Workspace
}

// find returns the workspace itself, or that of a submodule at any depth.
func (s sandboxSource) find(sub string) (found *Workspace, _ error) {
	if sub == s.w.sub {
		return s.w, nil
	}
	_ = s.w.modules().eachRepository(func(w *Workspace) error { // the function returns no error
		if w.sub == sub {
			found = w
		}
		return nil
	})
	if found == nil {
		return nil, fmt.Errorf("the workspace has no submodule %q", text.Truncate(sub, 200))
	}
	return found, nil
}

func (s sandboxSource) Pack(ctx context.Context, sub string, ids []string, to io.Writer) error {
	w, err := s.find(sub)
	if err != nil {
		return err
	}
	return agentGit{Workspace: w}.stream(ctx, git.Revisions(strings.Join(ids, "\n"), w.Base), to, packArgs...)
}

var lfsID = regexp.MustCompile(`^[0-9a-f]{64}$`)

func (s sandboxSource) LFS(_ context.Context, sub, oid string, to io.Writer) error {
	w, err := s.find(sub)
	if err != nil {
		return err
	}
	if !lfsID.MatchString(oid) {
		return fmt.Errorf("%q is not the id of an LFS object", text.Truncate(oid, 100))
	}
	theirs, err := os.OpenRoot(filepath.Join(w.Dir, "git")) // the agent cannot replace this one by a link
	if err != nil {
		return err
	}
	defer theirs.Close()
	path := filepath.Join(w.modules().module(), "lfs", "objects", checkout.LFSPath(oid))
	if info, err := theirs.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // the agent made no such object
	}
	object, err := openPlain(theirs, path)
	if err != nil {
		return err
	}
	defer object.Close()
	_, err = io.Copy(to, object)
	return err
}
