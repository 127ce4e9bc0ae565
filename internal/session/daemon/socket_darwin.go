package daemon

import (
	"net"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// within calls use with a path to a socket in dir that is short enough for the kernel, however long dir is.
// macOS takes 103 bytes, and its TMPDIR uses up half of them, so the path goes through a link below /tmp.
func within[T any](dir, name string, use func(*net.UnixAddr) (T, error)) (none T, _ error) {
	private, err := os.MkdirTemp("/tmp", "chock-")
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(private)
	link := filepath.Join(private, "d")
	if err := os.Symlink(dir, link); err != nil {
		return none, err
	}
	return use(&net.UnixAddr{Net: "unix", Name: filepath.Join(link, filepath.Base(name)+".sock")})
}

func askKernel(fd int) (peer, error) {
	cred, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return peer{}, err
	}
	pid, err := unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
	return peer{pid: pid, uid: int(cred.Uid)}, err
}
