// Package exit has the errors that decide a program's exit code.
package exit

import (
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

// Misusef words a Misuse.
func Misusef(format string, args ...any) error { return Misuse{fmt.Errorf(format, args...)} }

// Signal is the cause to give a context when a signal stops the run.
type Signal syscall.Signal

func (s Signal) Error() string {
	return fmt.Sprintf("stopped by signal %d (%v)", int(s), syscall.Signal(s))
}

// Code is the exit code that shells use for the signal.
func (s Signal) Code() int { return 128 + int(s) }
