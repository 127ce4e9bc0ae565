package chock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/cli"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
	"chock/internal/workspace/objectstore"
)

// removeCommands are those that delete sessions.
func (a sessionCommands) removeCommands() []*cobra.Command {
	var all, yes bool
	var days float64
	remove := &cobra.Command{
		Use: "remove ID", Short: "Delete a session's log, seals and workspace", Args: cobra.ExactArgs(1),
		RunE: a.RunE(func(args []string) error {
			ref, err := a.Find(args)
			if err == nil {
				err = ref.Idle()
			}
			if err == nil {
				err = a.mayRemove(ref)
			}
			if err != nil {
				return exit.Misused(err)
			}
			return a.removeSessions([]sessionlog.Ref{ref}, yes)
		}),
	}
	prune := cli.AllFlag(&cobra.Command{
		Use:   "prune --older-than DAYS",
		Short: "Delete the sessions that began more than so many days ago",
		Args:  cobra.NoArgs,
		RunE:  a.RunE(func([]string) error { return a.prune(days, all, yes) }),
	}, &all)
	prune.Flags().Var(cli.Parsed("DAYS", func(s string) (err error) {
		if days, err = strconv.ParseFloat(s, 64); err != nil || strings.Trim(s, "0123456789.") != "" {
			return errors.New("it must be a number of days, 0 or more")
		}
		return nil
	}), "older-than", "the age in days")
	_ = prune.MarkFlagRequired("older-than") // it exists
	for _, cmd := range []*cobra.Command{remove, prune} {
		cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	}
	return []*cobra.Command{remove, prune}
}

func (a sessionCommands) prune(days float64, all, yes bool) error {
	if _, err := a.sinks(); err != nil {
		return err
	}
	project, err := a.Scope(all)
	if err != nil {
		return err
	}
	refs, err := a.Store().List(project)
	refs = slices.DeleteFunc(append(refs, a.Store().TicketLogs(project)...), func(ref sessionlog.Ref) bool {
		if time.Since(ref.Start()).Hours()/24 < days {
			return true
		}
		kept := ref.Idle()
		if kept == nil {
			kept = a.mayRemove(ref)
		}
		if kept != nil {
			a.Console.Warn(kept.Error())
		}
		return kept != nil
	})
	if err != nil || len(refs) == 0 {
		a.Console.Info("there is no session to remove")
		return err
	}
	return a.removeSessions(refs, yes)
}

func (a sessionCommands) removeSessions(refs []sessionlog.Ref, yes bool) (err error) {
	lines := []string{"These go for good, with any work that was not applied:"}
	for _, ref := range refs {
		title := ref.Summarize().Title
		if ref.IsTicketLog() {
			start, _ := sessionlog.Last[sessionlog.TicketStart](ref) // a damaged log has no name
			title = "the log of ticket " + start.Ticket
		}
		lines = append(lines, fmt.Sprintf("%s  %s", ref.ID, title), "  log and seals: "+ref.Path)
		if dir := a.workspaceOf(ref.ID).Dir; hasFolder(dir) {
			lines = append(lines, "  workspace and sandbox root: "+dir)
		}
	}
	if yes {
		a.Console.Show(lines)
	} else if err := a.confirm(lines, "Remove "+text.Count(len(refs), "session")+"?"); err != nil {
		return err
	}
	for _, ref := range refs {
		err = errors.Join(err, ref.Remove(func() error {
			if err := a.mayRemove(ref); err != nil { // it may have run again while the question was open
				return err
			}
			if err := a.removeWorkspaceOf(ref); err != nil {
				return err
			}
			if err := workspace.RemoveAll(filepath.Join(a.Dirs.Installs(ref.ProjectKey()), ref.ID)); err != nil {
				return err
			}
			return a.removeRefOf(ref)
		}))
		// The copy of a project's history goes with its last session.
		if left, listErr := a.Store().List(ref.ProjectKey()); listErr == nil && len(left) == 0 {
			store := objectstore.Store(filepath.Join(a.Dirs.Objects(), ref.ProjectKey()))
			err = errors.Join(err, store.Clear(context.Background()))
		}
	}
	if err == nil {
		a.Console.Info("removed " + text.Count(len(refs), "session"))
	}
	return err
}

func hasFolder(dir string) bool {
	_, err := os.Lstat(dir)
	return err == nil
}

func (a sessionCommands) removeWorkspaceOf(ref sessionlog.Ref) error {
	dir := a.workspaceOf(ref.ID).Dir
	if !hasFolder(dir) {
		return nil
	}
	root, _ := projectRoot(ref) // a damaged log names no project, which only leaves a ref there
	if err := a.forWorkspaces().remove(kept{ID: ref.ID, Project: root, Bytes: workspace.Size(dir)}); err != nil ||
		!hasFolder(dir) {
		return err
	}
	return fmt.Errorf("session %s was kept, because its workspace is in use", ref.ID)
}

// removeRefOf drops the session's ref if a branch has its work, and names the refs that stay.
func (a sessionCommands) removeRefOf(ref sessionlog.Ref) error {
	root, _ := projectRoot(ref)
	project, err := workspace.FindProject(root)
	if err != nil || project.RequireGit() != nil || project.Root != root {
		return nil // a project that has gone took its refs along
	}
	var applied sessionlog.WorkspaceApply
	_, _ = sessionlog.ScanFile(ref.Path, func(e sessionlog.Event) { // without the log, only a true merge counts
		if b, ok := e.Body.(sessionlog.WorkspaceApply); ok && b.Integrated {
			applied = b
		}
	})
	ws := a.workspaceOf(ref.ID)
	ws.Project = project
	left, err := ws.Git().Commits.DropRef(applied.Stored(), applied.To)
	if len(left) > 0 {
		a.Console.Info("these refs hold work that is on no branch, so they stay: " + strings.Join(left, ", "))
	}
	return err
}
