package doctor

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/health"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/provider"
	"chock/internal/runenv"
	"chock/internal/sandbox"
	"chock/internal/sandbox/device"
	"chock/internal/workspace"
)

// checkLayers builds a sandbox where workspaces go, since the filesystem there matters to overlays.
func checkLayers(dirs config.Dirs) ([]health.Check, sandbox.Means) {
	dir := ""
	err := os.MkdirAll(dirs.State, 0o700)
	if err == nil {
		dir, err = os.MkdirTemp(dirs.State, "doctor-")
	}
	if err != nil {
		return []health.Check{
			health.Required("state folder", "",
				fmt.Errorf("%w; set XDG_STATE_HOME to a folder that you can write", err)),
		}, ""
	}
	defer os.Remove(dirs.State) // if it is empty
	defer workspace.RemoveAll(dir)
	gaps, means, err := runenv.Probe(dirs, dir)
	if err != nil {
		return []health.Check{health.Required("state folder", "", err)}, ""
	}
	var checks []health.Check
	for _, layer := range sandbox.Layers {
		c := health.Check{Name: string(layer), On: true, Required: layer.Required()}
		if i := slices.IndexFunc(gaps, func(g sandbox.Gap) bool { return g.Layer == layer }); i >= 0 {
			c.On = false
			c.Detail = gaps[i].Cause
			c.Remedy = gaps[i].Remedy()
		}
		checks = append(checks, c)
	}
	return checks, means
}

func checkNix() health.Check {
	if _, err := exec.LookPath("nix"); err != nil {
		return health.Check{Name: "Nix", Detail: "not installed, and not needed", Absent: true}
	}
	return health.Check{
		Name: "Nix",
		On:   true,
		Detail: "flakes are built in the sandbox, on a copy-on-write view of its store; " +
			"nix.build=allow lets the agent add packages",
	}
}

func checkDevices() health.Check {
	var lines []string
	for _, d := range device.Scan() {
		lines = append(lines,
			text.Line(fmt.Sprintf("%s at /dev/%s %s", strings.Join(d.Actions, " or "), d.Node, d.Product)))
	}
	return health.Check{
		Name:   "devices",
		On:     len(lines) > 0,
		Detail: cmp.Or(strings.Join(lines, "\n"), "no USB or serial device is attached"),
		Absent: true,
	}
}

func checkGit() health.Check {
	out, err := git.Repo{Dir: "/"}.Run("version")
	var major, minor int
	if _, scanErr := fmt.Sscanf(out, "git version %d.%d",
		&major, &minor); err == nil && (scanErr != nil || major*1000+minor < 2032) {
		err = fmt.Errorf("%s is too old; install git 2.32 or later", out)
	}
	return health.Required("git", out, err)
}

func checkProvider(dirs config.Dirs) health.Check {
	operator, err := config.LoadOperator(dirs)
	if err != nil {
		return health.Required("provider", "", err)
	}
	p, err := operator.Provider(dirs, "")
	if err != nil {
		return health.Required("provider", "", err)
	}
	key, err := p.Credential(dirs)
	detail := fmt.Sprintf("%s at %s, model %s",
		p.Name, p.URL(), cmp.Or(provider.ConfiguredModel(operator, dirs, p), "as the server lists it"))
	if err == nil {
		err = provider.NewClient(operator, p, key).Permit(provider.ConfiguredModel(operator, dirs, p))
	}
	if key.Source != "" {
		detail += ", with " + key.String()
	}
	return health.Required("provider", detail+"; not contacted, which `chock models` does", err)
}
