package lesson

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"time"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Store is the database. Each use opens a file anew, so that one which was deleted or replaced is noticed.
// A connection to a server ends about a second after its last use, so a worker holds none while its agent works.
type Store struct {
	// Path is the SQLite file, and URL a PostgreSQL server to use in its place.
	Path, URL string

	// seen is set if the file was there, and troubled that the last use failed.
	seen, troubled bool
}

// engine is what SQLite and PostgreSQL do not share.
type engine struct {
	// enter begins each transaction, and exclude one that migrates.
	enter, exclude string
	// setVersion is a format for the number.
	setVersion string
	version    func(transaction) (int, error)
	// patience bounds one transaction.
	patience time.Duration
}

// transaction has every statement end with its context, so that a silent server hangs nothing.
type transaction struct {
	ctx context.Context
	tx  *sql.Tx
}

func (t transaction) exec(statement string, args ...any) (sql.Result, error) {
	return t.tx.ExecContext(t.ctx, statement, args...)
}

func (t transaction) query(statement string, args ...any) (*sql.Rows, error) {
	return t.tx.QueryContext(t.ctx, statement, args...)
}

func (t transaction) number(statement string) (n int, err error) {
	err = t.tx.QueryRowContext(t.ctx, statement).Scan(&n)
	return n, err
}

// String names the database, without any password.
func (s *Store) String() string {
	if s.URL == "" {
		return s.Path
	}
	return serverName(s.URL)
}

// use runs work in one transaction.
func (s *Store) use(writes bool, work func(transaction) error) (err error) {
	if s.URL == "" {
		err = s.useFile(writes, work)
	} else {
		err = s.useServer(writes, work)
	}
	s.troubled = err != nil
	if err != nil {
		return fmt.Errorf("the database %s: %w", s, err)
	}
	return nil
}

func (e engine) use(db *sql.DB, writes bool, work func(transaction) error) error {
	if err := e.migrate(db, migrations); err != nil {
		return err
	}
	return e.transactWithin(e.patience, db, writes, work)
}

// migrationPatience bounds a migration, which reads every lesson.
const migrationPatience = 10 * time.Minute

func (e engine) transactWithin(patience time.Duration, db *sql.DB, writes bool, work func(transaction) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	err := e.transact(ctx, db, writes, work)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("there was no answer in %v", patience)
	}
	return err
}

func (e engine) transact(ctx context.Context, db *sql.DB, writes bool, work func(transaction) error) error {
	tx, err := db.BeginTx(ctx, &sql.TxOptions{ReadOnly: !writes})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // closing it does the same
	t := transaction{ctx, tx}
	if err := t.script(e.enter); err != nil {
		return err
	}
	if err := work(t); err != nil {
		return err
	}
	return tx.Commit()
}

func (t transaction) script(statements string) (err error) {
	if statements != "" {
		_, err = t.exec(statements)
	}
	return err
}

// migrate applies the steps that the database lacks, all or none, and then makes the index anew.
func (e engine) migrate(db *sql.DB, from fs.FS) error {
	steps, _ := fs.Glob(from, "migrations/*.sql")
	var version int
	look := func(t transaction) (err error) {
		version, err = e.version(t)
		return err
	}
	if err := e.transactWithin(e.patience, db, false, look); err != nil || version == len(steps) {
		return err
	}
	return e.transactWithin(migrationPatience, db, true, func(t transaction) error {
		if err := t.script(e.exclude); err != nil {
			return err
		}
		if err := look(t); err != nil || version == len(steps) { // another process may have been first
			return err
		}
		if version < 0 || version > len(steps) {
			return fmt.Errorf("it is at version %d, and this Chalk knows only %d; upgrade Chalk", version, len(steps))
		}
		for _, step := range steps[version:] {
			script, _ := fs.ReadFile(from, step)
			if err := t.script(string(script)); err != nil {
				return fmt.Errorf("%s: %w", step, err)
			}
		}
		if err := reindex(t); err != nil {
			return err
		}
		return t.script(fmt.Sprintf(e.setVersion, len(steps)))
	})
}

// Check opens the database, and makes it if there is none.
func (s *Store) Check() error { return s.use(false, func(transaction) error { return nil }) }

// each gives every row to scan.
func each(rows *sql.Rows, scan func() error) error {
	defer rows.Close() //nolint:errcheck // Err reports it
	for rows.Next() {
		if err := scan(); err != nil {
			return err
		}
	}
	return rows.Err()
}
