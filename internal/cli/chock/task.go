package chock

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"chock/internal/base/text"
	"chock/internal/protocol"
	"chock/internal/ui/console"
)

func (a runCommands) task(args []string, optional bool) (task string, err error) {
	var raw []byte
	switch {
	case len(args) > 0:
		raw, err = text.ReadAll(strings.NewReader(strings.Join(args, " ")), "the task", protocol.MaxMessage)
	case !console.IsTerminal(os.Stdin):
		a.Console.Activity("reading the task from standard input")
		raw, err = readInput(a.Ctx, "the task", protocol.MaxMessage)
	case !optional:
		a.Console.Activity("")
		task, err = (&console.Terminal{Console: a.Console, In: os.Stdin}).ReadLine(a.Ctx, "What should the agent do? ")
		raw = []byte(task)
	}
	task = strings.TrimSpace(text.Clean(raw))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return "", err
	case !utf8.ValidString(task) || strings.Contains(task, "\x00"):
		return "", errors.New("the task is not UTF-8 text; convert it first, with iconv for example")
	case task == "" && (!optional || len(args) > 0):
		return "", errors.New(`the task is empty; give one: chock run "TASK"`)
	}
	return task, nil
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
