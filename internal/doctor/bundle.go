package doctor

import (
	"cmp"
	"fmt"
	"strings"

	"chock/internal/config"
	"chock/internal/sessionlog"
	"chock/internal/text"
)

// checkBundles gives a row to each bundle, and one to each thing that it holds.
func checkBundles(bundles []config.Bundle, err error) (checks []Check) {
	if err != nil {
		return []Check{Outcome("org bundle", "", err)}
	}
	if len(bundles) == 0 {
		return []Check{{Name: "org bundle", Detail: "there is no " + config.MachineBundle, absent: true}}
	}
	for _, b := range bundles {
		checks = append(checks, Outcome("org bundle", b.Path, nil))
		var rules, limits, denied []string
		for _, r := range b.Policy.Rules {
			rules = append(rules, r.String())
		}
		for _, l := range [][2]string{{"memory", string(b.Limits.Memory)}, {"processes", string(b.Limits.Processes)}, {"file_size", string(b.Limits.FileSize)}, {"scratch", string(b.Limits.Scratch)}} {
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
		}{{"policy", rules}, {"budget", budgetOf(b)}, {"subagents", subagentsOf(b)}, {"limits", limits}, {"deny_read", denied}} {
			if len(row.items) > 0 {
				checks = append(checks, Check{Name: "org " + row.name, On: true, Detail: text.Line(strings.Join(row.items, ", "))})
			}
		}
		if sinks := strings.TrimSpace(b.Audit.ExportDir + " " + b.Audit.ExportSyslog); sinks != "" {
			checks = append(checks, Check{Name: "org audit", Required: true, Detail: text.Line("it requires the sinks " + sinks + ", which this version of Chock cannot write")})
		}
	}
	return checks
}

func budgetOf(b config.Bundle) []string {
	if b.Budget == nil {
		return nil
	}
	return []string{sessionlog.Dollars(b.Budget.MaxCost) + " for a session"}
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
