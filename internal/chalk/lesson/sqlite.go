package lesson

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite" // the driver
)

var sqlite = engine{
	setVersion: "PRAGMA user_version = %d", patience: 10 * time.Minute,
	version: func(t transaction) (int, error) { return t.number("PRAGMA user_version") },
}

func (s *Store) useFile(writes bool, work func(transaction) error) error {
	_, err := os.Stat(s.Path)
	vanished := s.seen && errors.Is(err, fs.ErrNotExist)
	db, err := s.openFile()
	s.seen = true
	if err == nil {
		defer db.Close() //nolint:errcheck // what was committed is on disk
		db.SetMaxOpenConns(1)
		err = sqlite.use(db, writes, work)
	}
	if vanished {
		return errors.Join(errors.New("it was deleted, so a new one was begun"), err)
	}
	return err
}

func (s *Store) openFile() (*sql.DB, error) {
	if err := os.MkdirAll(filepath.Dir(s.Path), 0o700); err != nil {
		return nil, err
	}
	patience := 3000 // ms; a lock that was waited out once is not waited out at every step
	if s.troubled {
		patience = 50
	}
	return sql.Open("sqlite", fmt.Sprintf("file:%s?_txlock=immediate&_pragma=busy_timeout(%d)",
		(&url.URL{Path: s.Path}).EscapedPath(), patience))
}
