package host

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"chock/internal/config"
	"chock/internal/protocol"
	"chock/internal/session/daemon"
	"chock/internal/session/history"
	"chock/internal/workspace"
)

var errUnknownProject = errors.New("no session has run in that folder; start the first one there in a terminal")

// Start implements protocol.Directory.
func (d *Directory) Start(ctx context.Context, root string, task protocol.Message) (string, error) {
	known, err := d.Projects()
	if err != nil {
		return "", err
	}
	if !slices.Contains(known, root) {
		return "", errUnknownProject
	}
	input, err := task.Input()
	if err != nil {
		return "", err
	}
	if !input.IsMessage() {
		return "", fmt.Errorf("%s needs a session that has work; start with a task", input.Kind)
	}
	project, err := workspace.FindProject(root)
	if err != nil {
		return "", err
	}
	if project.Root != root {
		return "", fmt.Errorf("%s is now part of %s: %w", root, project.Root, errUnknownProject)
	}
	ref := history.NewRef(d.Dirs, project)
	plan := daemon.Plan{Ref: ref, New: true, Dir: root, Root: root, Task: input.Text}
	if err := runInDaemon(ctx, d.Dirs, plan); err != nil {
		return "", err
	}
	return ref.ID, nil
}

// runInDaemon has the daemon run a session that no process owns, and returns once the run has begun.
func runInDaemon(ctx context.Context, dirs config.Dirs, plan daemon.Plan) error {
	line, err := daemon.Offer(ctx, dirs, plan)
	if err != nil {
		return err
	}
	defer line.Close()
	return line.Give(nil)
}
