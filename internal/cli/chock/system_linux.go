package chock

import "github.com/spf13/cobra"

// needsSandbox returns an error if this system cannot run a session itself.
func needsSandbox() error { return nil }

// leaveToLinux makes the commands that need a sandbox say so, on a system that has none.
func (a *app) leaveToLinux(*cobra.Command) {}
