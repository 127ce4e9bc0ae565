package session

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"chock/internal/config"
	"chock/internal/sandbox"
	"chock/internal/tool"
	"chock/internal/toolchain"
	"chock/internal/workspace"
)

// site is a workspace and the sandbox around it.
type site struct {
	ws      *workspace.Workspace
	lock    *os.File
	spool   tool.Spool
	spec    sandbox.Spec
	env     []string
	leftOut []string
	box     *sandbox.Sandbox
}

func newSite(dirs config.Dirs, project *workspace.Project, id string, settings config.Project) *site {
	dir := filepath.Join(dirs.Workspaces(), id)
	return &site{
		ws:    &workspace.Workspace{Dir: dir, Project: project, Settings: settings.Source},
		spool: tool.Spool(filepath.Join(dir, "output")),
	}
}

// secrets lists what must stay out of sight even if it lies in a folder that a toolchain needs.
func secrets(dirs config.Dirs, operator config.Operator) []string {
	paths := []string{dirs.Config, dirs.State, dirs.Data, dirs.Cache}
	for _, p := range operator.Providers {
		if p.TokenFile != "" {
			paths = append(paths, p.TokenPath(dirs))
		}
	}
	return paths
}

// build works out what calls may reach, and builds the sandbox from that.
// Changes to the host's caches go below layers, which no two sandboxes may share.
func (s *site) build(dirs config.Dirs, operator config.Operator, layers string) (err error) {
	project := s.ws.Project
	host := toolchain.Discover(toolchain.Options{
		Project: project.Root, Scratch: s.ws.Dir, Layers: layers, BuildCache: dirs.BuildCache(project.Root),
		Secret: append(secrets(dirs, operator), project.GitDir()),
	})
	for _, dir := range append(host.Dirs(), string(s.spool)) {
		err = errors.Join(err, os.MkdirAll(dir, 0o700))
	}
	if err != nil {
		return err
	}
	s.env, s.leftOut = host.Env, host.LeftOut
	s.spec = sandbox.Spec{Mounts: slices.Concat(host.Mounts, s.ws.Mounts(), []sandbox.Mount{s.spool.Mount()})}
	if s.box, err = sandbox.Open(s.spec, s.lock); err != nil {
		return err
	}
	s.ws.Attach(s.box, s.env)
	return nil
}

func (s *site) layers() string { return filepath.Join(s.ws.Dir, "layers") }

func (s *site) closeSandbox() {
	if s.box != nil {
		s.box.Close()
		s.box = nil
	}
}
