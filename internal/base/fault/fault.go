// Package fault names the steps at which the machine can fail, so that a test can make each one fail in turn.
package fault

import (
	"errors"
	"strings"
	"syscall"
)

// Hook is called before each step, and its error stands for the step's own. Only tests set it.
var Hook func(step string) error

// Step is called just before something that needs the disk or starts git.
func Step(name string) error {
	if Hook == nil {
		return nil
	}
	return Hook(name)
}

// NoSpace reports whether a full disk or a quota caused err. Git reports that only in its message.
func NoSpace(err error) bool {
	if err == nil {
		return false
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return true
	}
	message := strings.ToLower(err.Error())
	for _, sign := range []string{"no space left on device", "disk quota exceeded", "out of diskspace"} {
		if strings.Contains(message, sign) {
			return true
		}
	}
	return false
}
