package sandbox

import (
	"errors"
	"fmt"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

// A socket stays in the network namespace where it was made. So the holder
// lends Chock sockets, and no process inside has to relay anything.

func lendSocket(want byte) {
	family := unix.AF_INET
	if want == wantIPv6 {
		family = unix.AF_INET6
	}
	var rights []byte
	if fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0); err == nil {
		defer unix.Close(fd)
		rights = unix.UnixRights(fd)
	}
	_ = unix.Sendmsg(socketFD, []byte{want}, rights, nil, unix.MSG_NOSIGNAL) // if Chock is gone, the next read says so
}

// borrowSocket returns a blocking TCP socket of the sandbox, and the address in the kernel's form.
func (s *Sandbox) borrowSocket(address netip.AddrPort) (int, unix.Sockaddr, error) {
	want := wantIPv6
	sockaddr := unix.Sockaddr(&unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())})
	if address.Addr().Is4() {
		want = wantIPv4
		sockaddr = &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	s.lending.Lock()
	defer s.lending.Unlock()
	raw, err := s.control.SyscallConn()
	if err := errors.Join(err, s.ask(want, nil)); err != nil {
		return 0, nil, err
	}
	var fds []int
	waitErr := raw.Read(func(fd uintptr) bool {
		_, fds, err = receiveFDs(int(fd))
		return !errors.Is(err, unix.EAGAIN)
	})
	if len(fds) != 1 {
		return 0, nil, errors.Join(fmt.Errorf("the sandbox has no socket for %s", address), err, waitErr)
	}
	return fds[0], sockaddr, nil
}

// Listen returns a socket that listens on the sandbox's loopback.
func (s *Sandbox) Listen(address netip.AddrPort) (*os.File, error) {
	fd, sockaddr, err := s.borrowSocket(address)
	if err != nil {
		return nil, err
	}
	if err = unix.Bind(fd, sockaddr); err == nil {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	return socketFile(fd, err)
}

// Connect returns a socket that is connected to the sandbox's loopback.
func (s *Sandbox) Connect(address netip.AddrPort) (*os.File, error) {
	fd, sockaddr, err := s.borrowSocket(address)
	if err != nil {
		return nil, err
	}
	// Only a server with a full queue makes this wait.
	if err = unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Sec: 10}); err == nil {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			err = unix.Connect(fd, sockaddr)
		}
	}
	return socketFile(fd, err)
}

func socketFile(fd int, err error) (*os.File, error) {
	if err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), "sandbox loopback"), nil
}
