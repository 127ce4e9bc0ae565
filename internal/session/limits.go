package session

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"chock/internal/base/gitignore"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/sandbox"
)

// Limits turns a project's settings into numbers for this machine, within the bundles' ceilings.
// It also names the bundle that lowered each.
func Limits(dirs config.Dirs, set config.Limits, bundles ...config.Bundle) (sandbox.Limits, map[sandbox.Limit]string) {
	all := sandbox.Capacity(dirs.Workspaces())
	l := sandbox.Limits{
		Memory:    cmp.Or(set.Memory, "75%").Of(all.Memory),
		Processes: cmp.Or(set.Processes.Of(all.Processes), min(all.Processes/2, 8192)),
		FileSize:  cmp.Or(set.FileSize, "50%").Of(all.FileSize),
		Scratch:   cmp.Or(set.Scratch, "50%").Of(all.Scratch),
	}
	cappedBy := map[sandbox.Limit]string{}
	for _, b := range bundles {
		lower := func(name sandbox.Limit, limit *int64, most int64) {
			if most > 0 && most < *limit {
				*limit, cappedBy[name] = most, b.String()
			}
		}
		lower(sandbox.MemoryLimit, &l.Memory, b.Limits.Memory.Of(all.Memory))
		lower(sandbox.ProcessLimit, &l.Processes, b.Limits.Processes.Of(all.Processes))
		lower(sandbox.FileLimit, &l.FileSize, b.Limits.FileSize.Of(all.FileSize))
		lower(sandbox.ScratchLimit, &l.Scratch, b.Limits.Scratch.Of(all.Scratch))
	}
	return l, cappedBy
}

func (s *Env) limit(dirs config.Dirs, operator config.Operator, settings config.Project) (l sandbox.Limits) {
	l, s.cappedBy = Limits(dirs, settings.Limits, operator.Bundles...)
	return l
}

// deniedBy says what hides a path from the agent, in words that follow the path. It returns "" for any other path.
func (s *Session) deniedBy(path string) string {
	if !s.Project.Deny.Covers(path, false) {
		return ""
	}
	for _, b := range s.Operator.Bundles {
		if gitignore.New(".", b.DenyRead).Covers(path, false) {
			return "is covered by deny_read in " + b.String()
		}
	}
	if gitignore.New(".", s.settings.DenyRead).Covers(path, false) {
		return "is covered by deny_read in " + config.ProjectFile
	}
	return "is a key file that config.zon names, or one of Chock's own files"
}

func (s *Session) announceBundles() {
	for _, b := range s.Operator.Bundles {
		s.Screen.Info(text.Line(b.String() + " is in force"))
	}
	set := s.settings.Limits
	own := map[sandbox.Limit]bool{sandbox.MemoryLimit: set.Memory != "", sandbox.ProcessLimit: set.Processes != "", sandbox.FileLimit: set.FileSize != "", sandbox.ScratchLimit: set.Scratch != ""}
	for _, limit := range slices.Sorted(maps.Keys(s.cappedBy)) {
		if own[limit] {
			s.Screen.Warn(text.Line(fmt.Sprintf(".limits.%s in %s is lowered by %s", limit, config.ProjectFile, s.cappedBy[limit])))
		}
	}
}
