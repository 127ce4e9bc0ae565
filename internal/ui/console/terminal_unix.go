//go:build linux || darwin

package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"chock/internal/protocol"

	"golang.org/x/sys/unix"
)

// Terminal is the person at the keyboard.
type Terminal struct {
	*Console
	// In is where they type.
	In *os.File
}

// Terminal finds the person, or returns nil if nobody could see a question and answer it.
func (c *Console) Terminal(stdin *os.File) *Terminal {
	if IsTerminal(c.err.File) && IsTerminal(stdin) {
		return &Terminal{c, stdin}
	}
	if !IsTerminal(c.err.File) && !IsTerminal(stdin) {
		return nil
	}
	// One of the two is redirected: the task came down a pipe, or messages go to a file.
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	if IsTerminal(c.err.File) {
		return &Terminal{c, tty}
	}
	own := New(c.program, tty, tty)
	own.Options = c.Options
	return &Terminal{own, tty}
}

// Present reports that the user can be asked.
func (t *Terminal) Present() bool { return true }

// Ask puts a question to the user, and waits for the answer.
func (t *Terminal) Ask(ctx context.Context, q protocol.Question) (a protocol.Answer, err error) {
	a = protocol.Answer{By: "terminal", Who: protocol.UserName()}
	if q.Choices == nil {
		a.Name, err = t.answer(ctx, strings.Join(append(slices.Clip(q.Detail), q.Prompt), "\n"))
	} else {
		a.Name, err = t.Choose(ctx, q)
	}
	return a, err
}

// Choose returns the name of one of choices. The end of input is the first choice.
func (t *Terminal) Choose(ctx context.Context, q protocol.Question) (string, error) {
	choices := q.Choices
	t.mu.Lock()
	doing := t.activity
	t.mu.Unlock()
	t.Activity("")
	defer t.Activity(doing)
	defer t.hold()()
	if !q.Shown {
		t.Show(q.Detail)
	}
	keys := make([]string, len(choices))
	help := make([]string, len(choices))
	for i, choice := range choices {
		keys[i] = choice.Key
		help[i] = choice.Key + ": " + choice.Meaning
	}
	keys[0] = strings.ToUpper(keys[0])
	for explain := len(choices) > 2; ; explain = true {
		if explain {
			t.writeMessage(faint, strings.Join(help, " · "))
		}
		// Keys typed before now were not meant for this question.
		if err := discardInput(int(t.In.Fd())); err != nil {
			return choices[0].Name, nil
		}
		typed, err := t.ReadLine(ctx, fmt.Sprintf("%s [%s] ", q.Prompt, strings.Join(keys, "/")))
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		typed = strings.ToLower(strings.TrimSpace(typed))
		if typed == "" || err != nil {
			return choices[0].Name, nil
		}
		for _, choice := range choices {
			if typed == choice.Key || typed == choice.Name {
				return choice.Name, nil
			}
		}
	}
}

func (t *Terminal) answer(ctx context.Context, question string) (string, error) {
	t.Activity("")
	defer t.hold()()
	t.Show(append([]string{"The agent asks (your answer grants nothing):"}, strings.Split(question, "\n")...))
	_ = discardInput(int(t.In.Fd())) // keys typed before were not meant for it
	typed, _ := t.ReadLine(ctx, "Your answer: ")
	return strings.TrimSpace(typed), context.Cause(ctx)
}

// ReadLine shows a prompt and waits for one line, or for ctx to end.
func (t *Terminal) ReadLine(ctx context.Context, prompt string) (string, error) {
	t.prompt(prompt)
	line, err := t.readLine(ctx, func() bool { return true })
	if err != nil {
		fmt.Fprintln(t.err)
	}
	return line, err
}

// NextLine waits for a line without showing a prompt. It reads nothing while the process is a background job,
// which the kernel would suspend for trying.
func (t *Terminal) NextLine(ctx context.Context) (string, error) {
	return t.readLine(ctx, t.inForeground)
}

func (t *Terminal) readLine(ctx context.Context, mayRead func() bool) (string, error) {
	var line []byte
	buf := make([]byte, 4096)
	for ctx.Err() == nil {
		// Polled, because a read that is left waiting would take the next question's answer.
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(t.In.Fd()), Events: unix.POLLIN}}, 100)
		if ready <= 0 && (err == nil || errors.Is(err, unix.EINTR)) {
			continue
		}
		if !mayRead() {
			time.Sleep(100 * time.Millisecond)
			continue
		}
		n, err := t.In.Read(buf)
		line = append(line, buf[:n]...)
		if err != nil {
			break
		}
		if end := strings.IndexAny(string(line), "\r\n"); end >= 0 {
			return string(line[:end]), nil
		}
	}
	return "", cmp.Or(context.Cause(ctx), io.EOF)
}

// ReadSecret is ReadLine without echo.
func (t *Terminal) ReadSecret(ctx context.Context, prompt string) (string, error) {
	fd := int(t.In.Fd())
	modes, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil {
		return "", err
	}
	quiet := *modes
	quiet.Lflag = quiet.Lflag&^unix.ECHO | unix.ECHONL
	if err := unix.IoctlSetTermios(fd, setTermios, &quiet); err != nil {
		return "", err
	}
	secret, err := t.ReadLine(ctx, prompt)
	return secret, errors.Join(err, unix.IoctlSetTermios(fd, setTermios, modes))
}

func (t *Terminal) inForeground() bool {
	group, err := unix.IoctlGetInt(int(t.In.Fd()), unix.TIOCGPGRP)
	return err != nil || group == unix.Getpgrp() // job control applies only to the controlling terminal
}
