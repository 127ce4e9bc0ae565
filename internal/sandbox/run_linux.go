package sandbox

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// call is this side of a process that is confined, or soon will be.
type call struct {
	socket                *os.File
	in                    *gob.Decoder
	out                   *gob.Encoder
	stdin, stdout, stderr *os.File
	cgroup                cgroup
	// confined is set if its report has been read already.
	confined bool
}

func (s *Sandbox) newCall(cmd Command) (_ *call, err error) {
	c := &call{}
	var theirs []*os.File // in the order of their descriptors there
	defer func() {
		closeAll(theirs...)
		if err != nil {
			c.close()
		}
	}()
	for i, ours := range []**os.File{&c.stdin, &c.stdout, &c.stderr, &c.socket} {
		var other *os.File
		if ours == &c.socket {
			*ours, other, err = socketPair()
		} else {
			*ours, other, err = pipe(i == 0)
		}
		if err != nil {
			return nil, err
		}
		theirs = append(theirs, other)
	}
	if s.cgroups != nil {
		var dir *os.File
		if c.cgroup, dir, err = s.cgroups.make(s.confinement.Limits); err != nil {
			return nil, fmt.Errorf("making the call's cgroup: %w", err)
		}
		theirs = append(theirs, dir)
	}
	fds := make([]int, len(theirs))
	for i, f := range theirs {
		if cmd.Terminal != nil && (i < 2 || i == 2 && cmd.Stderr == nil) {
			f = cmd.Terminal
		}
		fds[i] = int(f.Fd())
	}
	if err := s.ask(wantCall, unix.UnixRights(fds...)); err != nil {
		return nil, err
	}
	c.in = gob.NewDecoder(c.socket)
	c.out = gob.NewEncoder(c.socket)
	confinement := s.confinement
	confinement.Watch = s.cgroups == nil
	confinement.Devices = cmd.Devices
	confinement.View = cmd.View
	confinement.OwnTerminal = cmd.Terminal == nil
	confinement.Seamless = confinement.Seamless || cmd.View != nil && cmd.View.Throwaway != ""
	confinement.WriteExecuteRule = confinement.WriteExecuteRule && !cmd.JIT
	for _, node := range cmd.Devices {
		confinement.Access.Devices = append(slices.Clip(confinement.Access.Devices), "/dev/"+node)
	}
	return c, c.out.Encode(confinement)
}

func (s *Sandbox) ask(want byte, rights []byte) error {
	err := withFD(s.control,
		func(fd int) error { return unix.Sendmsg(fd, []byte{want}, rights, nil, unix.MSG_NOSIGNAL) })
	if err != nil {
		return fmt.Errorf("the sandbox's holder process is gone: %w", err)
	}
	return nil
}

func pipe(weWrite bool) (ours, theirs *os.File, err error) {
	var fds [2]int
	if err := unix.Pipe2(fds[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, err
	}
	if weWrite {
		return ends(fds[1], fds[0])
	}
	return ends(fds[0], fds[1])
}

func (c *call) close() {
	closeAll(c.socket, c.stdin, c.stdout, c.stderr)
	c.cgroup.remove()
}

// Run runs cmd in a fresh sandbox. When it returns, no process of the call is
// left. If ctx ends first, they are killed and its cause is returned.
func (s *Sandbox) Run(ctx context.Context, cmd Command) (Status, error) {
	if ctx.Err() != nil {
		return Status{}, context.Cause(ctx)
	}
	c, err := s.take(cmd)
	if err != nil {
		return Status{}, err
	}
	defer c.close()
	if cmd.Awaited {
		go s.Prepare()
	}
	defer context.AfterFunc(ctx, c.cancel)()
	overDisk := s.disk.watch(c.cancel)
	status, err := c.run(cmd, s.Missing)
	status.Limit = cmp.Or(overDisk(), c.cgroup.hit(), status.Limit)
	if status.Limit != "" && errors.Is(err, ErrCallDied) {
		status.Signal = unix.SIGKILL
		err = nil
	}
	if ctx.Err() != nil && (err != nil || !status.OK()) {
		return status, context.Cause(ctx)
	}
	if !cmd.Early {
		s.prepareSoon()
	}
	return status, err
}

// cancel hangs up on the call, which then kills its processes and reports.
func (c *call) cancel() {
	const patience = 5 * time.Second // for a process stuck in the kernel
	_ = withFD(c.socket, func(fd int) error { return unix.Shutdown(fd, unix.SHUT_WR) })
	for _, f := range []*os.File{c.socket, c.stdout, c.stderr} {
		_ = f.SetReadDeadline(time.Now().Add(patience))
	}
}

func (c *call) awaitConfined(known []Gap) error {
	if c.confined {
		return nil
	}
	missing, err := awaitReady(c.in)
	for _, gap := range missing {
		if !Lacks(known, gap.Layer) {
			return fmt.Errorf("%s worked at the start and fails now: %s", gap.Layer, gap.Cause)
		}
	}
	return err
}

func (c *call) run(cmd Command, known []Gap) (Status, error) {
	if err := c.awaitConfined(known); err != nil {
		return Status{}, err
	}
	err := c.out.Encode(request{
		Argv:        cmd.Argv,
		Env:         cmd.Env,
		Dir:         cmd.Dir,
		MergeOutput: cmd.Stderr == nil,
		DryRun:      cmd.DryRun,
	})
	if err != nil {
		return Status{}, err
	}
	go feed(c.stdin, cmd)
	var drained sync.WaitGroup
	var outErr, errErr error
	drained.Go(func() { outErr = drain(cmd.Stdout, c.stdout) })
	drained.Go(func() { errErr = drain(cmd.Stderr, c.stderr) })
	var status Status
	if c.in.Decode(&status) != nil {
		err = ErrCallDied
	}
	drained.Wait()
	return status, errors.Join(err, outErr, errErr)
}

// drain closes the pipe when w fails, so that the program is not left blocked.
func drain(w io.Writer, pipe *os.File) error {
	if w == nil {
		w = io.Discard
	}
	_, err := io.Copy(w, pipe)
	closeAll(pipe)
	return err
}
