package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"chock/internal/agent/tool"
	"chock/internal/policy/approval"
	"chock/internal/sandbox"
	"chock/internal/sandbox/toolchain"
	"chock/internal/workspace"
	"chock/internal/workspace/buildcache"
)

// A desk's sandboxes are stacked. The set-up writes the lowest layer: its home, what it
// installs, and its changes to package caches. Each of the others sees that through a
// layer of its own, so none of them sees what another did.

func (d *Workbench) setUpDir(name string) string { return filepath.Join(d.Dir, "setup", name) }

func (d *Workbench) site(ws *workspace.Workspace, lock *os.File, scratch string) (*Env, toolchain.Layers) {
	s := &Env{ws: ws, lock: lock, scratch: scratch, spool: tool.Spool(filepath.Join(scratch, "output")), grants: d.grants, caFile: d.CAFile}
	s.cache = buildcache.Of(d.Dirs.BuildCache(d.Project.Root)).ForRubrics()
	s.binds = slices.Concat(s.binds, d.installed)
	s.overlays = []overlay{{filepath.Join(scratch, "home"), d.setUpDir("home")}, {s.cache.Dir, s.cache.Dir}}
	return s, toolchain.Layers{Own: filepath.Join(scratch, "layers"), Over: d.setUpDir("layers")}
}

func (d *Workbench) agentScratch() string { return filepath.Join(d.work.Dir, "scratch") }

func (d *Workbench) agentSite() (*Env, toolchain.Layers, error) {
	s, layers := d.site(d.work, d.workLock, d.agentScratch())
	if err := d.filled(); err != nil {
		return s, layers, fmt.Errorf("the workspace cannot be checked out: %w", err)
	}
	d.captured = nil
	return s, layers, d.work.Tidy()
}

// cleanSite shows exactly a commit. What it writes goes to scratch, which starts empty.
func (d *Workbench) cleanSite(commit, scratch string) (*Env, toolchain.Layers, error) {
	s, layers := d.site(d.clean, d.cleanLock, scratch)
	s.binds, d.clean.WriteLayer = append(s.binds, d.built...), filepath.Join(scratch, "tree")
	return s, layers, errors.Join(workspace.RemoveAll(scratch), d.clean.Git().Reuser.Advance(commit))
}

func (d *Workbench) open(ctx context.Context, s *Env, layers toolchain.Layers, gate *approval.Gate) error {
	lent := s.ws.Lender().LendAhead(ctx)
	defer lent()
	if err := s.plan(d.Dirs, d.Operator, d.Settings, layers, gate); err != nil {
		return err
	}
	if err := s.build(); err != nil {
		return err
	}
	lent()
	return s.ws.Checkout(ctx)
}

// overlay has a writable folder of the sandbox replaced by an overlay of another.
type overlay struct{ folder, lower string }

func (s *Env) mountOverlays(layers toolchain.Layers) error {
	for _, v := range s.overlays {
		if err := os.MkdirAll(v.lower, 0o700); err != nil {
			return err
		}
		for i, m := range s.host.Mounts {
			if m.Kind == sandbox.Writable && m.Source == v.folder {
				m = layers.Mount(v.lower, m.Target)
				s.host.Mounts[i] = m.Veiled(m.Layer)
			}
		}
	}
	return nil
}

// Close ends a sandbox whose workspace stays locked.
func (s *Env) Close() {
	s.closeSandbox()
	s.cache.Release()
}
