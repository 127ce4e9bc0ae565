package session

import (
	"context"
	"fmt"
	"net"
	"path/filepath"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/sessionlog"
)

// Away is what a session needs if the person sits at another machine. Its project is then a copy of their checkout.
type Away interface {
	// Host is this machine, as the person names it.
	Host() config.Host
	// Identity says who the person is.
	Identity() sessionlog.Identity
	// Refresh brings the person's commits and edits to the copy, which stays as it is until release is called.
	Refresh(context.Context) (release func(), _ error)
	// Publish lets the person's machine reach a port of the sandbox.
	Publish(port int, connect func() (net.Conn, error))
}

// publishPort opens a port of the sandbox on the loopback of the machine where the person is.
func (s *Session) publishPort(port int) error {
	if s.Away == nil {
		return s.env.Proxy.Publish(s.env.Sandbox, port)
	}
	connect, err := s.env.Proxy.Inward(s.env.Sandbox, port)
	if err == nil {
		s.Away.Publish(port, connect)
	}
	return err
}

// refuseAstray returns an error for a session that is resumed on the wrong one of its two machines. On the laptop its
// workspace is missing. On the host, the laptop's rules would not hold and its work could not go home.
func refuseAstray(o Options) error {
	if o.Resume == nil || o.Away != nil {
		return nil
	}
	if err := RefuseElsewhere(*o.Resume); err != nil {
		return err
	}
	if mirrors, _ := filepath.EvalSymlinks(o.Dirs.Mirrors()); mirrors != "" && text.Within(o.Project.Root, mirrors) {
		return exit.Misusef("session %s was started from another machine; go on with it there: "+
			"chock run --session %[1]s", o.Resume.ID)
	}
	return nil
}

// RefuseElsewhere returns an error if a log is the copy of one that another machine writes.
func RefuseElsewhere(ref sessionlog.Ref) error {
	if host := ref.Host(); host != "" {
		return exit.Misusef("session %s has its workspace on %s; to follow it: chock attach %[1]s\n"+
			"to go on with it, or to take its work: chock run --session %[1]s", ref.ID, text.Line(host))
	}
	return nil
}

// nextStepsAway names only the commands that reach a workspace on another machine.
func (s *Session) nextStepsAway(subcommand string) string {
	next := fmt.Sprintf("the workspace is kept on %s, at %s\nto go on: chock %s--session %s",
		s.Away.Host(), s.ws.Files(), subcommand, s.ID)
	if s.record.WorkspaceUsed {
		next += "\nto take its commits: chock workspace apply " + s.ID
	}
	return next
}
