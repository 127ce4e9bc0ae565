package runenv

import (
	"cmp"
	"fmt"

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
				*limit = most
				cappedBy[name] = b.String()
			}
		}
		lower(sandbox.MemoryLimit, &l.Memory, b.Limits.Memory.Of(all.Memory))
		lower(sandbox.ProcessLimit, &l.Processes, b.Limits.Processes.Of(all.Processes))
		lower(sandbox.FileLimit, &l.FileSize, b.Limits.FileSize.Of(all.FileSize))
		lower(sandbox.ScratchLimit, &l.Scratch, b.Limits.Scratch.Of(all.Scratch))
	}
	return l, cappedBy
}

// DescribeLimits describes the limits, and what holds a call to them.
func DescribeLimits(l sandbox.Limits, means sandbox.Means) string {
	by := map[sandbox.Means]string{
		sandbox.ByCgroup:   "cgroup v2",
		sandbox.ByWatchdog: "a watchdog, as no cgroup v2 is delegated",
	}[means]
	return fmt.Sprintf("memory %s and %d processes, by %s; file size %s, by rlimit; scratch %s, by counting",
		text.Size(l.Memory), l.Processes, by, text.Size(l.FileSize), text.Size(l.Scratch))
}

// DefaultBudget, in USD, bounds each run of a session that has no budget.
const DefaultBudget = 25.0
