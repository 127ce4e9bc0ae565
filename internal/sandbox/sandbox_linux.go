package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Sandbox is a session's holder process. Calls may run in it at the same time.
type Sandbox struct {
	// Missing lists the optional layers that are not in force.
	Missing []Gap

	confinement confinement
	holder      *exec.Cmd
	control     *os.File
	// cgroups is nil where none is delegated.
	cgroups *cgroups
	disk    disk
	// lending keeps each answer of the holder with its request.
	lending sync.Mutex
	// begun counts the calls.
	begun atomic.Int64

	mu     sync.Mutex
	spare  *call
	closed bool
}

// Open builds a sandbox with a new holder.
func Open(spec Spec, lock *os.File) (*Sandbox, error) { return StartHolder(lock).Open(spec) }

// Open builds the sandbox and proves it with one call.
func (h *Holder) Open(spec Spec) (*Sandbox, error) {
	s, err := h.open(spec)
	if err != nil {
		return nil, fmt.Errorf("the sandbox cannot be built: %w; `chock doctor` finds the cause and the remedy", err)
	}
	return s, nil
}

func (h *Holder) open(spec Spec) (*Sandbox, error) {
	if err := h.started(); err != nil {
		return nil, err
	}
	s := &Sandbox{
		control: h.control, holder: h.cmd, cgroups: h.cgroups,
		confinement: confinement{
			Access:           spec.access(),
			Root:             os.Geteuid() == 0,
			Limits:           spec.Limits,
			Container:        spec.Container,
			WriteExecuteRule: spec.WriteExecuteRule,
			Debug:            spec.Debug,
			Seamless:         slices.ContainsFunc(spec.Mounts, func(m Mount) bool { return m.Seamless }),
		},
	}
	s.disk.plan(spec)
	if i := slices.IndexFunc(spec.Mounts, func(m Mount) bool { return m.Kind == Private }); i >= 0 {
		s.confinement.Private = spec.Mounts[i].Target
	}
	s.confinement.Mounts = slices.DeleteFunc(spec.ordered(), func(m Mount) bool { return !m.perCall() })
	if err := s.build(spec); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Sandbox) build(spec Spec) error {
	if err := gob.NewEncoder(s.control).Encode(layout{spec.ordered(), spec.Container}); err != nil {
		return err
	}
	built, err := awaitReady(gob.NewDecoder(s.control))
	if err != nil {
		return err
	}
	confined, err := s.dryRun()
	if err != nil && s.cgroups != nil {
		s.cgroups = nil
		confined, err = s.dryRun()
	}
	s.Missing = slices.Concat(built, confined)
	return err
}

// The dry run's process is kept for the first command, unless it started before files that calls must hide existed.
func (s *Sandbox) dryRun() ([]Gap, error) {
	c, err := s.newCall(Command{})
	if err != nil {
		return nil, err
	}
	missing, err := awaitReady(c.in)
	if err != nil || slices.ContainsFunc(s.confinement.Mounts,
		func(m Mount) bool { return m.Kind == Frozen || m.Kind == Blank }) {
		c.close()
	} else {
		c.confined = true
		s.spare = c
	}
	return missing, err
}

// Limits returns the limits of each call.
func (s *Sandbox) Limits() Limits { return s.confinement.Limits }

// Means says what holds a call to its memory and process limits.
func (s *Sandbox) Means() Means {
	if s.cgroups != nil {
		return ByCgroup
	}
	return ByWatchdog
}

// WriteExecuteRule reports whether the rule was asked for and is in force.
func (s *Sandbox) WriteExecuteRule() bool {
	return s.confinement.WriteExecuteRule && !Lacks(s.Missing, Seccomp)
}

func awaitReady(in *gob.Decoder) ([]Gap, error) {
	var r ready
	if err := in.Decode(&r); err != nil {
		return nil, fmt.Errorf("a sandbox process died while starting: %w", err)
	}
	if r.Err != "" {
		return nil, errors.New(r.Err)
	}
	return r.Missing, nil
}

// reexecCommand runs this binary in a new user namespace, as the same user.
func reexecCommand(name string, namespaces uintptr) *exec.Cmd {
	uid := os.Geteuid()
	gid := os.Getegid()
	return &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{name}, Env: helperEnv, Dir: "/",
		SysProcAttr: &syscall.SysProcAttr{
			Setsid:      true,
			Cloneflags:  unix.CLONE_NEWUSER | namespaces,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
			// Anyone but root would lose these at exec. Overlays need the file ones.
			AmbientCaps: []uintptr{
				unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_SETPCAP, unix.CAP_DAC_OVERRIDE,
				unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER, unix.CAP_CHOWN, unix.CAP_MKNOD,
			},
		},
	}
}

// helperEnv holds nothing of the user's. It spares the runtime a look at cgroups.
var helperEnv = []string{"GODEBUG=containermaxprocs=0,updatemaxprocs=0"}

// Prepare readies the next call in the background, if none is waiting.
func (s *Sandbox) Prepare() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prepareLocked()
}

func (s *Sandbox) prepareLocked() {
	if s.spare == nil && !s.closed {
		s.spare, _ = s.newCall(Command{}) // Run tries again, and reports the error
	}
}

// prepareSoon lets a call's result be logged and sent before the next call's process competes for a processor.
// If another call begins meanwhile, it does nothing, since a call's mounts must follow what the last one did.
func (s *Sandbox) prepareSoon() {
	const delay = 3 * time.Millisecond
	begun := s.begun.Load()
	time.AfterFunc(delay, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.begun.Load() == begun {
			s.prepareLocked()
		}
	})
}

func (s *Sandbox) take(cmd Command) (*call, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.begun.Add(1)
	if c := s.spare; c != nil && cmd.Terminal == nil && len(cmd.Devices) == 0 && !cmd.JIT && cmd.View == nil {
		s.spare = nil
		return c, nil
	}
	return s.newCall(cmd)
}

// Close ends every process of the sandbox and waits for that.
func (s *Sandbox) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.spare != nil {
		s.spare.close()
		s.spare = nil
	}
	closeAll(s.control)
	_ = s.holder.Wait() // how it went no longer matters
	s.cgroups.sweep()
}

// socketPair returns an end for this process, which Go polls, and one to pass on.
func socketPair() (ours, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	return ends(fds[0], fds[1])
}

func ends(ours, theirs int) (*os.File, *os.File, error) {
	err := unix.SetNonblock(ours, true)
	return os.NewFile(uintptr(ours), "sandbox"), os.NewFile(uintptr(theirs), "sandbox"), err
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // pipes and sockets lose nothing on close
	}
}

// withFD runs a system call on f without making it blocking, as f.Fd would.
func withFD(f *os.File, do func(fd int) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var doErr error
	err = raw.Control(func(fd uintptr) { doErr = do(int(fd)) })
	return errors.Join(err, doErr)
}
