package link

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"chock/internal/base/exit"
	"chock/internal/base/release"
	"chock/internal/base/text"
	"chock/internal/config"
)

// Command is the hidden command of chock that serves a link on its standard input and output.
const Command = "link"

// The host says these before it carries streams. Whatever a shell's start-up files print comes before them.
const (
	greetingMark = "chock-host:"
	readyMark    = "chock-link:"
	// Ready is the line that Command prints first.
	Ready = readyMark + " " + revision
)

// revision changes with the messages, since two builds from a clone can have the same version.
const revision = "1"

// mostNoise bounds what a shell may print before the greeting.
const mostNoise = 1 << 20

// hostScript finds chock on a PATH that no login has set, says what it found, and starts it. It has no single quote,
// backslash, line break or exclamation mark, so that every login shell passes it to sh unchanged.
const hostScript = `c=$(PATH="$HOME/.local/bin:$PATH:$HOME/go/bin:/usr/local/bin"; command -v chock) || ` +
	`c=$("$SHELL" -lc "command -v chock" </dev/null 2>/dev/null | tail -n 1); echo; ` +
	`echo "` + greetingMark + ` $(uname -sm) $("$c" version </dev/null 2>/dev/null)"; exec "$c" ` + Command

// SSH is a running ssh, at whose other end the same version of chock waits to be told a session.
type SSH struct {
	host     config.Host
	cmd      *exec.Cmd
	in, out  *os.File
	reader   *bufio.Reader
	stderr   text.Last
	ended    chan struct{}
	stopOnce sync.Once
}

// Dial starts the person's ssh. Unless mayPrompt is set, ssh fails where it would ask for a password or a yes.
func Dial(ctx context.Context, host config.Host, mayPrompt bool) (*SSH, error) {
	if err := host.Check(); err != nil {
		return nil, exit.Misuse{Err: err}
	}
	program, err := exec.LookPath("ssh")
	if err != nil {
		return nil, exit.Misusef("a session on %s needs ssh, which is not on PATH; install OpenSSH's client", host)
	}
	s := &SSH{host: host, stderr: text.Last{Limit: 2000}, ended: make(chan struct{})}
	if err := s.start(program, sshArgs(host, mayPrompt)); err != nil {
		return nil, fmt.Errorf("ssh cannot be started: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = s.Close() })()
	if err := s.greet(); err != nil {
		_ = s.Close()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, exit.Misuse{Err: err}
	}
	return s, nil
}

// sshArgs turn off what the person's configuration may set for a login: the host gets no agent, display or port.
func sshArgs(host config.Host, mayPrompt bool) []string {
	args := []string{
		"-T", "-a", "-x", "-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none", "-o", "ServerAliveInterval=15",
	}
	if !mayPrompt {
		args = append(args, "-o", "BatchMode=yes")
	}
	return append(args, "--", string(host), "sh -c '"+hostScript+"'")
}

// start runs ssh with Ctrl-C ignored. It must stay in the terminal's foreground to ask for a password, and the link
// must outlast a Ctrl-C to stop the session.
func (s *SSH) start(program string, args []string) error {
	stdin, in, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	out, stdout, err := os.Pipe()
	if err != nil {
		return errors.Join(err, in.Close())
	}
	defer stdout.Close()
	s.in = in
	s.out = out
	s.reader = bufio.NewReaderSize(out, maxChunk)
	s.cmd = exec.Command("/bin/sh", append([]string{"-c", `trap "" INT QUIT; exec "$0" "$@"`, program}, args...)...)
	s.cmd.Stdin = stdin
	s.cmd.Stdout = stdout
	s.cmd.Stderr = &s.stderr
	s.cmd.WaitDelay = 100 * time.Millisecond // a shared connection's master keeps the pipe of errors open
	if err := s.cmd.Start(); err != nil {
		return errors.Join(err, in.Close(), out.Close())
	}
	go func() {
		_ = s.cmd.Wait() // its message says more than its status
		close(s.ended)
	}()
	return nil
}

func (s *SSH) greet() error {
	greeting, err := s.lineAfter(greetingMark)
	if err != nil {
		return fmt.Errorf("%s cannot be reached: %s\ncheck that this works: ssh %s true",
			s.host, s.complaint(err), text.ShellWord(string(s.host)))
	}
	found := parseGreeting(greeting)
	if err := found.check(s.host, release.Version()); err != nil {
		return err
	}
	theirs, err := s.lineAfter(readyMark)
	if err != nil {
		return fmt.Errorf("the chock on %s did not answer: %s\nif it is another build than this one, %s",
			s.host, s.complaint(err), found.howToInstall(s.host, release.Version()))
	}
	if theirs != revision {
		return fmt.Errorf("the chock on %s is another build than this one\n%s",
			s.host, found.howToInstall(s.host, release.Version()))
	}
	return nil
}

// lineAfter skips to the line that starts with a mark, and returns the rest of it.
func (s *SSH) lineAfter(mark string) (string, error) {
	for skipped := 0; skipped < mostNoise; {
		line, err := s.reader.ReadSlice('\n')
		if rest, found := strings.CutPrefix(string(line), mark); found && err == nil {
			return strings.TrimSpace(rest), nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return "", err
		}
		skipped += len(line)
	}
	return "", fmt.Errorf("its shell printed over %s", text.Size(mostNoise))
}

// complaint returns what ssh said as it ended, or else the error in reading from it.
func (s *SSH) complaint(readErr error) string {
	if !errors.Is(readErr, io.EOF) {
		return readErr.Error()
	}
	select {
	case <-s.ended:
	case <-time.After(time.Second):
	}
	if said := strings.TrimSpace(strings.ReplaceAll(s.stderr.String(), "\r", "")); said != "" {
		return text.Escape(text.Valid(said))
	}
	return "ssh ended without a word"
}

// Alive reports whether ssh is still running.
func (s *SSH) Alive() bool {
	select {
	case <-s.ended:
		return false
	default:
		return true
	}
}

// Join names the session, and returns the link to the process that keeps it. Closing the link ends ssh.
func (s *SSH) Join(session string) *Link {
	_, _ = io.WriteString(s.in, session+"\n") // the link's first call reports a lost connection
	return AtLaptop(s)
}

func (s *SSH) Read(p []byte) (int, error)  { return s.reader.Read(p) }
func (s *SSH) Write(p []byte) (int, error) { return s.in.Write(p) }

// Close ends ssh.
func (s *SSH) Close() error {
	s.stopOnce.Do(func() {
		_ = s.in.Close()
		_ = s.out.Close()
		_ = s.cmd.Process.Signal(syscall.SIGTERM) // it may have ended
		select {
		case <-s.ended:
		case <-time.After(time.Second):
			_ = s.cmd.Process.Kill()
		}
	})
	return nil
}
