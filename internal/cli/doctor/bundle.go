package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"chock/internal/base/health"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/session/required"
	"chock/internal/sessionlog"
	"chock/internal/sessionlog/export"
)

// checkBundles gives a row to each bundle, and one to each thing that it holds.
func checkBundles(dirs config.Dirs, bundles []config.Bundle, err error) (checks []health.Check) {
	if err != nil {
		return []health.Check{health.Required("org bundle", "", err)}
	}
	if len(bundles) == 0 {
		return []health.Check{{Name: "org bundle", Detail: "there is no " + config.MachineBundle, Absent: true}}
	}
	for _, b := range bundles {
		checks = append(checks, health.Required("org bundle", b.Path, nil))
		var rules, limits, denied []string
		for _, r := range b.Policy.Rules {
			rules = append(rules, r.String())
		}
		for _, l := range [][2]string{
			{"memory", string(b.Limits.Memory)},
			{"processes", string(b.Limits.Processes)},
			{"file_size", string(b.Limits.FileSize)},
			{"scratch", string(b.Limits.Scratch)},
		} {
			if l[1] != "" {
				limits = append(limits, l[0]+" "+l[1])
			}
		}
		for _, pattern := range b.DenyRead {
			denied = append(denied, string(pattern))
		}
		for _, row := range []struct {
			name  string
			items []string
		}{
			{"policy", rules},
			{"providers", providersOf(b)},
			{"prices", pricesOf(b)},
			{"budget", budgetOf(b)},
			{"subagents", subagentsOf(b)},
			{"limits", limits},
			{"deny_read", denied},
			{"keep_days", keepingOf(b)},
		} {
			if len(row.items) > 0 {
				checks = append(checks,
					health.Check{Name: "org " + row.name, On: true, Detail: text.Line(strings.Join(row.items, ", "))})
			}
		}
		if dir := b.Audit.ExportDir; dir != "" {
			used := required.By(dirs, nil).HasUsed(export.Destination{Path: filepath.Clean(dir)})
			checks = append(checks, health.Required("org audit folder", dir, tryFolder(dir, used)))
		}
		if socket := b.Audit.ExportSyslog; socket != "" {
			conn, err := net.Dial("unixgram", socket)
			checks = append(checks, health.Required("org audit syslog", socket, err))
			if err == nil {
				_ = conn.Close() // nothing was sent
			}
		}
	}
	return checks
}

// tryFolder asks of the nearest folder that exists, since a session makes the rest at a mirror's first use.
func tryFolder(dir string, used bool) error {
	err := unix.Access(dir+"/.", unix.W_OK)
	if errors.Is(err, unix.ENOENT) && !used {
		return tryFolder(filepath.Dir(dir), false)
	} else if err != nil {
		return fmt.Errorf("%s cannot be written: %w", dir, err)
	}
	return nil
}

func budgetOf(b config.Bundle) (bounds []string) {
	if most := b.MaxCost(); most != nil {
		bounds = append(bounds, sessionlog.Dollars(*most)+" for a session")
	}
	if most := b.PerDay(); most != nil {
		bounds = append(bounds, sessionlog.Dollars(*most)+" for a person's day")
	}
	return bounds
}

func providersOf(b config.Bundle) (allowed []string) {
	if b.Providers != nil && len(b.Providers) == 0 {
		return []string{"none is allowed"}
	}
	for _, p := range b.Providers {
		allowed = append(allowed, p.String())
	}
	return allowed
}

func pricesOf(b config.Bundle) (prices []string) {
	for _, p := range b.Prices {
		prices = append(prices, fmt.Sprintf("%s $%v in and $%v out", p.Model, p.Input, p.Output))
	}
	return prices
}

func keepingOf(b config.Bundle) []string {
	if b.Audit.KeepDays == 0 {
		return nil
	}
	return []string{"logs are kept for " + text.Count(b.Audit.KeepDays, "day")}
}

func subagentsOf(b config.Bundle) (bounds []string) {
	s := cmp.Or(b.Subagents, &config.Subagents{})
	if s.MaxDepth != nil {
		bounds = append(bounds, fmt.Sprint("depth ", *s.MaxDepth))
	}
	if s.MaxWidth != nil {
		bounds = append(bounds, fmt.Sprint("width ", *s.MaxWidth))
	}
	return bounds
}
