// Command services runs a throwaway PostgreSQL and Temporal on loopback until Ctrl-C,
// and prints the variables that name them.
package main

import (
	"context"
	"fmt"
	"log"
	"os/signal"
	"syscall"

	"chock/internal/testutil/services"
)

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	postgres, err := services.Postgres()
	if err != nil {
		return err
	}
	defer postgres.Stop()
	temporal, err := services.Temporal()
	if err != nil {
		return err
	}
	defer temporal.Stop()
	fmt.Printf("export CHALK_DB_URL=%s CHALK_TEMPORAL_ADDRESS=%s\n", postgres.URL, temporal.URL)
	<-ctx.Done()
	return nil
}
