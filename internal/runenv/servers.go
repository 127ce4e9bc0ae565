package runenv

import (
	"cmp"
	"errors"
	"fmt"

	"chock/internal/agent/mcp"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
)

// ConnectQuestion is the question about connecting to an MCP server.
func ConnectQuestion(server config.MCPServer) approval.Question {
	return approval.Question{
		Action:   server.ConnectAction(),
		Serves:   server.ToolAction(""),
		TrustKey: server.TrustKey(),
		Logged:   true,
		Detail:   []string{fmt.Sprintf("the project names the MCP server %s, at %s", server.Name, server.URL)},
	}
}

// resolveServers fills in each server's variables, as far as the policy lets the project have them.
func (g *Grants) resolveServers(
	gate *approval.Gate, servers []config.MCPServer, permit func(action, detail string) (bool, error),
) error {
	errWithheld := errors.New("a variable that it needs was not given")
	for _, entry := range servers {
		if v := gate.Decide(ConnectQuestion(entry)); v.Decision == policy.Deny {
			g.Refusals = append(g.Refusals,
				fmt.Sprintf("the MCP server %s is left out, by the rule %s in %s", entry.Name, v.Rule, v.Layer))
			continue
		}
		var server mcp.Server
		var err error
		given := map[config.EnvName]bool{}
		server.MCPServer, err = entry.Expand(func(name config.EnvName) (string, error) {
			value, err := name.Value()
			if err != nil || given[name] {
				return value, err
			}
			to := cmp.Or(entry.URL, text.ShellWords(entry.Command))
			given[name], err = permit(name.Action(),
				fmt.Sprintf("the project asks that its MCP server %s (%s) get your $%s", entry.Name, to, name))
			if !given[name] {
				return "", cmp.Or(err, errWithheld)
			}
			server.Secrets = append(server.Secrets, value)
			return value, nil
		})
		switch {
		case errors.Is(err, errWithheld) || errors.Is(err, config.ErrUnset):
			g.Refusals = append(g.Refusals, fmt.Sprintf("the MCP server %s is left out, as %v", entry.Name, err))
		case err != nil:
			return err
		default:
			g.Servers = append(g.Servers, server)
		}
	}
	return nil
}
