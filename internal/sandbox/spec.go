// Package sandbox runs programs behind a kernel boundary.
//
// A sandbox is a value: a Spec says what a call may reach, and the same value
// is hashed, logged and built from. Go cannot fork, so the processes that do
// the building are this binary run again, entered through Enter:
//
//	chock                    Open, Run
//	└─ holder                one a session: user and network namespaces, the root
//	   └─ call               one a call: mount, PID and IPC namespaces, confined
//	      └─ the program
//
// The next call is prepared ahead, so running one costs little more than a fork.
package sandbox

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
)

// Kind says what a Mount puts at its target.
type Kind string

// Mounts that the holder makes once.
const (
	ReadOnly Kind = "read_only"
	Writable Kind = "writable"
	// CopyOnWrite shows Source and keeps changes in Layer. Where the kernel
	// has no overlays it is ReadOnly, and the layer is reported missing.
	CopyOnWrite Kind = "copy_on_write"
	// Symlink is a link whose text is Source.
	Symlink Kind = "symlink"
	Device  Kind = "device"
	// EmptyDir and EmptyFile cover what a wider mount would show.
	EmptyDir  Kind = "empty_dir"
	EmptyFile Kind = "empty_file"
)

// Mounts that each call makes afresh.
const (
	Proc      Kind = "proc"
	Terminals Kind = "terminals"
	Scratch   Kind = "scratch"
	// Frozen makes what is already at the target read-only.
	Frozen Kind = "frozen"
)

// Mount is one step in building the root. No target may pass through a link.
type Mount struct {
	Kind   Kind   `json:"kind"`
	Source string `json:"source,omitempty"`
	Target string `json:"target"`
	Layer  string `json:"layer,omitempty"`
}

func (m Mount) perCall() bool {
	return m.Kind == Proc || m.Kind == Terminals || m.Kind == Scratch || m.Kind == Frozen
}

// Spec is all that a call may reach.
type Spec struct {
	Mounts []Mount
}

// Kernel returns the mounts that every sandbox needs: /proc and a minimal /dev.
func Kernel() []Mount {
	mounts := []Mount{
		{Kind: Proc, Target: "/proc"},
		{Kind: Terminals, Target: "/dev/pts"},
		{Kind: Scratch, Target: "/dev/shm"},
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		mounts = append(mounts, Mount{Kind: Device, Source: "/dev/" + name, Target: "/dev/" + name})
	}
	for _, link := range [][2]string{
		{"ptmx", "pts/ptmx"}, {"fd", "/proc/self/fd"},
		{"stdin", "/proc/self/fd/0"}, {"stdout", "/proc/self/fd/1"}, {"stderr", "/proc/self/fd/2"},
	} {
		mounts = append(mounts, Mount{Kind: Symlink, Source: link[1], Target: "/dev/" + link[0]})
	}
	return mounts
}

// ordered puts parents before children. Of two mounts at one target, the later wins.
func (s Spec) ordered() []Mount {
	mounts := slices.Clone(s.Mounts)
	slices.SortStableFunc(mounts, func(a, b Mount) int { return cmp.Compare(a.Target, b.Target) })
	return mounts
}

// access is the Landlock rule set.
type access struct {
	Read    []string `json:"read"`
	Write   []string `json:"write"`
	Devices []string `json:"devices"`
}

func (s Spec) access() access {
	a := access{Read: []string{"/"}}
	for _, m := range s.ordered() {
		switch m.Kind {
		case Writable, CopyOnWrite, Scratch, Terminals, Proc:
			a.Write = append(a.Write, m.Target)
		case Device:
			a.Devices = append(a.Devices, m.Target)
		default:
		}
	}
	return a
}

// Reach is the spec in the form that is logged and hashed.
func (s Spec) Reach() json.RawMessage {
	data, _ := json.Marshal(struct { // plain strings cannot fail
		Mounts   []Mount `json:"mounts"`
		Landlock access  `json:"landlock"`
		Network  string  `json:"network"`
	}{s.ordered(), s.access(), "none"})
	return data
}

// Hash is the SHA-256 of Reach.
func (s Spec) Hash() string {
	sum := sha256.Sum256(s.Reach())
	return hex.EncodeToString(sum[:])
}
