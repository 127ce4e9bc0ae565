package sandbox

import (
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// feed copies a command's input to its pipe, and then closes the pipe.
func feed(pipe *os.File, cmd Command) {
	defer closeAll(pipe)
	if cmd.Stdin == nil {
		return
	}
	var to io.Writer = pipe
	if cmd.OnFirstRead != nil {
		to = &watchedPipe{pipe: pipe, onRead: cmd.OnFirstRead}
	}
	_, _ = io.Copy(to, cmd.Stdin) // a program need not read its input
}

// watchedPipe calls onRead once the other end has taken some of what was first written.
type watchedPipe struct {
	pipe    *os.File
	onRead  func()
	watched bool
}

func (w *watchedPipe) Write(p []byte) (int, error) {
	n, err := w.pipe.Write(p)
	if n > 0 && !w.watched {
		w.watched = true
		go w.watch(n)
	}
	return n, err
}

// watch polls, because the kernel has no event for a read from a pipe that was not full.
func (w *watchedPipe) watch(written int) {
	const interval = 50 * time.Millisecond
	for {
		var unread int
		err := withFD(w.pipe, func(fd int) (err error) {
			unread, err = unix.IoctlGetInt(fd, unix.TIOCINQ)
			return err
		})
		if err != nil {
			return // the call has ended
		}
		if unread < written {
			w.onRead()
			return
		}
		time.Sleep(interval)
	}
}
