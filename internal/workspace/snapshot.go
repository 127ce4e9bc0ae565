package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"chock/internal/config"
	"chock/internal/git"
	"chock/internal/text"
)

// Snapshot records the user's uncommitted work as a commit shaped like a stash:
// its tree is the files, and its last parent holds the index. It changes
// neither. With nothing uncommitted, it returns "".
func (p *Project) Snapshot(head string) (string, error) {
	s, err := p.settings()
	if err != nil {
		return "", err
	}
	index, files, err := p.trees()
	if err != nil {
		return "", fmt.Errorf("the uncommitted work cannot be read: %w", err)
	}
	if changed, err := p.Changed(head, files); err != nil || len(changed) == 0 {
		return "", err
	}
	commit := []string{"commit-tree", "-m", "Uncommitted work that a Chock session started from"}
	if head != "" {
		commit = append(commit, "-p", head)
	}
	staged, err := s.as(p.Repo).Run(append(commit, index)...)
	if err != nil {
		return "", err
	}
	return s.as(p.Repo).Run(append(commit, "-p", staged, files)...)
}

// trees writes the index and the working files as trees, through a copy of the index.
func (p *Project) trees() (index, files string, err error) {
	dir, err := os.MkdirTemp("", "chock-index-")
	if err != nil {
		return "", "", err
	}
	defer os.RemoveAll(dir)
	original, copied := filepath.Join(p.gitDir, "index"), filepath.Join(dir, "index")
	if info, err := os.Stat(original); err == nil {
		// Git trusts an entry only if it is older than the index, so the time matters.
		if err := errors.Join(copyFile(original, copied), os.Chtimes(copied, info.ModTime(), info.ModTime())); err != nil {
			return "", "", err
		}
	}
	r := p.WithEnv("GIT_INDEX_FILE="+copied).WithConfig("core.splitIndex=false", "core.safecrlf=false")
	if index, err = r.Run("write-tree"); err != nil {
		return "", "", err
	}
	paths, err := p.addable(r)
	if err == nil {
		_, err = r.WithPatterns().Input(paths, "add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul")
	}
	if err != nil {
		return "", "", err
	}
	files, err = r.Run("write-tree")
	return index, files, err
}

// addable leaves out dependency folders, and denied files: the agent can read any object that is written.
// A chock.zon that git does not track is no part of the work, and a workspace gets its own copy.
func (p *Project) addable(r git.Repo) (string, error) {
	out, err := r.Run("ls-files", "-z", "--others", "--modified", "--exclude-standard")
	specs := []string{"."}
	for _, path := range git.SplitZ(out) {
		dir, isDependency := p.dependencyAbove(path)
		if spec := ":(exclude,literal)" + dir; isDependency && spec != specs[len(specs)-1] {
			specs = append(specs, spec)
		} else if !isDependency && p.Deny.Covers(path, false) || path == config.ProjectFile && !p.tracks(path) {
			specs = append(specs, ":(exclude,literal)"+path)
		}
	}
	return strings.Join(specs, "\x00"), err
}

func (p *Project) dependencyAbove(path string) (string, bool) {
	for _, dir := range p.Dependencies {
		if text.Within(path, dir) {
			return dir, true
		}
	}
	return "", false
}
