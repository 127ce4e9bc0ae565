package checkout

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"chock/internal/base/git"
	"chock/internal/base/text"
)

// smudgeNewFiles gives the files that were written to the staging folder their working form, such as git-crypt's plain
// text. A filter runs only where the checkout's attributes name it already, so the new attributes start nothing.
func (p *plan) smudgeNewFiles(aside git.Repo) error {
	if len(p.settings.FilterCommands()) == 0 {
		return nil
	}
	var paths []string
	for _, c := range p.changes {
		if c.after.regular() {
			paths = append(paths, c.path)
		}
	}
	before, err := filterNames(p.Repo, paths)
	if err != nil || len(before) == 0 {
		return err
	}
	after, err := filterNames(aside, paths, "--cached")
	if err != nil {
		return err
	}
	runner, err := p.newFilterRunner("")
	if err != nil {
		return err
	}
	defer runner.Close()
	var smudged []file
	for _, path := range paths {
		filter := before[path]
		if filter == lfsFilter || filter != after[path] || !p.settings.runsFilter(filter, "smudge") {
			continue
		}
		written, err := lstat(aside.Dir, path)
		if err != nil {
			return err
		}
		if written == nil { // a sparse checkout leaves it out
			continue
		}
		stored := file{path, p.byPath[path].after}
		at := filepath.Join(aside.Dir, path)
		if err := os.Remove(at); err != nil {
			return err
		}
		if err := runner.smudge(context.Background(), filter, stored, at, written.Mode().Perm()); err != nil {
			return fmt.Errorf("your filter %s cannot check %s out: %w", filter, text.Line(path), err)
		}
		smudged = append(smudged, stored)
	}
	// Entering them again makes git forget their sizes, by which it would call them changed.
	return p.writer().setEntries(aside, smudged)
}
