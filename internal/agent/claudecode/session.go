package claudecode

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"chock/internal/agent"
	"chock/internal/agent/tool"
	"chock/internal/base/secret"
	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/provider"
	"chock/internal/sandbox"
	"chock/internal/sessionlog"
)

//go:embed guest.txt
var guestRole string

// ReportTool is the tool with which Claude Code gives any report.
const ReportTool = "StructuredOutput"

// Role adds to a system prompt what differs for Claude Code.
func Role(system string, report *tool.Report) string {
	return system + "\n" + strings.ReplaceAll(guestRole, "{{report}}", report.Name)
}

// Job is all that one session is given.
type Job struct {
	// SystemFile is the path, in the sandbox, of the prompt to add to the CLI's own.
	SystemFile, Task string
	Report           *tool.Report
	OnlyReads        bool
	// MaxCost is in USD.
	MaxCost  float64
	MaxTurns int
	Env      []string
	// Secrets are masked in every request.
	Secrets *secret.Set
	// Admit is asked before each request.
	Admit agent.Admit

	Run  func(context.Context, sandbox.Command) (sandbox.Status, error)
	Log  func(...sessionlog.Body) error
	Warn func(string)
}

// Session is one run of the CLI. It is the relay's handler too.
type Session struct {
	cli *CLI
	// requests are those in flight, each holding room.
	requests sync.WaitGroup
	room     chan struct{}
	// server is what the provider said of itself.
	inspected sync.Once
	server    provider.Server

	mu sync.Mutex
	Job
	// ctx is nil unless the CLI is running.
	ctx  context.Context
	stop context.CancelCauseFunc
	transcript
}

// NewSession returns one whose relay refuses everything until Work.
func (c *CLI) NewSession() *Session {
	const mostAtOnce = 8 // a budget can be overrun by the requests in flight
	return &Session{cli: c, room: make(chan struct{}, mostAtOnce), transcript: transcript{called: map[string]bool{}}}
}

// Model returns the model that the first request named.
func (s *Session) Model() string { return cmp.Or(s.model, s.cli.Origin().Model) }

// Run runs the CLI until it has reported. The error says why it stopped short of that.
func (s *Session) Run(ctx context.Context, seat Job) error {
	if _, err := Installed(); err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	s.mu.Lock()
	s.Job = seat
	s.ctx = ctx
	s.stop = stop
	s.mu.Unlock()

	out, feed := io.Pipe()
	heard := make(chan resultLine, 1)
	go func() { heard <- s.readOutput(out) }()
	problems := &text.Last{Limit: 2000}
	status, err := seat.Run(ctx, sandbox.Command{
		Argv:   s.argv(),
		Env:    s.environment(),
		Stdin:  strings.NewReader(seat.Task),
		Stdout: feed,
		Stderr: problems,
	})
	_ = feed.Close()
	end := <-heard
	cause := context.Cause(ctx)

	s.mu.Lock()
	s.ctx = nil
	s.mu.Unlock()
	stop(nil)
	s.requests.Wait()
	if end.Output != nil && cause == nil {
		if err := seat.Report.Give(string(end.Output)); err != nil {
			return &chat.ProviderError{Class: chat.Other, Cause: err.Error()}
		}
		return nil
	}
	if err := cmp.Or(cause, err); err != nil {
		return err
	}
	return s.explain(end, status, problems.String())
}

// explain prefers the provider's last response to the CLI's own error message, because it has more detail.
func (s *Session) explain(end resultLine, status sandbox.Status, problems string) error {
	message := text.Flatten(cmp.Or(strings.Join(end.Errors, "; "), end.Result, problems, end.Subtype), 400)
	switch {
	case end.Subtype != "" && !end.IsError, strings.Contains(end.Subtype, "structured_output"):
		return nil // it only lacks its report
	case s.refusal != nil:
		return fmt.Errorf("%w: %s", agent.ErrRefused, cmp.Or(s.refusal.Explanation, message))
	case s.fault != nil:
		return s.fault
	case end.Subtype != "":
		return &chat.ProviderError{Class: chat.Other, Cause: "claude says: " + message}
	case status.NotStarted != "" || status.Code == 127 || status.Code == 126:
		return &chat.ProviderError{
			Class: Missing,
			Cause: "claude does not start in the sandbox: " + cmp.Or(status.NotStarted, message),
		}
	case status.Limit != "":
		return fmt.Errorf("claude hit the sandbox's %s limit (.limits in chock.zon)", status.Limit)
	case status.WantedWriteExecute:
		return errors.New("claude needs sandbox.jit, which a rule denies")
	case status.Signal != 0:
		return fmt.Errorf("claude was ended by signal %d (%v)", int(status.Signal), status.Signal)
	}
	return fmt.Errorf("claude exited %d with no result: %s", status.Code, message)
}

func (s *Session) argv() []string {
	argv := []string{program, "--print", "--verbose", "--output-format=stream-json", "--no-session-persistence",
		"--strict-mcp-config",
		"--dangerously-skip-permissions", // the sandbox is the boundary
		"--append-system-prompt-file=" + s.SystemFile, "--json-schema=" + string(s.Report.Schema)}
	if s.cli.Model != "" {
		argv = append(argv, "--model="+s.cli.Model)
	}
	switch s.cli.effort {
	case "":
	case "none", "minimal": // the CLI has nothing lower
		argv = append(argv, "--effort=low")
	default:
		argv = append(argv, "--effort="+s.cli.effort)
	}
	if s.OnlyReads { // the work under review must not configure its reviewer
		return append(argv, "--tools=Read,Grep,Glob", "--setting-sources=", "--disable-slash-commands")
	}
	return append(argv, "--disallowed-tools=WebFetch,WebSearch", "--setting-sources=project",
		"--settings="+s.settings())
}
