package sandbox

import (
	"syscall"
)

// The names that the binary is run again under.
const (
	holderName = "chock-sandbox"
	callName   = "chock-call"
	probeName  = "chock-probe"
)

// The messages are gob, not JSON, because paths and arguments need not be UTF-8.

// ready answers the first message to a holder or a call.
type ready struct {
	Err     string
	Missing []Gap
}

// confinement is the first message to a call.
type confinement struct {
	Mounts []Mount
	Access access
	// Root says that the user is root outside, where the kernel's own files
	// in /proc are writable without any capability.
	Root bool
}

// request is the second message to a call.
type request struct {
	Argv, Env   []string
	Dir         string
	MergeOutput bool
	Terminal    bool
}

// Status is how a call ended.
type Status struct {
	Code   int
	Signal syscall.Signal
	// NotStarted says why the program never ran.
	NotStarted string
}

// OK reports whether the program ran and exited with 0.
func (s Status) OK() bool { return s == Status{} }

// Layer names a part of the boundary.
type Layer string

// The layers. Without the last three, a sandbox is still a real boundary.
const (
	UserNamespace    Layer = "user namespace"
	MountNamespace   Layer = "mount namespace"
	PIDNamespace     Layer = "PID namespace"
	IPCNamespace     Layer = "IPC namespace"
	NetworkNamespace Layer = "network namespace"
	Root             Layer = "private root"
	Landlock         Layer = "Landlock"
	Seccomp          Layer = "seccomp"
	Overlay          Layer = "overlay"
)

// Gap is a layer that this machine could not give.
type Gap struct {
	Layer Layer
	Cause string
}
