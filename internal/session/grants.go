package session

import (
	"context"
	"fmt"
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
	"chock/internal/workspace"
)

// grants is what the policy gave of all that the project's files ask for. It is settled before the sandbox is built.
type grants struct {
	// variables are NAME=value entries.
	variables []string
	binds     []workspace.Bound
	// secrets are those among the variables and the bound files.
	secrets *secret.Set
	devices []string
	jit     JIT
	// provides says that nix.build was allowed.
	provides bool
	// servers are those of .mcp that may start, with their variables filled in.
	servers []mcp.Server
	// given holds what the rules said of each action that got a yes.
	given map[string]policy.Decision
	// refusals tell the person what was left out, and why.
	refusals []string
}

// JIT says whether the write-and-execute rule is lifted for a project, and why.
type JIT struct {
	Lifted bool
	Why    string
	// Written says that a rule decided.
	Written bool
}

// DecideJIT goes by a written rule, and with none by the project's files.
func DecideJIT(gate *approval.Gate, project *workspace.Project) JIT {
	q := approval.Question{Action: policy.SandboxJIT}
	switch v, most := gate.Decide(q), gate.Cap(q); {
	case most.Capped:
		return JIT{false, fmt.Sprintf("by the rule %s in %s", most.Rule, most.Layer), true}
	case v.Layer != policy.DefaultLayer:
		return JIT{v.Decision == policy.Allow, fmt.Sprintf("by the rule %s in %s", v.Rule, v.Layer), true}
	case project.JIT != "":
		return JIT{true, "because " + project.JIT + " shows a stack with a JIT", false}
	}
	return JIT{false, "as no file shows a stack with a JIT; sandbox.jit=allow lifts it", false}
}

// resolve asks what must be asked. A subagent asks nothing: it gets those of its parent's grants that its own rules leave it.
func (g *grants) resolve(ctx context.Context, gate *approval.Gate, project *workspace.Project, settings config.Project, parents *grants) error {
	g.jit = DecideJIT(gate, project)
	g.given = map[string]policy.Decision{}
	g.provides = gate.Decide(approval.Question{Action: policy.NixBuild}).Decision == policy.Allow
	if parents != nil && !parents.jit.Lifted {
		g.jit = parents.jit
	}
	permit := func(action, detail string) (_ bool, err error) {
		q := approval.Question{Action: action, Detail: []string{detail}, Logged: true}
		if parents == nil {
			err = gate.Permit(ctx, q)
		} else if then, given := parents.given[action]; !given || gate.Decide(q).Decision.Stricter(then) {
			return false, nil
		}
		if approval.IsRefusal(err) {
			g.refusals = append(g.refusals, "the session goes on without it, but "+err.Error())
			return false, nil
		}
		g.given[action] = gate.Decide(q).Decision
		return err == nil, err
	}
	if err := g.resolveServers(gate, settings.MCP, permit); err != nil {
		return err
	}
	for _, name := range settings.Env {
		value, set := os.LookupEnv(string(name))
		if !set {
			g.refusals = append(g.refusals, fmt.Sprintf("%s asks for $%s, which is not set", config.ProjectFile, name))
		} else if yes, err := permit(name.Action(), fmt.Sprintf("the project asks that the agent's commands get your $%s", name)); err != nil {
			return err
		} else if yes {
			g.variables = append(g.variables, string(name)+"="+value)
		}
	}
	for _, b := range settings.Workspace.Binds {
		found, err := project.Match(b, gitignore.New(".", settings.NotIncluded))
		if err != nil && b.Included { // that file is written for other tools too
			g.refusals = append(g.refusals, "a pattern of "+config.IncludeFile+" was refused: "+err.Error())
		} else if err != nil {
			return exit.Misuse{Err: err}
		}
		found = slices.DeleteFunc(found, func(one workspace.Bound) bool { return slices.ContainsFunc(g.binds, one.Overlaps) })
		if len(found) == 0 {
			continue
		}
		if yes, err := permit(b.Action(), "the project asks that the agent see these, which are not in git: "+text.Some(workspace.Paths(found))); err != nil {
			return err
		} else if yes {
			g.binds = append(g.binds, found...)
		}
	}
	g.findSecrets()
	for _, d := range settings.Devices {
		switch q := (approval.Question{Action: d.Action}); {
		case gate.Decide(q).Decision == policy.Allow:
			g.devices = append(g.devices, d.Action)
		case gate.Cap(q).Capped:
			g.refusals = append(g.refusals, fmt.Sprintf("%s stays out, by the rule %s in %s", d.Action, gate.Cap(q).Rule, gate.Cap(q).Layer))
		default:
			g.refusals = append(g.refusals, d.Action+" stays out, because no rule allows it; "+gate.HowToAllow(q))
		}
	}
	return nil
}

func (g *grants) findSecrets() {
	var found []secret.Secret
	for _, entry := range g.variables {
		name, value, _ := strings.Cut(entry, "=")
		found = append(found, secret.FromVariable(name, value)...)
	}
	for _, b := range g.binds {
		found = append(found, b.Secrets()...)
	}
	for _, server := range g.servers {
		for _, value := range server.Secrets {
			found = append(found, secret.FromVariable(server.Name, value)...)
		}
	}
	g.secrets = secret.NewSet(found)
}
