// Package doctor checks that a session can run on this machine, and says how to fix what fails.
//
// It tries each thing for real, such as building a sandbox, and does not guess from version numbers.
package doctor

import (
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/health"
	"chock/internal/base/text"
	"chock/internal/cli"
	"chock/internal/config"
)

// Session checks the machine, the provider, and the project that the person is in.
func Session(dirs config.Dirs, moreBundles ...string) []health.Check {
	layers, means := checkLayers(dirs)
	bundles, err := config.LoadBundles(moreBundles...)
	return slices.Concat(layers, []health.Check{checkGit(), checkNix(), checkProvider(dirs)},
		checkBundles(dirs, bundles, err), checkProject(dirs, bundles, layers, means), []health.Check{checkDevices()})
}

// Layers checks the sandbox alone.
func Layers(dirs config.Dirs) []health.Check {
	layers, _ := checkLayers(dirs)
	return layers
}

// Print writes the rows, and reports whether a first run can work.
func Print(checks []health.Check, asJSON bool) (ok bool, _ error) {
	ok = !slices.ContainsFunc(checks, func(c health.Check) bool { return c.Required && !c.On })
	if asJSON {
		return ok, cli.PrintJSON(struct {
			OK     bool           `json:"ok"`
			Checks []health.Check `json:"checks"`
		}{ok, checks})
	}
	var b strings.Builder
	for _, c := range checks {
		state := "off"
		if c.On {
			state = "on"
		} else if c.Absent {
			state = "none"
		}
		detail := strings.ReplaceAll(strings.TrimSpace(c.Detail+"\n"+c.Remedy), "\n", "\n"+strings.Repeat(" ", 24))
		b.WriteString(strings.TrimSpace(fmt.Sprintf("%-18s %-4s %s", c.Name, state, text.Escape(detail))) + "\n")
	}
	if !ok {
		return ok, cli.PrintLine(b.String() + "\nA first run cannot work yet.")
	}
	b.WriteString("\nA first run can work.")
	for _, c := range checks {
		if c.Caveat != "" {
			b.WriteString(" " + c.Caveat)
		}
	}
	return ok, cli.PrintLine(b.String())
}
