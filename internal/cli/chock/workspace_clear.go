package chock

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/cli/logs"
	"chock/internal/protocol"
	"chock/internal/workspace"
	"chock/internal/workspace/buildcache"
)

func (a workspaceCommands) clearWorkspaces(ids []string, all, yes bool) (err error) {
	var doomed []kept
	if len(ids) == 0 {
		doomed, err = a.keptWorkspaces(all)
	}
	for _, id := range ids {
		ref, findErr := a.findKept([]string{id})
		if err = cmp.Or(err, findErr); err == nil {
			doomed = append(doomed, a.describe(ref))
		}
	}
	if err != nil || len(doomed) == 0 {
		if err == nil {
			a.Console.Info(logs.None("kept workspaces", all))
		}
		return err
	}
	if !yes {
		if err := a.confirmClear(doomed); err != nil {
			return err
		}
	}
	for _, k := range doomed {
		err = errors.Join(err, a.remove(k))
	}
	return err
}

func (a workspaceCommands) confirmClear(doomed []kept) error {
	lines := []string{"Any work that was not applied goes with:"}
	for _, k := range doomed {
		lines = append(lines, fmt.Sprintf("%s  %s  %s  %s", k.ID, k.stateText, text.Size(k.Bytes), k.Title))
	}
	return a.confirm(lines, "Remove "+text.Count(len(doomed), "workspace")+"?")
}

func (a *app) confirm(lines []string, prompt string) error {
	person := a.Console.Terminal(os.Stdin)
	if person == nil {
		a.Console.Show(lines)
		a.Console.Fail("nobody is at a terminal to ask, so nothing was removed; pass --yes")
		return exit.Code(3)
	}
	answer, err := person.Choose(a.Ctx,
		protocol.Question{Detail: lines, Prompt: prompt, Choices: []protocol.Choice{protocol.No, protocol.Yes}})
	if err == nil && answer != protocol.Yes.Name {
		a.Console.Info("nothing was removed")
		return exit.Code(3)
	}
	return err
}

func (a workspaceCommands) remove(k kept) error {
	ws := a.workspaceOf(k.ID)
	if project, err := workspace.FindProject(k.Project); err == nil && project.Root == k.Project {
		_ = project.Survey() // for the pins in its submodules
		ws.Outputs = buildcache.Of(a.Dirs.BuildCache(project.Root)).Outputs()
		ws.Project = project // one that has gone took its pin along
	}
	if _, err := ws.Lock(0); errors.Is(err, workspace.ErrLive) {
		a.Console.Info("left " + k.ID + ", which is in use")
		return nil
	} else if err != nil {
		return err
	}
	defer ws.Unlock()
	if err := ws.Remove(); err != nil {
		return fmt.Errorf("workspace %s was not removed: %w", k.ID, err)
	}
	a.Console.Info(fmt.Sprintf("removed %s (%s)", k.ID, text.Size(k.Bytes)))
	return nil
}
