package runenv

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/sandbox"
	"chock/internal/sandbox/device"
	"chock/internal/sandbox/nix"
	"chock/internal/sandbox/proxy"
	"chock/internal/sandbox/toolchain"
	"chock/internal/workspace"
)

// plan works out what commands may reach, and fills in the spec.
func (e *Env) plan() error {
	authority, err := proxy.NewAuthority()
	if err != nil {
		return err
	}
	ws := e.Workspace
	e.GitSettings = readGitSettings(ws.Project)
	e.Host = e.Grants.System.discover(toolchain.Options{
		Project:     ws.Project.Root,
		Files:       ws.Project.Files(),
		Scratch:     e.Scratch,
		Layers:      e.Layers,
		BuildCache:  e.Cache.Dir,
		Venvs:       ws.Project.Venvs(),
		Secret:      append(PrivatePaths(e.Dirs, e.Operator), ws.Project.GitDir()),
		Added:       e.Added,
		Program:     e.Program,
		HomeFiles:   e.HomeFiles,
		Authority:   authority.Certificate,
		Closed:      func(action string) bool { return isClosed(e.Gate, action) },
		NixRoot:     e.Dirs.NixRoot(),
		Provides:    e.Grants.NixBuild,
		GitSettings: e.GitSettings,
	})
	if err := e.protectFolders(); err != nil {
		return err
	}
	if e.CAFile != "" {
		e.Host.CAFiles = append(e.Host.CAFiles, e.CAFile)
	}
	if err := ws.SetBinds(slices.Concat(e.Grants.Binds, e.Installed), e.Grants.Denied, e.Layers); err != nil {
		return err
	}
	e.Vars = e.Grants.withVariables(sandbox.WithEnv(e.Host.Env, ws.Env()...))
	if path := sandbox.Getenv(e.Vars, "PATH"); path != "" {
		e.Vars = sandbox.WithEnv(e.Vars, "PATH="+path+":"+workspace.HelperDir)
	}
	private := sandbox.Mount{Kind: sandbox.Private, Source: e.privateDir(), Target: PrivateInside}
	e.Spec = sandbox.Spec{
		Mounts:           slices.Concat(e.Host.Mounts, ws.Mounts(e.Layers), []sandbox.Mount{e.Spool.Mount(), private}),
		WriteExecuteRule: !e.jitLifted(),
		Debug:            e.Grants.Debug.Allowed,
		Devices:          e.Grants.Devices,
		Since:            ws.ReadyMark(),
	}
	e.Spec.Limits, e.CappedBy = Limits(e.Dirs, e.Settings.Limits, e.Operator.Bundles...)
	if len(e.Grants.Devices) > 0 {
		nodes := sandbox.Mount{Kind: sandbox.Nodes, Source: device.Nodes(), Target: toolchain.Inside + "/nodes"}
		e.Spec.Mounts = append(e.Spec.Mounts, nodes)
	}
	e.planServices()
	e.planNix()
	if e.Gate != nil {
		e.Proxy = proxy.New(e.Gate, authority, e.Host, e.Grants.proxySecrets()...)
		e.Proxy.Inspector = e.inspector()
	} else if e.Relay != nil {
		e.Proxy = proxy.Only(e.Relay)
	}
	if e.Proxy != nil {
		e.Spec.Ports = e.Proxy.Ports()
	}
	return e.mountImage()
}

// isClosed reports whether a registry is sure to be out of reach, even as a plain host.
func isClosed(gate *approval.Gate, action string) bool {
	opensHost := func(v policy.Verdict) bool {
		return v.Decision.Unattended() && v.Action.Overlaps(policy.Connect+"*")
	}
	return gate == nil || gate.Closed(approval.Question{Action: action, Tool: "run_command"}) &&
		!slices.ContainsFunc(gate.Policy.Rules(), opensHost)
}

// protectFolders makes the home and the build cache copy-on-write, if the configuration asks for that.
func (e *Env) protectFolders() error {
	if e.HomeBase != "" {
		if err := e.replaceWithOverlay(filepath.Join(e.Scratch, "home"), e.HomeBase); err != nil {
			return err
		}
	}
	if e.ProtectCache {
		return e.replaceWithOverlay(e.Cache.Dir, e.Cache.Dir)
	}
	return nil
}

// replaceWithOverlay mounts an overlay of lower wherever folder was to be writable.
func (e *Env) replaceWithOverlay(folder, lower string) error {
	if err := os.MkdirAll(lower, 0o700); err != nil {
		return err
	}
	for i, m := range e.Host.Mounts {
		if m.Kind == sandbox.Writable && m.Source == folder {
			m = e.Layers.Mount(lower, m.Target)
			e.Host.Mounts[i] = m.WithWriteLayer(m.Layer)
		}
	}
	return nil
}

func (e *Env) planNix() {
	if e.Host.Nix == nil {
		return
	}
	settings := e.Settings.Nix
	e.Nix = &nix.Session{
		Nix:      e.Host.Nix,
		Dir:      e.Workspace.Project.Root,
		Base:     e.Vars,
		Timeout:  settings.BuildTimeout(),
		Shell:    string(cmp.Or(e.DevShell, settings.DevShell)),
		Flake:    e.Workspace.FlakeVersion,
		Provided: e.Provided,
	}
	if settings.NoDevShell && e.DevShell == "" {
		e.Nix.Flake = func() string { return "" }
	}
	if e.Provided == nil {
		e.Nix.Provided = func() []string { return nil }
	}
}

// Probe builds a small sandbox in an empty folder, to learn which layers this machine lacks and what enforces limits.
func Probe(dirs config.Dirs, dir string) ([]sandbox.Gap, sandbox.Means, error) {
	lower := filepath.Join(dir, "lower")
	if err := os.Mkdir(lower, 0o700); err != nil {
		return nil, "", err
	}
	overlay := sandbox.Mount{
		Kind:   sandbox.CopyOnWrite,
		Source: lower,
		Target: "/trial",
		Layer:  filepath.Join(dir, "layer"),
	}
	spec := sandbox.Spec{Mounts: slices.Concat(sandbox.Kernel(), []sandbox.Mount{overlay}, toolchain.System())}
	spec.Limits, _ = Limits(dirs, config.Limits{})
	gaps, means := sandbox.Probe(spec)
	return gaps, means, nil
}
