package config

import (
	"cmp"
	"errors"
)

// Subagents bounds the tree of agents.
type Subagents struct {
	MaxDepth *int `zon:"max_depth"`
	MaxWidth *int `zon:"max_width"`
}

// Check implements zon.Checker.
func (s Subagents) Check() error {
	if *cmp.Or(s.MaxDepth, new(0)) < 0 || *cmp.Or(s.MaxWidth, new(0)) < 0 {
		return errors.New(".max_depth and .max_width cannot be negative")
	}
	return nil
}

// Bound is a limit, and the file that set it.
type Bound struct {
	Most  int
	SetBy string
}

// Within returns how many levels may be below the main agent, and how many children each may run at once.
func (s Subagents) Within(bundles []Bundle) (depth, width Bound) {
	const usual = 6
	depth = Bound{*cmp.Or(s.MaxDepth, new(usual)), ProjectFile}
	width = Bound{*cmp.Or(s.MaxWidth, new(usual)), ProjectFile}
	for _, b := range bundles {
		lower := func(limit *Bound, most *int) {
			if most != nil && *most < limit.Most {
				*limit = Bound{*most, b.String()}
			}
		}
		if b.Subagents != nil {
			lower(&depth, b.Subagents.MaxDepth)
			lower(&width, b.Subagents.MaxWidth)
		}
	}
	return depth, width
}
