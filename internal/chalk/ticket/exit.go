package ticket

import (
	"errors"
	"fmt"

	"chock/internal/base/exit"
)

// The exit codes. A signal gives 128 plus its number instead.
const (
	ExitFailed    = 1
	ExitUsage     = 2
	ExitDetention = 3
	ExitNotReady  = 4
)

// NotReady is an error that stopped a command before anything was spent on loops.
type NotReady struct{ Err error }

func (n NotReady) Error() string { return n.Err.Error() }

func (n NotReady) Unwrap() error { return n.Err }

func notReady(err error) error {
	if err == nil {
		return nil
	}
	return NotReady{err}
}

func notReadyf(format string, args ...any) error { return NotReady{fmt.Errorf(format, args...)} }

// ExitCode returns the exit code for a command that ended with err.
func ExitCode(err error) int {
	signal, signalled := errors.AsType[exit.Signal](err)
	_, unready := errors.AsType[NotReady](err)
	_, misused := errors.AsType[exit.Misuse](err)
	_, held := errors.AsType[exit.AuditGap](err)
	_, detained := errors.AsType[*failure](err)
	switch {
	case err == nil:
		return 0
	case signalled:
		return signal.Code()
	case unready || misused || held:
		return ExitNotReady
	case detained:
		return ExitDetention
	}
	return ExitFailed
}

// withAdvice is an error with its own `next:` line.
type withAdvice struct {
	error
	next string
}

func (a withAdvice) Unwrap() error { return a.error }
