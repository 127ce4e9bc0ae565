package chalk

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"chock/internal/chalk/ticket"
)

func (a fleetCommands) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop [TICKET | EPIC]",
		Short: "Stop a run or a fleet, and save its work on a branch",
		Args:  ticketFirst(cobra.MaximumNArgs(1)),
		RunE: a.inRepo(func(repo *ticket.Repo, args []string) error {
			folder, err := runFiles(repo, args)
			if err != nil {
				return err
			}
			name := ticket.Name(filepath.Base(string(folder)))
			if folder == repo.Epics().Folder(name) {
				return a.stopEpic(repo, name)
			}
			return a.stop(repo, name, folder)
		}),
	}
}

func (a fleetCommands) stopEpic(repo *ticket.Repo, name ticket.Name) error {
	folder := repo.Epics().Folder(name)
	state, err := folder.Load()
	switch {
	case err == nil && state.Shared:
		return a.stopWorkers(repo, name)
	case err == nil:
		return a.stop(repo, name, folder)
	}
	if _, running := folder.Holder(); running { // damaged run files must not keep it spending
		if err := a.stop(repo, name, folder); err != nil {
			return err
		}
	}
	return fmt.Errorf("it is not known whether workers are running %s: %w", name, err)
}

func (a fleetCommands) stop(repo *ticket.Repo, name ticket.Name, folder ticket.Folder) error {
	signalled := false
	log, err := os.Open(folder.Log())
	if err == nil {
		defer log.Close()
		_, _ = log.Seek(0, io.SeekEnd) // at worst, more of it is shown
	}
	a.out.Activity("waiting for the run to park its work")
	for since := time.Now(); ; {
		pid, running := folder.Holder()
		switch {
		case !running && !signalled:
			a.out.Info(fmt.Sprintf("%s is not running", name))
			return nil
		case !running:
			a.out.Activity("")
			_, _ = io.Copy(os.Stdout, log) // print its last output
			repo.Recover(a.ctx)
			a.out.Info(fmt.Sprintf("%s has stopped", name))
			return nil
		case signalled:
		case pid > 0:
			if err := syscall.Kill(pid, syscall.SIGTERM); err != nil && !errors.Is(err, syscall.ESRCH) {
				return fmt.Errorf("%s is held by process %d, which cannot be signalled (%w); "+
					"stop it as the user who started it", name, pid, err)
			}
			signalled = true
			_ = syscall.Kill(pid, syscall.SIGCONT) // it may be suspended
		case time.Since(since) > 5*time.Second:
			return fmt.Errorf("%s is held by a process that cannot be seen from here; stop it where it was started",
				name)
		}
		if err := a.pause(); err != nil {
			return err
		}
	}
}
