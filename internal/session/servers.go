package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"chock/internal/agent/mcp"
	"chock/internal/agent/prompt"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/runenv"
	"chock/internal/sandbox"
	"chock/internal/sessionlog"
)

// hostServer returns a server that runs in this session's sandbox, under its policy.
func (s *Session) hostServer(server *mcp.Server) *mcp.Server {
	written := s.settings.MCP[slices.IndexFunc(s.settings.MCP, func(entry config.MCPServer) bool { return entry.Name == server.Name })]
	return &mcp.Server{MCPServer: server.MCPServer, Host: mcp.Host{
		Secrets: server.Secrets, MayJIT: !s.grants.JIT.Written,
		Run: func(ctx context.Context, cmd sandbox.Command) (sandbox.Status, error) {
			cmd.Dir, cmd.Env = s.Project.Root, sandbox.WithEnv(s.tools.Environment(), append(slices.Clip(cmd.Env), "PWD="+s.Project.Root)...)
			return s.env.Sandbox.Run(ctx, cmd)
		},
		Reach: func(ctx context.Context, u *url.URL) (http.RoundTripper, error) {
			way, err := s.env.Proxy.Server(ctx, u, runenv.ConnectQuestion(written))
			if err != nil && ctx.Err() == nil {
				err = mcp.Fault{Err: err}
			}
			return way, err
		},
		Opened: func(jit bool) error {
			return s.log.Append(sessionlog.MCPOpen{Server: written.Name, Command: written.Command, URL: written.URL, JIT: jit})
		},
	}}
}

// connectServers asks all the servers for their tools. One that fails is left out of the run.
func (s *Session) connectServers(ctx context.Context) error {
	if len(s.grants.Servers) == 0 || s.asked {
		return nil
	}
	s.asked = true
	servers, errs := make([]*mcp.Server, len(s.grants.Servers)), make([]error, len(s.grants.Servers))
	for i := range servers {
		servers[i] = s.hostServer(&s.grants.Servers[i])
	}
	if s.parent != nil { // a subagent starts a server only once it calls it
		for _, known := range s.parent.connected {
			if i := slices.IndexFunc(servers, func(own *mcp.Server) bool { return own.Name == known.Name }); i >= 0 {
				servers[i].Tools = known.Tools
				s.addServer(servers[i])
			}
		}
		return nil
	}
	s.Screen.Activity("starting the MCP servers")
	if slices.ContainsFunc(servers, func(server *mcp.Server) bool { return server.URL == "" }) {
		if err := s.tools.Ready(ctx); err != nil {
			return err
		}
		if err := s.tools.EnterShell(ctx); err != nil {
			return err
		}
	}
	s.gate.Yield(func() {
		var listing sync.WaitGroup
		for i, server := range servers {
			listing.Go(func() { errs[i] = server.List(ctx) })
		}
		listing.Wait()
	})
	refusals := s.env.Proxy.TakeRefusals()
	for i, server := range servers {
		if _, fault := errors.AsType[mcp.Fault](errs[i]); !fault {
			s.addServer(server)
			continue
		}
		server.Close()
		s.Screen.Warn(strings.Join(append([]string{fmt.Sprintf("the MCP server %s is left out of this run: %v", server.Name, errs[i])}, refusals...), "\n"))
		s.notices = append(s.notices, prompt.Notice("mcp_"+server.Name, "The MCP server "+server.Name+" did not start, so you lack its tools."))
		errs[i] = nil
	}
	return cmp.Or(errs...)
}

func (s *Session) addServer(server *mcp.Server) {
	room := mcp.MostTools
	for _, other := range s.connected {
		room -= len(other.Tools)
	}
	if len(server.Tools) > room {
		server.Tools = server.Tools[:room]
		s.Screen.Warn(fmt.Sprintf("the agent gets only %d tools of the MCP server %s, as the limit is %d in all; choose them with .tools", room, server.Name, mcp.MostTools))
	}
	s.Screen.Info(fmt.Sprintf("MCP server: %s, with %s", server.Name, text.Count(len(server.Tools), "tool")))
	s.connected, s.tools.Tools = append(s.connected, server), s.tools.Tools.Serving(server)
}
