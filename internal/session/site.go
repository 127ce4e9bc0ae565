package session

import (
	"cmp"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/agent/tool"
	"chock/internal/base/exit"
	"chock/internal/base/gitignore"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/sandbox"
	"chock/internal/sandbox/device"
	"chock/internal/sandbox/nix"
	"chock/internal/sandbox/proxy"
	"chock/internal/sandbox/toolchain"
	"chock/internal/workspace"
	"chock/internal/workspace/buildcache"
	"chock/internal/workspace/objectstore"
)

// Env is a workspace and the sandbox around it.
type Env struct {
	ws    *workspace.Workspace
	lock  *os.File
	spool tool.Spool
	cache *buildcache.Cache
	grants
	// scratch holds the sandbox's home and /tmp.
	scratch  string
	overlays []overlay
	caFile   string
	// relay, if set, is all that a sandbox with no gate can reach.
	relay http.Handler
	// cappedBy names the bundle that lowered each limit.
	cappedBy map[sandbox.Limit]string

	host    toolchain.Host
	spec    sandbox.Spec
	env     []string
	sandbox *sandbox.Sandbox
	// holder, if set, was started ahead for the next sandbox.
	holder *sandbox.Holder
	proxy  *proxy.Proxy
	// layering is where the sandbox keeps and finds changes to what it sees copy-on-write.
	layering toolchain.Layers

	// nix is nil on a machine without it. These two shape it, if they are set before the plan.
	nix      *nix.Session
	shell    config.NixName
	provided func() []string
}

func newEnv(dirs config.Dirs, project *workspace.Project, id string, settings config.Project) *Env {
	dir := filepath.Join(dirs.Workspaces(), id)
	built := buildcache.Of(dirs.BuildCache(project.Root))
	return &Env{
		ws:    &workspace.Workspace{Dir: dir, Project: project, Settings: settings.Source, Outputs: built.Outputs()},
		spool: tool.Spool(filepath.Join(dir, "output")),
		cache: built, scratch: dir,
	}
}

// Survey reads what the sandbox needs to know of a project in which an agent is to work.
func Survey(dirs config.Dirs, operator config.Operator, project *workspace.Project, settings config.Project) error {
	if project.Root == workspace.Home() {
		return exit.Misusef("%s is your home folder, so the agent would see your keys; start in the project's own folder", project.Root)
	}
	return survey(dirs, operator, project, settings)
}

// survey also takes the home folder, since work that is kept from there must still open.
func survey(dirs config.Dirs, operator config.Operator, project *workspace.Project, settings config.Project) error {
	// An overlay shows nearly every file, where git shows only what was committed.
	for _, own := range []string{os.Getenv("HOME"), dirs.Config, dirs.State, dirs.Data, dirs.Cache} {
		if resolved, _ := filepath.EvalSymlinks(own); (project.RequireGit() != nil) && own != "" && text.Within(cmp.Or(resolved, own), project.Root) {
			return exit.Misusef("%s is not in git and holds %s, so the agent would see your keys; start in the project's own folder", project.Root, own)
		}
	}
	toolchain.ScanAhead(project.Root)
	project.Stores = objectstore.Stores(dirs.Objects())
	project.Deny = gitignore.New(".", settings.DenyRead)
	for _, b := range operator.Bundles {
		project.Deny = append(project.Deny, gitignore.New(".", b.DenyRead)...)
	}
	project.Secrets = nil
	for _, path := range append(secrets(dirs, operator), workspace.Home()) {
		if path, _ := filepath.EvalSymlinks(path); text.Within(path, project.Root) { // a key file, in the project's own folder
			project.Secrets = append(project.Secrets, gitignore.New(".", []string{gitignore.Exactly(strings.TrimPrefix(path, project.Root+"/"))})...)
		}
	}
	project.Deny = append(project.Deny, project.Secrets...)
	return project.Survey()
}

// secrets lists what must stay out of sight even if it lies in a folder that a toolchain needs.
func secrets(dirs config.Dirs, operator config.Operator) []string {
	return append(operator.KeyFiles(dirs), dirs.Config, dirs.State, dirs.Data, dirs.Cache, dirs.Chalk().State, dirs.Chalk().Data)
}

