package chockcli

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"chock/internal/config"
	"chock/internal/device"
	"chock/internal/git"
	"chock/internal/provider"
	"chock/internal/sandbox"
	"chock/internal/session"
	"chock/internal/text"
	"chock/internal/toolchain"
	"chock/internal/workspace"
)

// check is one row of the doctor's report.
type check struct {
	Name string `json:"name"`
	On   bool   `json:"on"`
	// Required says that a first run cannot work without it.
	Required bool   `json:"required"`
	Detail   string `json:"detail,omitempty"`
	Remedy   string `json:"remedy,omitempty"`
	// absent marks a row that is off only because there is nothing of the kind.
	absent bool
}

func outcome(name, detail string, err error) check {
	if err != nil {
		detail = err.Error()
	}
	return check{Name: name, On: err == nil, Required: true, Detail: detail}
}

func (a *app) doctorCommand() *cobra.Command {
	return a.listing(&cobra.Command{
		Use: "doctor", Short: "Check that this machine can run a session", Args: cobra.NoArgs,
		Long: "Try each layer of the sandbox for real, and check git, the provider and the project.\n" +
			"Exits 0 if a first run can work, and 2 if not.",
		RunE: a.does(func([]string) error { return a.doctor() }),
	})
}

func (a *app) doctor() (err error) {
	layers, means := a.checkLayers()
	checks := slices.Concat(layers, []check{checkGit(), checkNix(), a.checkProvider()}, a.checkProject(layers, means), []check{checkDevices()})
	ok := !slices.ContainsFunc(checks, func(c check) bool { return c.Required && !c.On })
	if a.json {
		err = printJSON(struct {
			OK     bool    `json:"ok"`
			Checks []check `json:"checks"`
		}{ok, checks})
	} else {
		err = printChecks(checks, ok)
	}
	if err == nil && !ok {
		return exit(2)
	}
	return err
}

func printChecks(checks []check, ok bool) error {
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
		return printLine(b.String() + "\nA first run can work.")
	}
	return printLine(b.String() + "\nA first run cannot work yet.")
}

// checkLayers builds a sandbox where workspaces go, since the filesystem there matters to overlays.
func (a *app) checkLayers() ([]check, sandbox.Means) {
	dir, err := "", os.MkdirAll(a.dirs.State, 0o700)
	if err == nil {
		dir, err = os.MkdirTemp(a.dirs.State, "doctor-")
	}
	if err != nil {
		return []check{outcome("state folder", "", fmt.Errorf("%w; set XDG_STATE_HOME to a folder that you can write", err))}, ""
	}
	defer os.Remove(a.dirs.State) // if it is empty
	defer workspace.RemoveAll(dir)
	lower := filepath.Join(dir, "lower")
	if err := os.Mkdir(lower, 0o700); err != nil {
		return []check{outcome("state folder", "", err)}, ""
	}
	mounts := append(sandbox.Kernel(), sandbox.Mount{Kind: sandbox.CopyOnWrite, Source: lower, Target: "/trial", Layer: filepath.Join(dir, "layer")})
	gaps, means := sandbox.Probe(sandbox.Spec{Mounts: append(mounts, toolchain.System()...), Limits: session.Limits(a.dirs, config.Limits{})})
	var checks []check
	for _, layer := range sandbox.Layers {
		c := check{Name: string(layer), On: true, Required: layer.Required()}
		if i := slices.IndexFunc(gaps, func(g sandbox.Gap) bool { return g.Layer == layer }); i >= 0 {
			c.On, c.Detail, c.Remedy = false, gaps[i].Cause, gaps[i].Remedy()
		}
		checks = append(checks, c)
	}
	return checks, means
}

func checkNix() check {
	if _, err := exec.LookPath("nix"); err != nil {
		return check{Name: "Nix", Detail: "not installed, and not needed", absent: true}
	}
	return check{Name: "Nix", On: true, Detail: "its store is shown read-only, and its daemon is out of reach"}
}

func checkDevices() check {
	var lines []string
	for _, d := range device.Scan() {
		lines = append(lines, text.Line(fmt.Sprintf("%s at /dev/%s %s", strings.Join(d.Actions, " or "), d.Node, d.Product)))
	}
	return check{Name: "devices", On: len(lines) > 0, Detail: cmp.Or(strings.Join(lines, "\n"), "no USB or serial device is attached"), absent: true}
}

func checkGit() check {
	out, err := git.Repo{Dir: "/"}.Run("version")
	var major, minor int
	if _, scanErr := fmt.Sscanf(out, "git version %d.%d", &major, &minor); err == nil && (scanErr != nil || major*1000+minor < 2032) {
		err = fmt.Errorf("%s is too old; install git 2.32 or later", out)
	}
	return outcome("git", out, err)
}

func (a *app) checkProvider() check {
	operator, err := config.LoadOperator(a.dirs)
	if err != nil {
		return outcome("provider", "", err)
	}
	p, err := operator.Provider(a.dirs, "")
	if err != nil {
		return outcome("provider", "", err)
	}
	key, err := p.Credential(a.dirs)
	detail := fmt.Sprintf("%s at %s, model %s", p.Name, p.URL(), cmp.Or(provider.ConfiguredModel(operator, a.dirs, p), "as the server lists it"))
	if key.Secret != "" {
		detail += ", with " + key.String()
	}
	return outcome("provider", detail+"; not contacted, which `chock models` does", err)
}
