package session

import (
	"fmt"
	"maps"
	"slices"

	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/sandbox"
)

func (s *Session) announceBundles() {
	for _, b := range s.Operator.Bundles {
		s.Screen.Info(text.Line(b.String() + " is in force"))
	}
	set := s.settings.Limits
	own := map[sandbox.Limit]bool{sandbox.MemoryLimit: set.Memory != "", sandbox.ProcessLimit: set.Processes != "", sandbox.FileLimit: set.FileSize != "", sandbox.ScratchLimit: set.Scratch != ""}
	for _, limit := range slices.Sorted(maps.Keys(s.env.CappedBy)) {
		if own[limit] {
			s.Screen.Warn(text.Line(fmt.Sprintf(".limits.%s in %s is lowered by %s", limit, config.ProjectFile, s.env.CappedBy[limit])))
		}
	}
}
