package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"chock/internal/base/text"
	"chock/internal/base/zon"
	"chock/internal/policy"
)

// MachineBundle is the organisation's bundle for every user of a machine.
const MachineBundle = "/etc/chock/org.zon"

// Bundle is an organisation's ceilings. Each of several holds by itself, so one can only tighten another.
type Bundle struct {
	Policy    Rules         `zon:"policy"`
	Budget    *BundleBudget `zon:"budget"`
	Subagents *Subagents    `zon:"subagents"`
	Limits    Limits        `zon:"limits"`
	DenyRead  []Hidden      `zon:"deny_read"`
	Audit     Audit         `zon:"audit"`

	// Providers is nil if the bundle leaves the choice open. An empty list allows none.
	Providers []AllowedProvider `zon:"providers"`
	// Prices are the least that the models cost, whatever a person's own settings say.
	Prices []Price `zon:"prices"`

	Path, SHA256 string
}

// BundleBudget holds an organisation's ceilings on spending, in USD. One that is nil is not set.
type BundleBudget struct {
	// MaxCost bounds one session.
	MaxCost *float64 `zon:"max_cost"`
	// PerDay bounds all of a person's sessions and tickets on the machine, from one midnight UTC to the next.
	PerDay   *float64 `zon:"per_day"`
	Currency Currency `zon:"currency"`
}

// Check implements zon.Checker.
func (b BundleBudget) Check() error {
	switch {
	case b.MaxCost == nil && b.PerDay == nil:
		return errors.New("a budget needs .max_cost, .per_day or both")
	case b.MaxCost != nil && *b.MaxCost < 0, b.PerDay != nil && *b.PerDay < 0:
		return errors.New(".max_cost and .per_day cannot be negative")
	}
	return nil
}

// Audit names the sinks that must get every log.
type Audit struct {
	ExportDir    string `zon:"export_dir"`
	ExportSyslog string `zon:"export_syslog"`
	// KeepDays is how old a log must be before a person may remove it.
	KeepDays int `zon:"keep_days"`
}

// mostKeepDays is a hundred years, which a time.Duration still holds.
const mostKeepDays = 36_500

// Check implements zon.Checker.
func (a Audit) Check() error {
	if !filepath.IsAbs(cmp.Or(a.ExportDir, "/")) || !filepath.IsAbs(cmp.Or(a.ExportSyslog, "/")) {
		return errors.New("a sink's path must be absolute")
	}
	if a.KeepDays < 0 || a.KeepDays > mostKeepDays {
		return fmt.Errorf(".keep_days must be from 0 to %d", mostKeepDays)
	}
	return nil
}

func (b Bundle) String() string { return "the organisation's bundle " + b.Path }

// MaxCost is the ceiling on one session's cost, or nil.
func (b Bundle) MaxCost() *float64 { return cmp.Or(b.Budget, &BundleBudget{}).MaxCost }

// PerDay is the ceiling on what a person spends in a day, or nil.
func (b Bundle) PerDay() *float64 { return cmp.Or(b.Budget, &BundleBudget{}).PerDay }

// LoadBundles reads the machine's bundle, if it has one, and then others, which must be there.
func LoadBundles(paths ...string) (bundles []Bundle, _ error) {
	if _, err := os.Lstat(MachineBundle); !errors.Is(err, fs.ErrNotExist) {
		paths = append([]string{MachineBundle}, paths...)
	}
	for _, path := range paths {
		path, err := filepath.Abs(path) // a resume may start in another folder
		if err != nil {
			return nil, err
		}
		b := Bundle{Path: path}
		data, err := text.ReadFile(path, zon.MaxSize)
		if err == nil {
			err = zon.Unmarshal(path, data, &b)
		}
		if err != nil {
			return nil, fmt.Errorf("%s cannot be read, and no session starts without it: %w", b, err)
		}
		b.SHA256 = fmt.Sprintf("%x", sha256.Sum256(data))
		bundles = append(bundles, b)
	}
	return bundles, nil
}

// Project reads a project's chock.zon, within the bundles' bounds, and gathers every MCP server that it is to have.
func (o Operator) Project(root string) (Project, error) {
	p, err := LoadProject(root)
	if err != nil {
		return p, err
	}
	p.gatherServers(root, o.MCP)
	own := p.Budget
	for _, b := range o.Bundles {
		switch most := b.MaxCost(); {
		case most == nil:
		case own != nil && own.MaxCost > *most:
			return p, fmt.Errorf("the budget in %s, $%.2f, is above the ceiling of $%.2f in %s; lower .budget.max_cost",
				ProjectFile, own.MaxCost, *most, b)
		case p.Budget == nil || *most < p.Budget.MaxCost:
			p.Budget = &Budget{MaxCost: *most, SetBy: b.String()}
		}
	}
	return p, nil
}

// BudgetedBy returns the first bundle that has a budget, or nil.
func (o Operator) BudgetedBy() *Bundle {
	for _, b := range o.Bundles {
		if b.Budget != nil {
			return &b
		}
	}
	return nil
}

// StandingPolicy returns the rules that hold in every project: the person's own, and the bundles' ceilings.
func (o Operator) StandingPolicy() policy.Policy {
	p := policy.Policy{Operator: o.Policy.Rules}
	for _, b := range o.Bundles {
		p.Ceilings = append(p.Ceilings, policy.Ceiling{Name: policy.Layer(b.String()), Rules: b.Policy.Rules})
	}
	return p
}

// NamesBundle reports whether a flag gave a bundle.
func (o Operator) NamesBundle() bool {
	return slices.ContainsFunc(o.Bundles, func(b Bundle) bool { return b.Path != MachineBundle })
}
