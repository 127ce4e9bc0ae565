package daemon

import (
	"fmt"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// within calls use with a path to a socket in dir that is short enough for the kernel, however long dir is.
func within[T any](dir, name string, use func(*net.UnixAddr) (T, error)) (none T, _ error) {
	folder, err := os.Open(dir)
	if err != nil {
		return none, err
	}
	defer folder.Close()
	return use(&net.UnixAddr{
		Net:  "unix",
		Name: fmt.Sprintf("/proc/self/fd/%d/%s.sock", folder.Fd(), filepath.Base(name)),
	})
}

func askKernel(fd int) (peer, error) {
	cred, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return peer{}, err
	}
	return peer{pid: int(cred.Pid), uid: int(cred.Uid)}, nil
}
