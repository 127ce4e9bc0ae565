// Package doctor tries what a session needs, and says how to mend what fails.
package doctor

import (
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/text"
	"chock/internal/cli"
	"chock/internal/config"
)

// Check is one row of the doctor's report.
type Check struct {
	Name string `json:"name"`
	On   bool   `json:"on"`
	// Required says that a first run cannot work without it.
	Required bool   `json:"required"`
	Detail   string `json:"detail,omitempty"`
	Remedy   string `json:"remedy,omitempty"`
	// absent marks a row that is off only because there is nothing of the kind.
	absent bool
}

// Outcome is a required row, which is on unless there is an error.
func Outcome(name, detail string, err error) Check {
	if err != nil {
		detail = err.Error()
	}
	return Check{Name: name, On: err == nil, Required: true, Detail: detail}
}

// Session checks the machine, the provider, and the project that the person is in.
func Session(dirs config.Dirs, moreBundles ...string) []Check {
	layers, means := checkLayers(dirs)
	bundles, err := config.LoadBundles(moreBundles...)
	return slices.Concat(layers, []Check{checkGit(), checkNix(), checkProvider(dirs)}, checkBundles(bundles, err), checkProject(dirs, bundles, layers, means), []Check{checkDevices()})
}

// Layers checks the sandbox alone.
func Layers(dirs config.Dirs) []Check {
	layers, _ := checkLayers(dirs)
	return layers
}

// Print writes the rows, and reports whether a first run can work.
func Print(checks []Check, asJSON bool) (ok bool, _ error) {
	ok = !slices.ContainsFunc(checks, func(c Check) bool { return c.Required && !c.On })
	if asJSON {
		return ok, cli.PrintJSON(struct {
			OK     bool    `json:"ok"`
			Checks []Check `json:"checks"`
		}{ok, checks})
	}
	var b strings.Builder
	for _, c := range checks {
		state := "off"
		if c.On {
			state = "on"
		} else if c.absent {
			state = "none"
		}
		detail := strings.ReplaceAll(strings.TrimSpace(c.Detail+"\n"+c.Remedy), "\n", "\n"+strings.Repeat(" ", 24))
		b.WriteString(strings.TrimSpace(fmt.Sprintf("%-18s %-4s %s", c.Name, state, text.Escape(detail))) + "\n")
	}
	if ok {
		return ok, cli.PrintLine(b.String() + "\nA first run can work.")
	}
	return ok, cli.PrintLine(b.String() + "\nA first run cannot work yet.")
}
