package workbench

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"chock/internal/runenv"
	"chock/internal/sandbox/toolchain"
	"chock/internal/workspace"
	"chock/internal/workspace/buildcache"
)

// A workbench's sandboxes are stacked. The set-up command writes the lowest layer: its home, what it installs,
// and its changes to package caches. Every other sandbox sees that through a layer of its own,
// so none of them sees what another did.

func (d *Workbench) setUpDir() string     { return filepath.Join(d.Dir, "setup") }
func (d *Workbench) agentScratch() string { return filepath.Join(d.work.Dir, "scratch") }
func (d *Workbench) testScratch() string  { return filepath.Join(d.Dir, "trial") }

func (d *Workbench) sandboxConfig(ws *workspace.Workspace, scratch string) runenv.Config {
	return runenv.Config{
		Dirs:         d.Dirs,
		Operator:     d.Operator,
		Settings:     d.Settings,
		Workspace:    ws,
		Grants:       d.grants,
		CAFile:       d.CAFile,
		Scratch:      scratch,
		Layers:       toolchain.Layers{Over: runenv.LayersIn(d.setUpDir())},
		Cache:        buildcache.Of(d.Dirs.BuildCache(d.Project.Root)).ForRubrics(),
		ProtectCache: true,
		HomeBase:     filepath.Join(d.setUpDir(), "home"),
		Installed:    d.installed,
	}
}

// agentConfig prepares the agent's checkout, and describes its sandbox.
func (d *Workbench) agentConfig() (runenv.Config, error) {
	if err := d.filled(); err != nil {
		return runenv.Config{}, fmt.Errorf("the workspace cannot be checked out: %w", err)
	}
	d.captured = nil
	return d.sandboxConfig(d.work, d.agentScratch()), d.work.Tidy()
}

func (d *Workbench) openAgentSandbox(ctx context.Context) (*runenv.Env, error) {
	c, err := d.agentConfig()
	if err != nil {
		return nil, err
	}
	return runenv.OpenAndCheckOut(ctx, c)
}

// cleanConfig moves the pristine checkout to a commit, and describes a sandbox that shows exactly that commit.
// What the sandbox writes goes to scratch, which starts empty.
func (d *Workbench) cleanConfig(commit, scratch string) (runenv.Config, error) {
	c := d.sandboxConfig(d.clean, scratch)
	c.Installed = slices.Concat(c.Installed, d.built)
	d.clean.WriteLayer = filepath.Join(scratch, "tree")
	if err := workspace.RemoveAll(scratch); err != nil {
		return c, err
	}
	return c, d.clean.Git().Reuser.Advance(commit)
}
