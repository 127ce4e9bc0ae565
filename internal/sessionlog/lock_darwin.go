package sessionlog

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// No session runs on macOS, but the copy of a log is held while it is written, sealed or removed.

func lock(f *os.File) error {
	err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return ErrRunning
	}
	return err
}

// locked asks fcntl, which on macOS also sees the locks of flock, and takes none.
func locked(f *os.File) (bool, error) {
	probe := unix.Flock_t{Type: unix.F_RDLCK}
	err := unix.FcntlFlock(f.Fd(), unix.F_GETLK, &probe)
	return probe.Type != unix.F_UNLCK, err
}

// Duplicate is refused, because only a session that changes hands needs it.
func Duplicate(*os.File) (*os.File, error) { return nil, errors.ErrUnsupported }
