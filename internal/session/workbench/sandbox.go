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

func (wb *Workbench) setUpDir() string     { return filepath.Join(wb.Dir, "setup") }
func (wb *Workbench) agentScratch() string { return filepath.Join(wb.agent.Dir, "scratch") }
func (wb *Workbench) testScratch() string  { return filepath.Join(wb.Dir, "trial") }

func (wb *Workbench) sandboxConfig(ws *workspace.Workspace, scratch string) runenv.Config {
	return runenv.Config{
		Dirs:         wb.Dirs,
		Operator:     wb.Operator,
		Settings:     wb.Settings,
		Workspace:    ws,
		Grants:       wb.grants,
		CAFile:       wb.CAFile,
		Scratch:      scratch,
		Layers:       toolchain.Layers{Over: runenv.LayersIn(wb.setUpDir())},
		Cache:        buildcache.Of(wb.Dirs.BuildCache(wb.Project.Root)).ForRubrics(),
		ProtectCache: true,
		HomeBase:     filepath.Join(wb.setUpDir(), "home"),
		Installed:    wb.installed,
	}
}

// agentConfig prepares the agent's checkout, and describes its sandbox.
func (wb *Workbench) agentConfig() (runenv.Config, error) {
	if err := wb.filled(); err != nil {
		return runenv.Config{}, fmt.Errorf("the workspace cannot be checked out: %w", err)
	}
	wb.captured = nil
	return wb.sandboxConfig(wb.agent, wb.agentScratch()), wb.agent.Prepare()
}

func (wb *Workbench) openAgentSandbox(ctx context.Context) (*runenv.Env, error) {
	c, err := wb.agentConfig()
	if err != nil {
		return nil, err
	}
	return runenv.OpenAndCheckOut(ctx, c)
}

// prepareFiles begins to give the pristine checkout the agent's files, since a commit of them is most
// likely tested next.
func (wb *Workbench) prepareFiles(c workspace.Capture) {
	if wb.advancing.Wait() == nil && wb.clean.Ready() && len(c.Changed) > 0 && len(c.Unfit)+len(c.Leaks) == 0 {
		wb.advanceAhead(c.Commit)
		wb.advancing.Go(func() error { return workspace.RemoveAll(wb.testScratch()) })
	}
}

// PrepareTest begins to make the pristine checkout ready for a commit that is about to be tested.
func (wb *Workbench) PrepareTest(ctx context.Context, commit string) {
	if !wb.clean.Ready() {
		return
	}
	borrower := wb.checkout("clean") // wb.clean itself is changing
	borrower.Base = commit
	wb.advancing.Go(func() error {
		borrower.Lender().LendAhead(ctx)()
		return nil
	})
	wb.advanceAhead(commit)
}

// advanceAhead moves the pristine checkout in the background, once any earlier move is done.
func (wb *Workbench) advanceAhead(commit string) {
	earlier := wb.advanced
	done := make(chan struct{})
	wb.advanced = done
	wb.advancing.Go(func() error {
		defer close(done)
		if earlier != nil {
			<-earlier
		}
		return wb.clean.Git().Reuser.Advance(commit)
	})
}

// cleanConfig moves the pristine checkout to a commit, and describes a sandbox that shows exactly that commit.
// What the sandbox writes goes to scratch, which starts empty.
func (wb *Workbench) cleanConfig(commit, scratch string) (runenv.Config, error) {
	if err := wb.advancing.Wait(); err != nil {
		return runenv.Config{}, err
	}
	c := wb.sandboxConfig(wb.clean, scratch)
	c.Installed = slices.Concat(c.Installed, wb.built)
	wb.clean.WriteLayer = filepath.Join(scratch, "tree")
	if err := workspace.RemoveAll(scratch); err != nil {
		return c, err
	}
	return c, wb.clean.Git().Reuser.Advance(commit)
}
