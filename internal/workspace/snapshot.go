package workspace

import (
	"slices"
	"unicode/utf8"

	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/config"
	"chock/internal/sessionlog"
)

// Snapshot records the person's uncommitted work as a commit, or returns "" if there is none. No ref keeps it yet.
func (p *Project) Snapshot(head string) (string, error) {
	return p.Checkout.Snapshot(head, p.leftOut)
}

// BringIn makes the person's uncommitted work part of what the workspace starts from.
func (sy Syncer) BringIn() (err error) {
	sy.w.Snapshot, err = sy.w.Project.Refs().Keep(sy.w.pin(), sy.w.Base,
		func() (string, error) { return sy.w.Project.Snapshot(sy.w.Base) })
	return err
}

// leftOut keeps the folders of tools out of a snapshot, and denied files: the agent can read any object that is
// written. A chock.zon that git does not track is no part of the work, and a workspace gets its own copy.
func (p *Project) leftOut(path string) string {
	for _, m := range p.Made {
		if m.IsDir && text.Within(path, m.Path) {
			return m.Path
		}
	}
	if p.Deny.Covers(path, false) || path == config.ProjectFile && !p.tracks(path) {
		return path
	}
	return ""
}

func (p *Project) inDependency(path string) bool {
	return slices.ContainsFunc(p.Dependencies, func(dir string) bool { return text.Within(path, dir) })
}

// snapshotOnly is a Snapshot of what is staged and of some paths, without any other change.
func (p *Project) snapshotOnly(head string, paths []string) (string, error) {
	slices.Sort(paths)
	return p.Checkout.Snapshot(head, func(path string) string {
		if _, wanted := slices.BinarySearch(paths, path); !wanted {
			return path
		}
		return p.leftOut(path)
	})
}

// Conflict returns the conflict that the user's git has stopped at. It is nil unless an agent may see all of it.
func (p *Project) Conflict() (*checkout.Conflict, error) {
	found, err := checkout.FindConflict(&p.Checkout)
	staysOutside := func(path string) bool { return p.leftOut(path) != "" || !utf8.ValidString(path) }
	if found == nil || err != nil || slices.ContainsFunc(found.Paths, staysOutside) {
		return nil, err
	}
	return found, nil
}

// SnapshotConflict is a Snapshot of a conflict's files and of what is staged, without any other change.
func (p *Project) SnapshotConflict(head string, c *checkout.Conflict) (string, error) {
	return p.snapshotOnly(head, c.Paths)
}

// BringInConflict makes the conflict that the user's git has stopped at, if any, part of what the workspace starts
// from. That includes what git has merged cleanly, but none of the user's other unstaged work, unless BringIn has added
// it.
func (sy Syncer) BringInConflict() error {
	p := sy.w.Project
	found, err := p.Conflict()
	if found == nil || err != nil {
		return err
	}
	if sy.w.Snapshot == "" {
		sy.w.Snapshot, err = p.Refs().Keep(sy.w.pin(), sy.w.Base, func() (string, error) {
			return p.SnapshotConflict(sy.w.Base, found)
		})
	}
	sy.w.Conflict = &sessionlog.Conflict{Operation: found.Operation, Theirs: found.Theirs, Paths: found.Paths}
	sy.w.stages = found.Stages
	return err
}
