// Package cli is what the commands of both programs share: signals, flags and listings.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"chock/internal/session"
	"chock/internal/workspace"
)

// Exit ends the program with a code, its reason having been told already.
type Exit int

func (e Exit) Error() string { return fmt.Sprint("exit code ", int(e)) }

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
		stop(session.Signal((<-signals).(syscall.Signal)))
		first := time.Now()
		for again := range signals {
			// A closing terminal sends several, and timeout(1) sends its one twice.
			if again != syscall.SIGHUP && time.Since(first) > 200*time.Millisecond {
				os.Exit(session.Signal(again.(syscall.Signal)).Code())
			}
		}
	}()
}

// Version is the module's version, as the build recorded it.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// WorkingDir is the current directory, without links.
func WorkingDir() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("the current directory cannot be read: %w; change to the project's", err)
	}
	return filepath.EvalSymlinks(dir)
}

// CurrentProject is the project that the person is in, and where in it they stand.
func CurrentProject() (project *workspace.Project, subdir string, err error) {
	dir, err := WorkingDir()
	if err != nil {
		return nil, "", err
	}
	return ProjectAt(dir)
}

// ProjectAt is the project that holds a folder, and where in it that is.
func ProjectAt(dir string) (project *workspace.Project, subdir string, err error) {
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, "", err
	}
	if project, err = workspace.FindProject(dir); err != nil {
		return nil, "", err
	}
	subdir, err = filepath.Rel(project.Root, dir)
	return project, subdir, err
}
