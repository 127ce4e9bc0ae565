// Package exit defines the errors that decide a program's exit code.
//
// Code deep in a program wraps an error in [Misuse], or cancels a context with a [Signal], and only main turns that
// into a number with [CodeOf].
package exit

import (
	"errors"
	"fmt"
	"syscall"
)

// Code ends the program with a code, its reason having been told already.
type Code int

func (c Code) Error() string { return fmt.Sprint("exit code ", int(c)) }

// Misuse is a bad command line or configuration: nothing ran.
type Misuse struct{ Err error }

func (m Misuse) Error() string { return m.Err.Error() }
func (m Misuse) Unwrap() error { return m.Err }

// Misused marks an error, if there is one, as a Misuse.
func Misused(err error) error {
	if err == nil {
		return nil
	}
	return Misuse{err}
}

// Misusef describes a Misuse.
func Misusef(format string, args ...any) error { return Misuse{fmt.Errorf(format, args...)} }

// AuditGap is the refusal of something because a sink that an organisation requires is down, or lacks a log.
type AuditGap struct{ Err error }

func (g AuditGap) Error() string { return g.Err.Error() }
func (g AuditGap) Unwrap() error { return g.Err }

// Signal is the cause to give a context when a signal stops the run.
type Signal syscall.Signal

func (s Signal) Error() string {
	return fmt.Sprintf("stopped by signal %d (%v)", int(s), syscall.Signal(s))
}

// Code is the exit code that shells use for the signal.
func (s Signal) Code() int { return 128 + int(s) }

// The exit codes of errors.
const (
	MisuseCode   = 1
	FaultCode    = 2
	AuditGapCode = 9
)

// CodeOf returns the exit code for an error that is not nil.
func CodeOf(err error) int {
	if signal, ok := errors.AsType[Signal](err); ok {
		return signal.Code()
	}
	if _, ok := errors.AsType[AuditGap](err); ok {
		return AuditGapCode
	}
	if _, ok := errors.AsType[Misuse](err); ok {
		return MisuseCode
	}
	return FaultCode
}

// WithCode is the inverse of CodeOf, for an error that reached a client as a code and a message.
func WithCode(code int, err error) error {
	switch {
	case code == MisuseCode:
		return Misuse{err}
	case code == AuditGapCode:
		return AuditGap{err}
	case code > 128:
		return Signal(code - 128)
	default:
		return err
	}
}
