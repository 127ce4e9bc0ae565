package export

import (
	"net"

	"golang.org/x/sys/unix"
)

// hasUnread reports whether any message that was sent is still in the receiver's queue.
func hasUnread(conn *net.UnixConn) bool {
	raw, err := conn.SyscallConn()
	if err != nil {
		return true
	}
	queued := 1
	// The kernel charges a datagram to its sender until it has been read.
	if raw.Control(func(fd uintptr) { queued, err = unix.IoctlGetInt(int(fd), unix.SIOCOUTQ) }) != nil {
		return true
	}
	return err == nil && queued > 0 // a kernel that cannot tell, such as gVisor, must not hold work for ever
}
