package session

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/agent/prompt"
	"chock/internal/base/text"
	"chock/internal/runenv"
	"chock/internal/sandbox/toolchain"
	"chock/internal/sessionlog"
)

func (s *Session) checkAdded(dir string) error {
	return toolchain.CheckAdded(dir, s.Project.Root, runenv.PrivatePaths(s.Dirs, s.Operator))
}

// keptFolders returns the added folders of a run that is handed over. Any other run has only those of its flags.
func (op *opener) keptFolders() []string {
	if op.s.Handover == nil {
		return nil
	}
	return op.s.record.Added
}

func foldersNotice(dirs []string) sessionlog.Notice {
	return prompt.Notice("folders", "You can read these folders beside the project, and cannot change them: "+
		strings.Join(dirs, ", "))
}

// connectSandbox lets a new sandbox reach the project's remotes, and the person reach its ports.
func (s *Session) connectSandbox(ports []int) error {
	if s.ws.Git() != nil {
		s.publisher.serve()
	}
	for _, port := range ports {
		if err := s.publishPort(port); err != nil {
			return err
		}
	}
	return nil
}

// errSandboxLost ends a conversation, which keeps its workspace.
var errSandboxLost = errors.New("the sandbox could not be built again")

// addFolder is /add-dir. A sandbox's mounts are fixed, so it builds a new sandbox around the same files.
func (c *conversation) addFolder(ctx context.Context, name string) error {
	if name == "" {
		return errors.New("give a folder, as in /add-dir ../lib")
	}
	dir := filepath.Clean(text.Resolve(filepath.Join(c.Project.Root, c.Subdir), strings.Trim(name, `'"`)))
	if err := errors.Join(c.checkAdded(dir), c.ready(ctx), c.trees.flush()); err != nil {
		return err
	}
	if len(c.subagents.running) > 0 {
		return errors.New("a subagent is still using the sandbox; add the folder once it has ended")
	}
	c.stopBackground()
	config := c.env.Config
	config.Added = append(slices.Clip(config.Added), dir)
	c.env.Close()
	env, err := runenv.Open(config)
	if err != nil {
		return fmt.Errorf("%w: %w", errSandboxLost, err)
	}
	c.env = env
	offered := c.tools.Tools
	c.tools = newExecutor(c.Session)
	c.tools.Tools = offered
	c.newLoop()
	c.notices.tellOfServices()
	ports := c.record.Published
	c.Screen.Info(text.Line("the agent can read " + dir))
	logErr := c.log.Append(sandboxEvent(env, c.record.Runs, ports), foldersNotice(config.Added))
	return errors.Join(logErr, c.connectSandbox(ports))
}
