//go:build !linux

package export

import "net"

// hasUnread is always false, since only Linux shows a sender the receiver's queue.
func hasUnread(*net.UnixConn) bool { return false }
