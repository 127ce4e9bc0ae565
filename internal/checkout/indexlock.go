package checkout

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"chock/internal/base/text"
)

// A move holds git's own lock on the index, so that the person's git waits. The lock's content says whose it is.
const indexLockMark = "Chock is changing this checkout. If it was cut short, its next run here settles that.\n"

// indexPatience is how long another git may hold the index.
var indexPatience = 5 * time.Second

func (wr writer) indexLock() string { return filepath.Join(wr.c.AdminDir, "index.lock") }

func (wr writer) lockIndex(ctx context.Context) error {
	mark := wr.stage("lock")
	if err := writeNewAt(mark, strings.NewReader(indexLockMark), 0o666); err != nil {
		return err
	}
	deadline := time.Now().Add(indexPatience)
	for {
		// A link appears with its content, so a kill cannot leave a lock that nobody knows.
		err := os.Link(mark, wr.indexLock())
		if err != nil && !errors.Is(err, fs.ErrExist) { // this filesystem has no hard links
			err = copyFile(mark, wr.indexLock())
		}
		switch {
		case !errors.Is(err, fs.ErrExist):
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case time.Now().After(deadline):
			return Obstacle("another git holds " + wr.indexLock() +
				"; let it end, or remove that file if none is running")
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (wr writer) holdsIndex() bool {
	content, _ := text.ReadFile(wr.indexLock(), int64(len(indexLockMark)))
	return string(content) == indexLockMark
}

func (wr writer) unlockIndex() error {
	if !wr.holdsIndex() {
		return nil
	}
	return os.Remove(wr.indexLock())
}
