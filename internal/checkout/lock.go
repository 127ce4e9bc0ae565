package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Locked is a checkout that no other Chock or Chalk process changes until Unlock.
type Locked struct {
	Checkout
	lock *os.File
}

// Lock waits for its turn at the checkout, and then settles any move that was cut short.
func (c *Checkout) Lock(ctx context.Context) (*Locked, error) {
	lock, err := flock(ctx, c.AdminDir, os.O_RDONLY)
	if errors.Is(err, syscall.EBADF) { // NFS locks only what is open for writing
		lock, err = flock(ctx, filepath.Join(c.AdminDir, "chock-lock"), os.O_RDWR|os.O_CREATE)
	}
	if err != nil {
		return nil, err
	}
	l := &Locked{Checkout: *c, lock: lock}
	// If this process is killed, the next one must wait for the git that it left running.
	l.Repo = l.Holding(lock)
	if err := l.recover(); err != nil {
		l.Unlock()
		return nil, fmt.Errorf("an earlier change to %s was cut short, and cannot be settled yet: %w", c.Dir, err)
	}
	return l, nil
}

func flock(ctx context.Context, path string, flag int) (*os.File, error) {
	f, err := os.OpenFile(path, flag, 0o666)
	if err != nil {
		return nil, err
	}
	for {
		err := context.Cause(ctx)
		if err == nil {
			err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		}
		if err == nil {
			return f, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			_ = f.Close()
			return nil, err
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// Unlock lets the next process have its turn.
func (l *Locked) Unlock() {
	// Closing is not enough, since a filter's daemon may have inherited the file.
	_ = syscall.Flock(int(l.lock.Fd()), syscall.LOCK_UN)
	_ = l.lock.Close()
}

// Recover settles a move that was cut short, if there is one. Call it before relying on the checkout's files.
func (c *Checkout) Recover(ctx context.Context) error {
	if !exists(c.writer().stage("")) {
		return nil
	}
	l, err := c.Lock(ctx)
	if err != nil {
		return err
	}
	l.Unlock()
	return nil
}
