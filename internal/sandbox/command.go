package sandbox

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
)

// Command is one call.
type Command struct {
	// Argv is the program, found on Env's PATH. If empty, the builtin given to Enter runs.
	Argv []string
	Env  []string
	Dir  string

	Stdin  io.Reader
	Stdout io.Writer
	// Stderr, if nil, shares Stdout's pipe, which keeps the two in order.
	Stderr io.Writer
	// Terminal, if set, is a pty that stands in for all three, or for two if Stderr is set, and controls the program.
	// Without it, the program's controlling terminal is one that reaches nobody.
	Terminal *os.File
	// Devices are nodes to put in /dev, by their path from the spec's Nodes.
	Devices []string
	// View, if set, changes what this call sees.
	View *View
	// JIT lifts the write-and-execute rule for this call.
	JIT bool
	// DryRun enters Dir and looks for the program, but does not start it.
	DryRun bool
	// Early keeps the next call from being readied. Either none is to come, or files which calls must cover may not
	// exist yet.
	Early bool
	// Awaited is set if another call is waiting for this one, so its sandbox is readied meanwhile.
	Awaited bool
	// OnFirstRead, if set, is called once the program has read from its input,
	// which shows that it is past its start-up.
	OnFirstRead func()
}

// WithEnv returns env with more NAME=value entries, which replace those of the same name.
func WithEnv(env []string, more ...string) []string {
	return append(slices.DeleteFunc(slices.Clone(env), func(old string) bool {
		name, _, _ := strings.Cut(old, "=")
		return slices.ContainsFunc(more, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	}), more...)
}

// Getenv returns a variable's value among NAME=value entries, or "". The last entry of that name counts.
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// Reserve is the free space that a call may not use up, so that the log can still be written.
const Reserve = 64 << 20

// ErrCallDied means that a call's first process was killed, and with it the rest.
var ErrCallDied = errors.New("the call's sandbox was killed")
