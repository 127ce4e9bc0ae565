package session

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"chock/internal/agent/guest"
	"chock/internal/base/exit"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/provider"
	"chock/internal/runenv"
	"chock/internal/sessionlog"
)

// admitGuest opens the way from another coding agent to its providers, and has the proxy add the person's keys.
// Starting that agent is the person's yes to both, so only their own denials and the bundles can refuse.
func (op *opener) admitGuest(ctx context.Context) error {
	s := op.s
	if s.Program == nil || s.Program.Guest == nil {
		return nil
	}
	g := s.Program.Guest
	if s.grants.JIT.Written && !s.grants.JIT.Lifted {
		s.Screen.Warn(g.Name + " may not start, because the write-and-execute rule holds, " + s.grants.JIT.Why)
	} else if !s.grants.JIT.Lifted {
		s.grants.JIT = runenv.JIT{Lifted: true, Why: "because " + g.Name + " and its tools have a JIT"}
	}
	routes, err := allowedRoutes(g, s.Operator)
	if err != nil {
		return exit.Misused(err)
	}
	for _, route := range routes {
		for _, server := range route.Servers {
			action, err := runenv.ConnectAction(server)
			if err != nil {
				return exit.Misusef("%s's provider cannot be reached: %w", g.Name, err)
			}
			op.allowForRun(action)
		}
		if route.Key.Value == "" {
			continue
		}
		q := approval.Question{Action: policy.Secret + route.Key.Name, Logged: true}
		op.allowForRun(q.Action)
		if err := s.gate.Permit(ctx, q); approval.IsRefusal(err) {
			s.grants.Refusals = append(s.grants.Refusals, g.Name+" goes without a key, because "+err.Error())
		} else if err != nil {
			return err
		} else {
			s.grants.Withhold(route.Key, route.Servers)
		}
	}
	return nil
}

// allowedRoutes returns an agent's ways to the servers that the bundles know. The proxy refuses the others.
func allowedRoutes(g *guest.Launch, o config.Operator) (routes []guest.Route, _ error) {
	allowance := provider.AllowanceOf(o)
	var refusal error
	for _, route := range g.Routes {
		route.Servers = slices.DeleteFunc(slices.Clone(route.Servers), func(server *url.URL) bool {
			if allowance.Knows(server) {
				return false
			}
			refusal = allowance.Permit(provider.Outgoing{URL: server})
			return true
		})
		if len(route.Servers) > 0 {
			routes = append(routes, route)
		}
	}
	if routes == nil && refusal != nil {
		return nil, fmt.Errorf("%s has no provider that it may use: %w", g.Name, refusal)
	}
	return routes, nil
}

// allowForRun acts as /allow does, unless a flag of this run or of the last says something stricter.
func (op *opener) allowForRun(action string) {
	s := op.s
	tightens := func(r policy.Rule) bool { return r.Decision != policy.Allow && r.Action.Matches(action) }
	if slices.ContainsFunc(slices.Concat(s.Rules, op.kept), tightens) {
		return
	}
	allowed := sessionlog.PolicyAllow{Action: action}
	s.gate.Fold(sessionlog.Event{Body: allowed}) // the sandbox is built before the log begins
	op.events = append(op.events, allowed)
}

// guest says what Chock does and does not do for another coding agent.
func (an announcer) guest(g *guest.Launch) {
	an.s.Screen.Info(g.Name + " runs with its own prompts and sandbox off, inside Chock's")
	for _, warning := range g.Warnings {
		an.s.Screen.Warn(warning)
	}
}

// describe adds to a sandbox's configuration what another agent needs there. Any other program gets exactly the
// sandbox of Chock's own agent, so that its result says what works there.
func (p *Program) describe(c *runenv.Config) {
	if p != nil && p.Guest != nil {
		c.Program = p.Guest.Argv[0]
		c.HomeFiles = p.Guest.Files
	}
}

// addMeter has the proxy count what a session's program spends.
func (pr *programRunner) addMeter(c *runenv.Config) {
	s := pr.s
	if s.Program == nil {
		return
	}
	pr.meter.s = s
	c.Meter = &pr.meter
	if s.Program.Guest == nil {
		return
	}
	isBound := s.settings.Budget != nil || s.Operator.Bundles != nil
	for _, route := range s.Program.Guest.Routes {
		for _, server := range route.Servers {
			// Ending a connection's TLS takes trust in the server's certificate, which only the agent may have.
			if isBound || route.Key.Value != "" || server.Scheme == "http" {
				c.Metered = append(c.Metered, server)
			}
		}
	}
}
