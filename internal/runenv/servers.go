package runenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"chock/internal/agent/mcp"
	"chock/internal/agent/mcp/oauth"
	"chock/internal/base/secret"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/sandbox/proxy"
	"chock/internal/workspace"
)

// ConnectQuestion is the question about connecting to an MCP server.
func ConnectQuestion(server config.MCPServer) approval.Question {
	return approval.Question{
		Action:   server.ConnectAction(),
		Serves:   server.ToolAction(""),
		TrustKey: server.TrustKey(),
		Logged:   true,
		Detail: []string{
			fmt.Sprintf("%s names the MCP server %s, at %s", server.Source, server.Name, server.Target()),
		},
	}
}

// ReachServer decides the connection to a server's URL. One of the person's own asks only if a rule says so.
func ReachServer(ctx context.Context, p *proxy.Proxy, server config.MCPServer, u *url.URL) (http.RoundTripper, error) {
	itself := approval.Question{Action: server.ConnectAction(), TrustKey: server.TrustKey()} // and not its tools
	noRule := p.Gate.Decide(itself).Layer == policy.DefaultLayer
	return p.Server(ctx, u, ConnectQuestion(server), server.Own() && noRule)
}

// ServerLogin returns the person's login to a server, or nil for one that has no URL.
// A project's server has its login in that repository alone, so it never gets the token of another's.
func ServerLogin(
	dirs config.Dirs, project *workspace.Project, server config.MCPServer, p *proxy.Proxy,
) (_ *oauth.Login, err error) {
	if server.URL == "" {
		return nil, nil
	}
	var repo config.Repository
	if !server.Own() {
		if repo, err = project.Repository(dirs); err != nil {
			return nil, err
		}
	}
	address, err := url.Parse(server.URL)
	return &oauth.Login{
		Name: server.Name,
		URL:  server.URL,
		Path: dirs.ServerLogin(repo, server.Name),
		Reach: func(ctx context.Context, named *url.URL) (http.RoundTripper, error) {
			return p.NamedBy(ctx, address, named, ConnectQuestion(server))
		},
	}, err
}

// GuardsSecret reports whether a granted server is one of the person's own that takes a secret into the sandbox.
func GuardsSecret(server *mcp.Server) bool {
	return server.Own() && server.URL == "" && len(server.Secrets) > 0
}

// leftOut is why one server may not start. It does not stop the session.
type leftOut string

func (l leftOut) Error() string { return string(l) }

// resolveServers fills in each server's variables, as far as the policy lets it have them.
func (g *Grants) resolveServers(
	gate *approval.Gate, settings config.Project, ask func(approval.Question) (bool, error),
) error {
	g.Refusals = append(g.Refusals, settings.ServerFiles.LeftOut...)
	g.LeftOut = map[string]error{}
	for _, entry := range settings.MCP {
		server, secrets, err := resolveServer(gate, entry, ask)
		if _, refused := errors.AsType[leftOut](err); refused || errors.Is(err, config.ErrUnset) {
			g.LeftOut[entry.Name] = err
			g.Refusals = append(g.Refusals, fmt.Sprintf("the MCP server %s is left out, as %v", entry.Name, err))
			continue
		}
		if err != nil {
			return err
		}
		g.Servers = append(g.Servers, server)
		g.serverSecrets = append(g.serverSecrets, secrets...)
	}
	return nil
}

// resolveServer also returns the secrets of the person's that the server gets.
func resolveServer(
	gate *approval.Gate, entry config.MCPServer, ask func(approval.Question) (bool, error),
) (server mcp.Server, secrets []secret.Secret, err error) {
	connect := ConnectQuestion(entry)
	if v := gate.Decide(connect); v.Decision == policy.Deny {
		return server, nil, leftOut(v.Source() + " denies it")
	}
	server.Secrets = entry.WrittenSecrets()
	if entry.Own() { // a project must not choose what is hidden from the log
		for _, value := range server.Secrets {
			secrets = append(secrets, secret.Secret{Name: entry.Name, Value: value})
		}
	}
	var given []config.EnvName
	server.MCPServer, err = entry.Expand(func(name config.EnvName) (string, error) {
		value, err := name.Value()
		if err != nil || slices.Contains(given, name) {
			return value, err
		}
		if err := permitVariable(gate, entry, name, ask); err != nil {
			return "", err
		}
		given = append(given, name)
		server.Secrets = append(server.Secrets, value)
		secrets = append(secrets, secret.FromVariable(entry.Name, value)...)
		return value, nil
	})
	if err != nil || !GuardsSecret(&server) {
		return server, secrets, err
	}
	connect.Detail = []string{
		fmt.Sprintf("your MCP server %s (%s) takes a variable or a secret of yours into the sandbox",
			entry.Name, entry.Target()),
		"it shares its home folder and caches there with this project's code, which could get at the value",
	}
	if yes, err := ask(connect); !yes {
		return server, nil, cmp.Or(err, error(leftOut("it may not take your secret into this project's sandbox")))
	}
	return server, secrets, nil
}

// permitVariable decides whether a server gets a variable. The person's own servers are not asked about,
// since a yes to the action would hold for the project too. A rule that denies or caps it still counts.
func permitVariable(
	gate *approval.Gate, entry config.MCPServer, name config.EnvName, ask func(approval.Question) (bool, error),
) error {
	q := approval.Question{Action: name.Action(), Detail: []string{
		fmt.Sprintf("%s asks that its MCP server %s (%s) get your $%s", entry.Source, entry.Name, entry.Target(), name),
	}}
	if entry.Own() && gate.Decide(q).Decision != policy.Deny && !gate.Cap(q).Capped {
		return nil
	}
	if yes, err := ask(q); !yes {
		return cmp.Or(err, error(leftOut("a variable that it needs was not given")))
	}
	return nil
}
