// Package runenv turns a project and its settings into a sandbox. It is the only package that builds a sandbox.Spec.
//
// A session, a ticket's rubric, a replay and `chock workspace shell` all need the same thing: the workspace at the
// project's path, the user's toolchains, the limits, and whatever else the policy grants. Building that in one
// place means that a command behaves the same in each of them. There are four steps:
//
//  1. [LoadRules] reads the policy, and leaves out what the user has not trusted.
//  2. [Survey] lists the project's files, and marks those that the agent may not read.
//  3. [Resolve] asks the gate about each variable, file, device and server that the project wants.
//  4. [Open] builds the sandbox from a [Config], and starts its proxy.
package runenv

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"chock/internal/agent/tool"
	"chock/internal/config"
	"chock/internal/policy/approval"
	"chock/internal/runenv/service"
	"chock/internal/sandbox"
	"chock/internal/sandbox/nix"
	"chock/internal/sandbox/proxy"
	"chock/internal/sandbox/toolchain"
	"chock/internal/workspace"
	"chock/internal/workspace/buildcache"
)

// Config holds all that a sandbox is built from.
type Config struct {
	Dirs     config.Dirs
	Operator config.Operator
	Settings config.Project
	// Workspace must be locked by the caller, unless the sandbox is only for looking at one that a session has.
	Workspace *workspace.Workspace
	Grants    Grants

	// Gate decides each connection. Without one, the sandbox has no network.
	Gate *approval.Gate
	// Relay, if set, is all that a sandbox with no gate can reach.
	Relay http.Handler
	// Meter, if set, counts the requests to the servers in Metered. Under a bundle it counts those to any provider.
	Meter   Meter
	Metered []*url.URL
	// CAFile names more certificates for the proxy to trust, or is "".
	CAFile string

	// Scratch holds the sandbox's home, its /tmp and long outputs. By default it is the workspace's folder.
	Scratch string
	// Layers says where changes to copy-on-write folders go. By default they go to the scratch folder.
	Layers toolchain.Layers
	// Cache is the build cache. By default it is the one that the project's sessions share.
	Cache *buildcache.Cache
	// ProtectCache keeps what the sandbox writes to the build cache in its own layers.
	ProtectCache bool
	// HomeBase, if set, is a folder that the sandbox's home starts as a copy-on-write view of.
	HomeBase string
	// Installed holds what a ticket's set-up command made. It is mounted beside the granted files.
	Installed []workspace.Bound

	// Added are more folders to show, read-only.
	Added []string
	// Program, if set, is shown wherever it is installed. HomeFiles holds its settings, by their paths from the home.
	Program   string
	HomeFiles map[string]string
	// DevShell names a shell of the project's flake, in place of the one in the settings.
	DevShell config.NixName
	// Provided, if set, lists the Nix store paths that are to be on PATH.
	Provided func() []string

	// Holder, if set, is the sandbox's first process, which the caller started early to save time.
	Holder *sandbox.Holder
}

// Env is an open sandbox around a workspace.
type Env struct {
	Config
	Sandbox *sandbox.Sandbox
	Spec    sandbox.Spec
	// Proxy is nil if the sandbox has no network.
	Proxy *proxy.Proxy
	// Nix is nil on a machine without it.
	Nix  *nix.Session
	Host toolchain.Host
	// Vars are the environment variables of every command.
	Vars  []string
	Spool tool.Spool
	// CappedBy names the bundle that lowered each limit.
	CappedBy map[sandbox.Limit]string
	// GitSettings returns the person's git configuration, which is read once.
	GitSettings func() map[string]string

	// services is nil if there are none.
	services *service.Group
}

// NewWorkspace returns the workspace of the session with that id. It creates nothing.
func NewWorkspace(
	dirs config.Dirs, project *workspace.Project, id string, settings config.Project,
) *workspace.Workspace {
	return &workspace.Workspace{
		Dir:      filepath.Join(dirs.Workspaces(), id),
		Project:  project,
		Settings: settings.Source,
		Outputs:  buildcache.Of(dirs.BuildCache(project.Root)).Outputs(),
	}
}

// LayersIn is where a sandbox with that scratch folder keeps its changes by default.
func LayersIn(scratch string) string { return filepath.Join(scratch, "layers") }

// Open builds the sandbox. If it fails, it leaves no process behind, not even the holder that it was given.
func Open(c Config) (*Env, error) {
	c.Scratch = cmp.Or(c.Scratch, c.Workspace.Dir)
	c.Layers.Own = cmp.Or(c.Layers.Own, LayersIn(c.Scratch))
	if c.Cache == nil {
		c.Cache = buildcache.Of(c.Dirs.BuildCache(c.Workspace.Project.Root))
	}
	if c.Holder == nil { // it starts up while the plan is made
		c.Holder = sandbox.StartHolder(c.Workspace.LockFile())
	}
	e := &Env{Config: c, Spool: tool.Spool(filepath.Join(c.Scratch, "output"))}
	err := e.plan()
	if err == nil {
		err = e.start()
	}
	if err != nil {
		e.CloseSandbox()
		e.Cache.Unmake()
		return nil, err
	}
	return e, nil
}

// OpenAndCheckOut is Open for a caller that needs the workspace's files before it can do anything else.
func OpenAndCheckOut(ctx context.Context, c Config) (*Env, error) {
	waitForLoan := c.Workspace.Lender().LendAhead(ctx)
	e, err := Open(c)
	waitForLoan()
	if err != nil {
		return nil, err
	}
	if err := c.Workspace.Checkout(ctx); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (e *Env) start() error {
	err := e.Cache.Use()
	if e.services != nil {
		err = errors.Join(err, e.services.Prepare())
	}
	for _, dir := range append(e.Host.Dirs(), string(e.Spool), e.privateDir()) {
		err = errors.Join(err, os.MkdirAll(dir, 0o700))
	}
	if err != nil {
		return err
	}
	holder := e.Holder
	e.Holder = nil
	if e.Sandbox, err = holder.Open(e.Spec); err != nil {
		return err
	}
	if e.Nix != nil {
		e.Nix.Box = e.Sandbox
	}
	e.Workspace.Attach(e.Sandbox, e.Vars)
	if e.Proxy != nil {
		return e.Proxy.Serve(e.Sandbox)
	}
	return nil
}

// SubagentConfig returns the configuration for a subagent's sandbox, which sees what this one has installed.
func (e *Env) SubagentConfig(ws *workspace.Workspace) Config {
	return Config{
		Dirs:         e.Dirs,
		Operator:     e.Operator,
		Settings:     e.Settings,
		Workspace:    ws,
		CAFile:       e.CAFile,
		Layers:       e.Layers.Beneath(),
		Cache:        &buildcache.Cache{Dir: e.Cache.Dir},
		ProtectCache: e.ProtectCache,
		HomeBase:     e.HomeBase,
		Installed:    e.Installed,
		Added:        e.Added,
		DevShell:     e.DevShell,
	}
}

// CloseSandbox ends every process of the sandbox, and its proxy. The build cache stays in use until Close.
func (e *Env) CloseSandbox() {
	if e.services != nil {
		e.services.Close()
		e.services = nil
	}
	if e.Holder != nil {
		e.Holder.Close()
		e.Holder = nil
	}
	if e.Proxy != nil {
		e.Proxy.Close()
	}
	if e.Sandbox != nil {
		e.Sandbox.Close()
		e.Sandbox = nil
	}
}

// Close ends the sandbox, and lets go of the build cache. The workspace stays locked.
func (e *Env) Close() {
	e.CloseSandbox()
	e.Cache.Release()
}
