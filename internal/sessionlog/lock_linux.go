package sessionlog

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// lock takes an open file description lock: unlike flock it can be tested
// without being taken, and unlike a POSIX lock it survives other opens.
func lock(f *os.File) error {
	err := unix.FcntlFlock(f.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		return ErrRunning
	}
	return err
}

func locked(f *os.File) (bool, error) {
	probe := unix.Flock_t{Type: unix.F_RDLCK}
	err := unix.FcntlFlock(f.Fd(), unix.F_OFD_GETLK, &probe)
	return probe.Type != unix.F_UNLCK, err
}
