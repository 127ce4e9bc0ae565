package sandbox

import (
	"context"
	"errors"
	"os"
)

// On macOS, Chock is the client of sessions that run elsewhere. It shares their packages, so this file gives those the
// sandbox's interface. No sandbox ever opens here, so nothing can run unconfined.

var errNeedsLinux = errors.New("the sandbox needs Linux; run the session on another machine, with --on HOST")

// Holder would be the process that holds a sandbox's namespaces.
type Holder struct{}

// StartHolder starts nothing.
func StartHolder(*os.File) *Holder { return &Holder{} }

// Open is refused.
func (*Holder) Open(Spec) (*Sandbox, error) { return nil, errNeedsLinux }

// Close does nothing.
func (*Holder) Close() {}

// OpenContainer is refused.
func OpenContainer(Spec, *os.File) (*Sandbox, error) { return nil, errNeedsLinux }

// Probe finds that every layer is missing.
func Probe(Spec) (gaps []Gap, _ Means) {
	for _, layer := range Layers {
		gaps = append(gaps, Gap{layer, "macOS has none"})
	}
	return gaps, ""
}

// Remedy says where to get the layer.
func (Gap) Remedy() string { return errNeedsLinux.Error() }

// Capacity is nothing.
func Capacity(string) Limits { return Limits{} }

// Sandbox has no values on this system.
type Sandbox struct {
	// Missing lists the optional layers that are not in force.
	Missing []Gap
}

func (*Sandbox) Run(context.Context, Command) (Status, error) { return Status{}, errNeedsLinux }
func (*Sandbox) Listen([]byte, uint16) (*os.File, error)      { return nil, errNeedsLinux }
func (*Sandbox) Connect([]byte, uint16) (*os.File, error)     { return nil, errNeedsLinux }
func (*Sandbox) MakeBridge([4]byte) error                     { return errNeedsLinux }
func (*Sandbox) Join(*Sandbox, [4]byte) error                 { return errNeedsLinux }
func (*Sandbox) WatchPorts() (*PortWatch, error)              { return nil, errNeedsLinux }
func (*Sandbox) Limits() Limits                               { return Limits{} }
func (*Sandbox) Means() Means                                 { return "" }
func (*Sandbox) WriteExecuteRule() bool                       { return false }
func (*Sandbox) Prepare()                                     {}
func (*Sandbox) Close()                                       {}

// PortWatch has no values on this system.
type PortWatch struct{}

func (*PortWatch) TakeRefused() []int { return nil }
func (*PortWatch) Close()             {}
