package termrestore

import "golang.org/x/sys/unix"

const (
	getTermios = unix.TCGETS
	setTermios = unix.TCSETS
)

// executable names the running program, even if its file has been replaced since it started.
func executable() string { return "/proc/self/exe" }
