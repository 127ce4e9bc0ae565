package proxy

import "golang.org/x/sys/unix"

// pollHangUp is the event of a peer that has stopped writing.
const pollHangUp = unix.POLLRDHUP
