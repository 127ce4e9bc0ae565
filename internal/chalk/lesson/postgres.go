package lesson

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// The tables are in a schema of their own. Nothing outlasts a transaction, so a pooler may stand between.
var postgres = engine{
	enter: "SET LOCAL search_path TO chalk",
	// CREATE SCHEMA IF NOT EXISTS wants the right to make one even where it exists.
	exclude: `SELECT pg_advisory_xact_lock(hashtext('chalk'));
		DO $$ BEGIN IF to_regnamespace('chalk') IS NULL THEN CREATE SCHEMA chalk; END IF; END $$;
		CREATE TABLE IF NOT EXISTS versions (version INTEGER NOT NULL)`,
	setVersion: "INSERT INTO versions VALUES (%d)", patience: 30 * time.Second,
	version: func(t transaction) (int, error) {
		if n, err := t.number("SELECT count(*) FROM pg_tables WHERE schemaname = 'chalk' AND " +
			"tablename = 'versions'"); n == 0 {
			return 0, err
		}
		return t.number("SELECT coalesce(max(version), 0) FROM versions")
	},
}

// serverConfig does not repeat a bad address, which may hold a password.
func serverConfig(address string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil || !strings.HasPrefix(address, "postgres://") && !strings.HasPrefix(address, "postgresql://") {
		return nil, errors.New("it is not a PostgreSQL address; " +
			"write it as postgres://USER:PASSWORD@HOST:5432/DATABASE")
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	return config, nil
}

func serverName(address string) string {
	if c, err := serverConfig(address); err == nil {
		return fmt.Sprintf("%s on %s:%d", c.Database, c.Host, c.Port)
	}
	return "in CHALK_DB_URL"
}

// CheckURL refuses an address that could never work.
func CheckURL(address string) error {
	_, err := serverConfig(address)
	return err
}

func (s *Store) openServer() (*sql.DB, error) {
	config, err := serverConfig(s.URL)
	if err != nil {
		return nil, err
	}
	// The ping replaces a connection that the server has dropped since its last use.
	db := stdlib.OpenDB(*config,
		stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return true }))
	db.SetMaxIdleConns(1)
	db.SetConnMaxIdleTime(500 * time.Millisecond)
	return db, nil
}

// servers holds a pool for each address. A ticket uses the store several times between two sessions,
// and each new connection costs the server a process.
var servers struct {
	sync.Mutex
	pools map[string]*sql.DB
}

func (s *Store) pool() (_ *sql.DB, err error) {
	servers.Lock()
	defer servers.Unlock()
	if servers.pools == nil {
		servers.pools = map[string]*sql.DB{}
	}
	if servers.pools[s.URL] == nil {
		servers.pools[s.URL], err = s.openServer()
	}
	return servers.pools[s.URL], err
}

func (s *Store) useServer(writes bool, work func(transaction) error) error {
	db, err := s.pool()
	if err != nil {
		return err
	}
	e := postgres
	if s.troubled { // a silent server is not waited out at every step
		e.patience = 3 * time.Second
	}
	return e.use(db, writes, work)
}
