package chock

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"chock/internal/base/text"
	"chock/internal/protocol"
	"chock/internal/session"
	"chock/internal/ui/console"
)

// readTask takes the task from the arguments, from standard input, or from the person at the terminal.
func (a runCommands) readTask(o *session.Options, args []string, noInput bool) error {
	optional := o.Resume != nil && len(args) == 0
	atTerminal := console.IsTerminal(os.Stdin)
	var raw []byte
	var err error
	switch {
	case len(args) > 0:
		raw, err = text.ReadAll(strings.NewReader(strings.Join(args, " ")), "the task", protocol.MaxMessage)
	case noInput:
	case !atTerminal:
		a.Console.Activity("reading the task from standard input")
		raw, err = readInput(a.Ctx, "the task", protocol.MaxMessage)
	case !optional:
		a.Console.Activity("")
		var line string
		line, err = (&console.Terminal{Console: a.Console, In: os.Stdin}).ReadLine(a.Ctx, "What should the agent do? ")
		raw = []byte(line)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if o.Task, err = asText(raw, "the task"); err != nil {
		return err
	}
	if o.Task == "" && !optional {
		return errors.New(`the task is empty; give one: chock run "TASK"`)
	}
	if len(args) > 0 || atTerminal {
		o.Typed = protocol.Mentions(o.Task)
	}
	if len(args) > 0 && !noInput {
		o.Piped, err = a.readPiped()
	}
	return err
}

// readPiped returns what a pipe or a file on standard input holds.
func (a runCommands) readPiped() (string, error) {
	info, err := os.Stdin.Stat()
	if err != nil || info.Mode()&os.ModeDevice != 0 {
		return "", nil //nolint:nilerr // a closed standard input holds nothing
	}
	a.Console.Activity("waiting for standard input to end; -n leaves it unread")
	raw, err := readInput(a.Ctx, "standard input", protocol.MaxMessage)
	if err != nil {
		return "", err
	}
	piped, err := asText(raw, "standard input")
	if piped != "" {
		a.Console.Info(fmt.Sprintf("standard input (%s) goes along with the task; -n leaves it unread",
			text.Size(int64(len(raw)))))
	}
	return piped, err
}

func asText(raw []byte, name string) (string, error) {
	content := strings.TrimSpace(text.Clean(raw))
	if !text.IsText(content) {
		return "", fmt.Errorf("%s is not UTF-8 text; convert it first, with iconv for example", name)
	}
	return content, nil
}

// readInput reads standard input, and gives up on a signal.
func readInput(ctx context.Context, name string, limit int64) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = text.ReadAll(os.Stdin, name, limit)
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
