package termrestore

import (
	"os"

	"golang.org/x/sys/unix"
)

const (
	getTermios = unix.TIOCGETA
	setTermios = unix.TIOCSETA
)

func executable() string {
	path, _ := os.Executable() // starting the guard then reports the failure
	return path
}
