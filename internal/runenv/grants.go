package runenv

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"chock/internal/agent/mcp"
	"chock/internal/base/exit"
	"chock/internal/base/gitignore"
	"chock/internal/base/secret"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/runenv/service"
	"chock/internal/workspace"
)

// Grants holds what the policy allowed of all that the project's settings ask for. It is decided before the sandbox is
// built.
type Grants struct {
	// variables are NAME=value entries.
	variables []string
	Binds     []workspace.Bound
	// Denied lists what tools made and a rule keeps out. DeniedBinds are the paths of the binds that a rule denied.
	Denied, deniedBinds []string
	// direnv holds the variables of the project's .envrc, if any was chosen. Path is what it adds to PATH, if that was.
	direnv map[string]string
	path   string
	// Withheld are the variables whose values the proxy puts into requests.
	Withheld []Withheld
	// Secrets are the withheld values, and the secrets among the variables and the bound files.
	Secrets *secret.Set
	Devices []string
	JIT     JIT
	Debug   Debug
	// System is the image that commands run in, if there is one. ChooseSystem sets it.
	System System
	// NixBuild is set if nix.build was allowed.
	NixBuild bool
	// Services is empty until ResolveServices has run.
	Services service.Plan
	// Servers holds the MCP servers that may start, with their variables filled in.
	Servers []mcp.Server
	// LeftOut says why each of the other servers may not start, by its name.
	LeftOut map[string]error
	// serverSecrets are the secrets that the person has given to those servers.
	serverSecrets []secret.Secret
	// given holds what the rules said of each action that got a yes.
	given map[string]policy.Decision
	// Refusals tell the person what was left out, and why.
	Refusals []string
}

// Resolve asks the gate about all that the project's settings want. For a subagent, parents holds its parent's grants.
// A subagent asks nothing, and gets those of them that its own rules allow.
func Resolve(
	ctx context.Context, gate *approval.Gate, project *workspace.Project, settings config.Project, parents *Grants,
) (Grants, error) {
	var g Grants
	err := g.resolve(ctx, gate, project, settings, parents)
	return g, err
}

// Actions lists the actions that got a yes, in sorted order.
func (g *Grants) Actions() []string { return slices.Sorted(maps.Keys(g.given)) }

func (g *Grants) resolve(
	ctx context.Context, gate *approval.Gate, project *workspace.Project, settings config.Project, parents *Grants,
) error {
	g.JIT = DecideJIT(gate, project)
	g.Debug = DecideDebug(gate)
	g.given = map[string]policy.Decision{}
	g.NixBuild = gate.Decide(approval.Question{Action: policy.NixBuild}).Decision == policy.Allow
	if parents != nil {
		g.System = parents.System
	}
	if parents != nil && !parents.JIT.Lifted {
		g.JIT = parents.JIT
	}
	if parents != nil && !parents.Debug.Allowed {
		g.Debug = parents.Debug
	}
	ask := func(q approval.Question) (_ bool, err error) {
		action := q.Action
		q.Logged = true
		if parents == nil {
			err = gate.Permit(ctx, q)
		} else if then, given := parents.given[action]; !given || gate.Decide(q).Decision.Stricter(then) {
			return false, nil
		}
		if approval.IsRefusal(err) {
			g.Refusals = append(g.Refusals, "the session goes on without it, but "+err.Error())
			return false, nil
		}
		g.given[action] = gate.Decide(q).Decision
		return err == nil, err
	}
	permit := func(action, detail string) (bool, error) {
		return ask(approval.Question{Action: action, Detail: []string{detail}})
	}
	if err := g.resolveSecrets(gate, settings.Secrets, ask); err != nil {
		return err
	}
	if err := g.resolveServers(gate, settings, ask); err != nil {
		return err
	}
	for _, name := range settings.Env {
		if slices.ContainsFunc(settings.Secrets, func(s config.Secret) bool { return s.Name == name }) {
			continue // a secret's value never goes in
		}
		value, set := os.LookupEnv(string(name))
		if !set {
			g.Refusals = append(g.Refusals, fmt.Sprintf("%s asks for $%s, which is not set", config.ProjectFile, name))
		} else if yes, err := permit(name.Action(),
			fmt.Sprintf("the project asks that the agent's commands get your $%s", name)); err != nil {
			return err
		} else if yes {
			g.variables = append(g.variables, string(name)+"="+value)
		}
	}
	if err := g.resolveBinds(gate, project, settings, permit); err != nil {
		return err
	}
	if err := g.resolveDirenv(ctx, project.Root, settings, parents, permit); err != nil {
		return err
	}
	if parents != nil {
		g.inheritServices(gate, project.Root, parents)
	}
	g.findSecrets()
	g.resolveDevices(gate, settings.Devices)
	return nil
}

// resolveBinds decides which paths outside git are brought in. The project's own binds come first, since a denial of
// one holds for the rest too.
func (g *Grants) resolveBinds(
	gate *approval.Gate, project *workspace.Project, settings config.Project, permit permitFunc,
) error {
	for _, b := range settings.Workspace.Binds {
		found, err := project.Match(b, gitignore.New(".", settings.NotIncluded))
		if err != nil && b.Included { // that file is written for other tools too
			g.Refusals = append(g.Refusals, "a pattern of "+config.IncludeFile+" was refused: "+err.Error())
		} else if err != nil {
			return exit.Misuse{Err: err}
		}
		found = slices.DeleteFunc(found,
			func(one workspace.Bound) bool { return slices.ContainsFunc(g.Binds, one.Overlaps) })
		if len(found) == 0 {
			continue
		}
		if yes, err := permit(b.Action(), "the project asks that the agent see these, which are not in git: "+
			text.ListSome(workspace.Paths(found))); err != nil {
			return err
		} else if yes {
			g.Binds = append(g.Binds, found...)
		} else if gate.Decide(approval.Question{Action: b.Action()}).Decision == policy.Deny {
			g.deniedBinds = append(g.deniedBinds, workspace.Paths(found)...)
		}
	}
	g.denyMade(gate, project)
	return g.resolveChosen(gate, project, settings.Workspace.Chosen, permit)
}

func (g *Grants) resolveDevices(gate *approval.Gate, devices []config.Device) {
	for _, d := range devices {
		switch q := (approval.Question{Action: d.Action}); {
		case gate.Decide(q).Decision == policy.Allow:
			g.Devices = append(g.Devices, d.Action)
		case gate.Cap(q).Capped:
			g.Refusals = append(g.Refusals,
				fmt.Sprintf("%s stays out, by %s", d.Action, gate.Cap(q).Source()))
		default:
			g.Refusals = append(g.Refusals, d.Action+" stays out, because no rule allows it; "+gate.HowToAllow(q))
		}
	}
}

func (g *Grants) findSecrets() {
	var found []secret.Secret
	for _, w := range g.Withheld {
		found = append(found, secret.Secret{Name: string(w.Name), Value: w.value})
	}
	for _, entry := range g.variables {
		name, value, _ := strings.Cut(entry, "=")
		if value != (config.Secret{Name: config.EnvName(name)}).Placeholder() {
			found = append(found, secret.FromVariable(name, value)...)
		}
	}
	for _, b := range g.Binds {
		found = append(found, b.Secrets()...)
	}
	g.Secrets = secret.NewSet(slices.Concat(found, g.serverSecrets, g.Services.Secrets))
}
