package mirror

import (
	"fmt"
	"os"
	"strings"

	"chock/internal/base/git"
	"chock/internal/checkout"
)

// conflictObjects lists the commit that was being brought in, and each side's files. The conflict may be nil.
func conflictObjects(c *checkout.Conflict) []string {
	if c == nil {
		return nil
	}
	ids := []string{c.Theirs}
	for _, entry := range git.SplitZ(c.Stages) {
		if fields := strings.Fields(entry); len(fields) > 1 && fields[0] != "160000" { // that is a submodule's commit
			ids = append(ids, fields[1])
		}
	}
	return ids
}

// stopFiles holds, for each operation, the files by which git knows that it has stopped.
var stopFiles = map[string][]string{
	"merge":       {"MERGE_HEAD"},
	"cherry-pick": {"CHERRY_PICK_HEAD"},
	"revert":      {"REVERT_HEAD"},
	"rebase":      {"REBASE_HEAD", "rebase-merge/stopped-sha"},
	"am":          {"rebase-apply/applying"},
}

// setConflict leaves enough of a stopped operation that a session finds it. Git could not go on with it.
func (m *Mirror) setConflict(s State) error {
	for _, names := range stopFiles {
		for _, name := range names {
			top, _, _ := strings.Cut(name, "/")
			if err := os.RemoveAll(m.gitPath(top)); err != nil {
				return err
			}
		}
	}
	c := s.Conflict
	if c == nil {
		return nil
	}
	var entries strings.Builder
	for _, path := range c.Paths {
		fmt.Fprintf(&entries, "0 %s\t%s\x00", strings.Repeat("0", len(s.Head)), path)
	}
	if _, err := m.repo.Input(entries.String()+c.Stages, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	files := map[string][]byte{}
	for _, name := range stopFiles[c.Operation] {
		files[name] = []byte(c.Theirs + "\n")
	}
	return writeFiles(m.gitDir, files, 0o644)
}
