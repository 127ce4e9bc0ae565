//go:build !linux && !darwin

package sessionlog

import (
	"errors"
	"os"
)

// Only Linux runs sessions, so here a log is never written and never held.

var errNeedsLinux = errors.New("writing a log needs Linux")

func lock(*os.File) error { return errNeedsLinux }

func locked(*os.File) (bool, error) { return false, nil }

// Duplicate is refused.
func Duplicate(*os.File) (*os.File, error) { return nil, errNeedsLinux }
