package lesson

import (
	"encoding/json"
	"time"
)

// Record is what became of one session of a ticket.
type Record struct {
	ID         string
	Repository Repository
	Ticket     string
	Started    time.Time
	// Body is as in the ticket's run files.
	Body json.RawMessage
}

// Record stores records, each in place of any that has its id.
func (s *Store) Record(records ...Record) error {
	return s.use(true, func(tx transaction) error {
		for _, one := range records {
			r := one.Repository
			if _, err := tx.exec("INSERT INTO sessions VALUES ($1, $2, $3, $4, $5, $6, "+
				"$7) ON CONFLICT (id) DO UPDATE SET record = excluded.record",
				one.ID, r.Root, storable(r.Remote), storable(r.Name), one.Ticket, one.Started.UnixMilli(),
				string(one.Body)); err != nil {
				return err
			}
		}
		return nil
	})
}

// Records returns those of the sessions that began at a time or after it, oldest first.
func (s *Store) Records(since time.Time) (all []Record, err error) {
	err = s.use(false, func(tx transaction) error {
		rows, err := tx.query("SELECT id, repo_root, repo_remote, repo_name, ticket, started_ms, "+
			"record FROM sessions WHERE started_ms >= $1 ORDER BY started_ms, id", since.UnixMilli())
		if err != nil {
			return err
		}
		return each(rows, func() error {
			var one Record
			var started int64
			err := rows.Scan(&one.ID, &one.Repository.Root, &one.Repository.Remote, &one.Repository.Name, &one.Ticket,
				&started, (*[]byte)(&one.Body))
			one.Started = time.UnixMilli(started)
			all = append(all, one)
			return err
		})
	})
	return all, err
}
