// Package mcp is the client for a project's Model Context Protocol servers, over stdio or HTTP.
//
// The package never starts a process or dials a host itself. Its caller's [Host] does that, so a server runs in the
// sandbox and connects under the policy. If a server hangs or dies, only that call fails, and the next call starts it
// again.
package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"chock/internal/base/text"
	"chock/internal/config"
)

// MaxMessage bounds what a server sends at once, in bytes.
const MaxMessage = 16 << 20

// Server is one entry of .mcp, with its variables filled in. One goroutine uses it at a time.
type Server struct {
	config.MCPServer
	Host
	// Tools are those that it listed at the start.
	Tools []Tool

	link    *connection
	session *sdk.ClientSession
	// jit is set if it has turned out to need the write-and-execute rule lifted.
	jit bool
	// legacy is set if it has turned out to need the initialize handshake, with no server/discover before it.
	legacy bool
}

// ServerError is a failure of the server's, which costs only the call.
type ServerError struct{ Err error }

func (f ServerError) Error() string { return f.Err.Error() }

func serverErrorf(format string, args ...any) error { return ServerError{fmt.Errorf(format, args...)} }

func (s *Server) limited(ctx context.Context) (context.Context, func()) {
	return context.WithTimeoutCause(ctx, s.Timeout(),
		serverErrorf("it did not answer within %v (.timeout_s in .mcp)", s.Timeout()))
}

// explain ends the connection, and says why a request failed.
func (s *Server) explain(ctx context.Context, err error) error {
	link := s.link
	cause := context.Cause(ctx)
	message := link.lastWords()
	if err = link.cause(err); errors.Is(err, errFlooded) {
		message = "" // its end only followed from that
	}
	s.Close()
	if cause != nil {
		return cause
	}
	return ServerError{errors.New(s.maskSecrets(cmp.Or(message, text.Truncate(err.Error(), 600))))}
}

// List connects, and reads every page of the server's tools.
func (s *Server) List(ctx context.Context) error {
	const mostPages = 200
	if err := s.connect(ctx); err != nil {
		return err
	}
	ctx, cancel := s.limited(ctx)
	defer cancel()
	defer context.AfterFunc(ctx, s.link.cut)()
	params := &sdk.ListToolsParams{}
	for range mostPages {
		page, err := s.session.ListTools(ctx, params)
		if err != nil {
			return s.explain(ctx, err)
		}
		s.add(page.Tools)
		if page.NextCursor == "" {
			return nil
		}
		params = &sdk.ListToolsParams{Cursor: page.NextCursor}
	}
	return serverErrorf("its list of tools has more than %d pages", mostPages)
}

// Call runs a tool.
func (s *Server) Call(ctx context.Context, tool string, args json.RawMessage) (Answer, error) {
	if err := s.connect(ctx); err != nil {
		return Answer{}, err
	}
	limited, cancel := s.limited(ctx)
	defer cancel()
	link := s.link
	// A server that has stopped reading would hold the request's writer for ever.
	answered := make(chan struct{})
	stop := context.AfterFunc(limited, func() {
		select {
		case <-answered:
		case <-time.After(patience):
			link.cut()
		}
	})
	result, err := s.session.CallTool(limited, &sdk.CallToolParams{Name: tool, Arguments: args})
	stop()
	close(answered)
	err = link.cause(err)
	said, isServers := errors.AsType[*jsonrpc.Error](err)
	switch {
	case err == nil:
		return s.read(result), nil
	case ctx.Err() == nil && s.alive(ctx): // it keeps its state
		if isServers {
			err = errors.New(said.Message)
		}
		return Answer{}, cmp.Or(context.Cause(limited),
			error(ServerError{errors.New(s.maskSecrets(text.Cut(err.Error(), 4000)))}))
	}
	return Answer{}, s.explain(limited, err)
}

// patience is how long a server that may be stuck is given for a trifle.
const patience = time.Second

func (s *Server) alive(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer context.AfterFunc(ctx, s.link.cut)()
	_, err := s.session.ListTools(ctx, nil)
	return err == nil && s.link.works()
}

// Close ends the connection, and every process of the server.
func (s *Server) Close() {
	if s.link == nil {
		return
	}
	timer := time.AfterFunc(patience, s.link.cut)
	if s.session != nil {
		_ = s.session.Close() // it may be dead already
	}
	timer.Stop()
	s.link.cut()
	<-s.link.done
	s.link = nil
	s.session = nil
}