// plan works out what calls may reach. Without a gate they get no network.
func (s *Env) plan(dirs config.Dirs, operator config.Operator, settings config.Project, layers toolchain.Layers, gate *approval.Gate) error {
	authority, err := proxy.NewAuthority()
	if err != nil {
		return err
	}
	project := s.ws.Project
	s.host = toolchain.Discover(toolchain.Options{
		Project: project.Root, Files: project.Files(), Scratch: s.scratch, Layers: layers, BuildCache: s.cache.Dir, Venvs: project.Venvs(),
		Secret: append(secrets(dirs, operator), project.GitDir()), Authority: authority.Certificate,
		Closed: func(action string) bool { return closed(gate, action) }, NixRoot: dirs.NixRoot(), Provides: s.provides,
	})
	if err := s.mountOverlays(layers); err != nil {
		return err
	}
	if s.caFile != "" {
		s.host.CAFiles = append(s.host.CAFiles, s.caFile)
	}
	s.ws.Binds, s.env = s.binds, sandbox.WithEnv(s.host.Env, slices.Concat(s.ws.Env(), s.variables)...)
	s.spec = sandbox.Spec{
		Mounts: slices.Concat(s.host.Mounts, s.ws.Mounts(layers), []sandbox.Mount{s.spool.Mount()}),
		Limits: s.limit(dirs, operator, settings), WriteExecuteRule: !s.jit.Lifted, Devices: s.devices, Since: s.ws.ReadyMark(),
	}
	s.layering = layers
	s.planNix(settings.Nix)
	if len(s.devices) > 0 {
		s.spec.Mounts = append(s.spec.Mounts, sandbox.Mount{Kind: sandbox.Nodes, Source: device.Nodes(), Target: toolchain.Inside + "/nodes"})
	}
	if gate != nil {
		s.proxy = proxy.New(gate, authority, s.host)
	} else if s.relay != nil {
		s.proxy = proxy.Only(s.relay)
	}
	if s.proxy != nil {
		s.spec.Ports = s.proxy.Ports()
	}
	return nil
}

// closed reports whether a registry is sure to be out of reach, even as a plain host.
func closed(gate *approval.Gate, action string) bool {
	opensHost := func(v policy.Verdict) bool {
		return v.Decision.Unattended() && v.Action.Overlaps(policy.Connect+"*")
	}
	return gate == nil || gate.Closed(approval.Question{Action: action, Tool: "run_command"}) && !slices.ContainsFunc(gate.Policy.Rules(), opensHost)
}

// hints explain the failures that a program sees only as a closed port or a missing package.
func (s *Env) hints() []tool.Hint {
	hints := []tool.Hint{{
		Phrases: []string{"connection refused", "econnrefused", "failed to connect to localhost", "failed to connect to 127.0.0.1"},
		Text:    "Localhost is the sandbox's own; a service on the person's machine needs the rule " + policy.Connect + "localhost.<port>.",
	}}
	if slices.Contains(s.env, "CARGO_NET_OFFLINE=true") {
		hints = append(hints, tool.Hint{
			Phrases: []string{"--offline", "offline mode", "in registry index", "no matching package named", "failed to select a version"},
			Text:    "Cargo is offline here, because " + toolchain.CargoRegistry + " is not allowed.",
		})
	}
	return hints
}

// build makes the sandbox that was planned.
func (s *Env) build() error {
	err := s.cache.Use()
	for _, dir := range append(s.host.Dirs(), string(s.spool)) {
		err = errors.Join(err, os.MkdirAll(dir, 0o700))
	}
	if err != nil {
		return err
	}
	if s.holder == nil {
		s.holder = sandbox.StartHolder(s.lock)
	}
	s.sandbox, err = s.holder.Open(s.spec)
	s.holder = nil
	if err != nil {
		return err
	}
	if s.nix != nil {
		s.nix.Box = s.sandbox
	}
	s.ws.Attach(s.sandbox, s.env)
	if s.proxy != nil {
		return s.proxy.Serve(s.sandbox)
	}
	return nil
}

func (s *Env) layers() string { return filepath.Join(s.ws.Dir, "layers") }

func (s *Env) AttachedDevices() []string { return device.Attached(s.devices) }

func (s *Env) closeSandbox() {
	if s.holder != nil {
		s.holder.Close()
		s.holder = nil
	}
	if s.proxy != nil {
		s.proxy.Close()
	}
	if s.sandbox != nil {
		s.sandbox.Close()
		s.sandbox = nil
	}
}

// release lets go of the workspace and the cache.
func (s *Env) release() {
	s.ws.Unlock()
	s.cache.Release()
}
