package workspace

import (
	"chock/internal/base/text"
	"chock/internal/config"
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

// leftOut keeps dependency folders out of a snapshot, and denied files: the agent can read any object that is written.
// A chock.zon that git does not track is no part of the work, and a workspace gets its own copy.
func (p *Project) leftOut(path string) string {
	if dir, isDependency := dependencyAbove(p, path); isDependency {
		return dir
	}
	if p.Deny.Covers(path, false) || path == config.ProjectFile && !p.tracks(path) {
		return path
	}
	return ""
}

func dependencyAbove(p *Project, path string) (string, bool) {
	for _, dir := range p.Dependencies {
		if text.Within(path, dir) {
			return dir, true
		}
	}
	return "", false
}
