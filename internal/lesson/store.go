package lesson

import (
	"database/sql"
	"encoding/json"
	"time"
)

const columns = "id, state, repo_root, repo_remote, repo_name, ticket, created_ms, reason, output, fingerprint, first_error, note, author, scope, rule"

// Save stores lessons, each in place of any that has its id.
func (s *Store) Save(lessons ...Lesson) error {
	return s.use(true, func(tx *sql.Tx) error {
		for _, l := range lessons {
			if err := save(tx, l); err != nil {
				return err
			}
		}
		return nil
	})
}

func save(tx *sql.Tx, l Lesson) error {
	if _, err := forget(tx, l.ID); err != nil {
		return err
	}
	r, created := l.Repository, l.Created.UnixMilli()
	_, err := tx.Exec("INSERT INTO lessons ("+columns+") VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)",
		l.ID, l.State, r.Root, r.Remote, r.Name, l.Ticket, created, l.Reason, l.Output, l.Fingerprint, l.FirstError, l.Note, l.Author, l.Scope, l.Rule)
	for _, e := range l.entries() {
		if err == nil {
			_, err = tx.Exec("INSERT INTO terms VALUES ($1, $2, $3, $4)", e.term, e.place, created, l.ID)
		}
	}
	return err
}

func forget(tx *sql.Tx, id string) (found bool, _ error) {
	if _, err := tx.Exec("DELETE FROM terms WHERE lesson = $1", id); err != nil {
		return false, err
	}
	result, err := tx.Exec("DELETE FROM lessons WHERE id = $1", id)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// Forget deletes a lesson, and reports whether there was one.
func (s *Store) Forget(id string) (found bool, err error) {
	err = s.use(true, func(tx *sql.Tx) (err error) {
		found, err = forget(tx, id)
		return err
	})
	return found, err
}

// List returns every lesson, oldest first.
func (s *Store) List() (all []Lesson, err error) {
	err = s.use(false, func(tx *sql.Tx) (err error) {
		all, err = scan(tx.Query("SELECT " + columns + " FROM lessons ORDER BY created_ms, id"))
		return err
	})
	return all, err
}

func scan(rows *sql.Rows, err error) (lessons []Lesson, _ error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close() //nolint:errcheck // Err reports it
	for rows.Next() {
		var l Lesson
		var created int64
		r := &l.Repository
		if err := rows.Scan(&l.ID, &l.State, &r.Root, &r.Remote, &r.Name, &l.Ticket, &created, &l.Reason, &l.Output, &l.Fingerprint, &l.FirstError,
			&l.Note, &l.Author, &l.Scope, &l.Rule); err != nil {
			return nil, err
		}
		l.Created = time.UnixMilli(created)
		lessons = append(lessons, l)
	}
	return lessons, rows.Err()
}

// Record stores what became of one session of a ticket.
func (s *Store) Record(r Repository, ticket, session string, started time.Time, record json.RawMessage) error {
	return s.use(true, func(tx *sql.Tx) error {
		_, err := tx.Exec("INSERT INTO sessions VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (id) DO UPDATE SET record = excluded.record",
			session, r.Root, r.Remote, r.Name, ticket, started.UnixMilli(), string(record))
		return err
	})
}
