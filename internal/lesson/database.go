package lesson

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite" // the driver
)

//go:embed migrations/*.sql
var migrations embed.FS

// Store is the database. Each use opens it anew, so that one which was deleted or replaced is noticed.
type Store struct {
	// Path is the SQLite file, and URL a server to use in its place.
	Path, URL string

	// seen says that the file was there, and troubled that a use has failed.
	seen, troubled bool
}

// use runs work in one transaction.
func (s *Store) use(writes bool, work func(*sql.Tx) error) error {
	if s.URL != "" {
		return errors.New("CHALK_DB_URL is set, but this version of Chalk has only its SQLite store; unset it")
	}
	_, err := os.Stat(s.Path)
	vanished := s.seen && errors.Is(err, fs.ErrNotExist)
	if err = s.transact(writes, work); vanished {
		err = errors.Join(errors.New("it was deleted, so a new one was begun"), err)
	}
	if s.seen, s.troubled = true, s.troubled || err != nil; err != nil {
		return fmt.Errorf("the database %s: %w", s.Path, err)
	}
	return nil
}

func (s *Store) transact(writes bool, work func(*sql.Tx) error) error {
	if err := os.MkdirAll(filepath.Dir(s.Path), 0o700); err != nil {
		return err
	}
	patience := 3000 // ms; a lock that was waited out once is not waited out at every step
	if s.troubled {
		patience = 50
	}
	db, err := sql.Open("sqlite", fmt.Sprintf("file:%s?_txlock=immediate&_pragma=busy_timeout(%d)", (&url.URL{Path: s.Path}).EscapedPath(), patience))
	if err != nil {
		return err
	}
	defer db.Close() //nolint:errcheck // what was committed is on disk
	db.SetMaxOpenConns(1)
	if err := migrate(db, migrations); err != nil {
		return err
	}
	return inTransaction(db, writes, work)
}

func inTransaction(db *sql.DB, writes bool, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(context.Background(), &sql.TxOptions{ReadOnly: !writes})
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // closing it does the same
		return err
	}
	return tx.Commit()
}

// migrate applies the steps that the database lacks, all or none.
func migrate(db *sql.DB, from fs.FS) error {
	steps, _ := fs.Glob(from, "migrations/*.sql")
	var version int
	if err := db.QueryRow("PRAGMA user_version").Scan(&version); err != nil || version == len(steps) {
		return err
	}
	return inTransaction(db, true, func(tx *sql.Tx) error {
		if err := tx.QueryRow("PRAGMA user_version").Scan(&version); err != nil { // another process may have been first
			return err
		}
		if version < 0 || version > len(steps) {
			return fmt.Errorf("it is at version %d, and this Chalk knows only %d; upgrade Chalk", version, len(steps))
		}
		for _, step := range steps[version:] {
			script, _ := fs.ReadFile(from, step)
			if _, err := tx.Exec(string(script)); err != nil {
				return fmt.Errorf("%s: %w", step, err)
			}
		}
		_, err := tx.Exec(fmt.Sprint("PRAGMA user_version = ", len(steps)))
		return err
	})
}

// Check opens the database, and makes it if there is none.
func (s *Store) Check() error { return s.use(false, func(*sql.Tx) error { return nil }) }
