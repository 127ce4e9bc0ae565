// Package cli holds what the commands of both programs share: signal handling, flag types, completion and listings.
package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"chock/internal/base/exit"
)

// WatchSignals makes the first signal an orderly stop, and the second an immediate one.
func WatchSignals(stop context.CancelCauseFunc) {
	// Any closed pipe raises this one, so the write's own error is the better witness.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	if !signal.Ignored(syscall.SIGHUP) { // as nohup asks
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		stop(exit.Signal((<-signals).(syscall.Signal)))
		first := time.Now()
		for again := range signals {
			// A closing terminal sends several, and timeout(1) sends its one twice.
			if again != syscall.SIGHUP && time.Since(first) > 200*time.Millisecond {
				os.Exit(exit.Signal(again.(syscall.Signal)).Code())
			}
		}
	}()
}
