// Package toolchain works out which parts of the host a build in the sandbox needs.
//
// [Discover] looks at PATH, the project's manifests and each package manager's settings. It returns mounts and
// variables: toolchains are read-only, caches are copy-on-write, and settings are copied without their credentials.
// Each language has its own file.
package toolchain

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"chock/internal/base/text"
	"chock/internal/sandbox"
)

// Inside is the folder of Chock's own mounts in a sandbox.
const Inside = "/run/chock"

// Options name the host folders that back a sandbox.
type Options struct {
	// Project is where the workspace will be mounted.
	Project string
	// Files are the project's own, from its root. They say which caches it needs.
	Files []string
	// Scratch lasts for the session. It holds $HOME and /tmp.
	Scratch string
	Layers  Layers
	// BuildCache lasts for the project.
	BuildCache string
	// Secret paths stay out of sight even inside a folder that is shown.
	Secret []string
	// Added are folders that the person wants the agent to read. CheckAdded has accepted them.
	Added []string
	// Program, if set, is a command to show wherever it is installed.
	Program string
	// HomeFiles holds the content of files to write, by their paths from the home.
	HomeFiles map[string]string
	// Venvs are the project's own Python environments, whose interpreters may be off PATH.
	Venvs []string
	// Authority is the certificate, in DER, with which the proxy stands in for registries.
	Authority []byte
	// GitSettings returns the person's git configuration for the project. It may be nil.
	GitSettings func() map[string]string
	// NixRoot holds a Nix store for a user who has none. Provides is set if the host may add to the store.
	NixRoot  string
	Provides bool
	// Closed reports whether an action is sure to be refused.
	Closed func(action string) bool

	// inImage is set if the programs are an image's, so that this machine's say nothing of them.
	inImage bool
}

// Layers is where a sandbox keeps its changes to what it is shown copy-on-write.
type Layers struct {
	// Own is shared with no other sandbox.
	Own string
	// Over is the Own of a live sandbox, whose changes this one is to see.
	Over string
	// Below are the layers that Over's sandbox sees in turn, nearest first.
	Below []string
}

// Beneath returns the layers of another sandbox, which is to see all that this one does.
func (l Layers) Beneath() Layers {
	if l.Over == "" {
		return Layers{Over: l.Own}
	}
	return Layers{Over: l.Own, Below: append([]string{l.Over}, l.Below...)}
}

// Mount shows source at target, copy-on-write.
func (l Layers) Mount(source, target string) sandbox.Mount {
	sum := sha256.Sum256([]byte(source + "\x00" + target))
	name := hex.EncodeToString(sum[:8])
	m := sandbox.Mount{Kind: sandbox.CopyOnWrite, Source: source, Target: target, Layer: filepath.Join(l.Own, name)}
	if l.Over != "" {
		m.Over = filepath.Join(l.Over, name)
	}
	for _, dir := range l.Below {
		m.Below = append(m.Below, filepath.Join(dir, name))
	}
	return m
}

// Host is the host's part of a sandbox.
type Host struct {
	Mounts []sandbox.Mount
	Env    []string
	// LeftOut lists the entries of PATH that are too wide to show.
	LeftOut []string

	// Nix is nil on a machine without it.
	Nix *Nix

	// ProxiedNames are the sandbox's own host names that programs ask the proxy for, with their addresses.
	ProxiedNames map[string][]netip.Addr

	Registries []Registry
	// Authorities are the certificates, in PEM, that the user's tools trust beside the system's. CAFiles hold more.
	Authorities []byte
	CAFiles     []string
	// Problems name the user's files that could not be understood.
	Problems []string
}

// Dirs lists the folders that must exist before the mounts are made.
func (h Host) Dirs() []string {
	var dirs []string
	for _, m := range h.Mounts {
		if m.Kind == sandbox.Writable || m.Target == NixStore || m.Target == NixDatabase {
			dirs = append(dirs, m.Source)
		}
	}
	return dirs
}

// finder is one run of Discover.
type finder struct {
	view
	Options
	found Host
	// home is the user's real one, and inner the sandbox's.
	home, inner string
	env         []string
	seen        map[string]bool
	files       projectFiles
	// manifests is the text of the project's files that may name a registry.
	manifests func() string
	// certificates are those that the sandbox trusts, in DER.
	certificates [][]byte
	// caPaths are the files and folders of certificates that the person's settings name.
	caPaths []string
	// hasPrivatePackages is set if the person's settings give Python an index that is not open to all.
	hasPrivatePackages bool
}

// Discover reads the environment and the disk. It runs no program and writes nothing.
func Discover(o Options) Host {
	f := &finder{Options: o, home: filepath.Clean(os.Getenv("HOME")), seen: map[string]bool{}}
	f.project = o.Project
	f.mounts = sandbox.Kernel()
	f.files = newProjectFiles(o.Project, o.Files)
	f.manifests = sync.OnceValue(func() string {
		return f.files.text(slices.Concat(nodeMarks, pythonMarks, rustMarks, jvmMarks)...)
	})
	f.system()
	f.scratch()
	f.found.LeftOut = f.programs()
	for _, step := range []func(){
		func() {
			searchPaths(f)
		}, f.forGo().golang, f.forNode().node, f.forPython().python, f.forRust().rust, f.forNix().nix, f.proxy,
		f.authorities, f.forJVM().jvm, f.account, f.emptyVar,
		// These come last, because each replaces what was shown of its folders for PATH.
		f.browsers, f.forPython().environments, f.forRuby().ruby, f.composer, f.mix, f.nuget,
	} {
		step()
	}
	f.runBrowsersUnnested()
	f.command()
	f.showAdded()
	f.filterFolder()
	for _, path := range slices.Concat(f.Secret, systemSecrets) {
		f.hide(path)
	}
	f.placeholders()
	for _, m := range f.mounts {
		slices.Sort(m.Hidden)
	}
	f.found.Mounts = f.mounts
	f.found.Env = sandbox.WithEnv(passedEnv(), slices.Concat(quietEnv, f.env)...)
	f.found.nameMachine()
	return f.found
}

// scratch gives the session its own $HOME, /tmp and build cache.
func (f *finder) scratch() {
	home := f.resolve(f.home)
	f.private = []string{"/tmp", "/var/tmp", "/run", "/proc", "/dev", cmp.Or(home, "/")}
	named := f.home
	if home == "" || home == "/" || text.Within(home, f.Project) || slices.Contains(systemDirs, home) {
		home = Inside + "/home"
		named = Inside + "/home"
	}
	f.inner = home
	for _, m := range [][2]string{
		{filepath.Join(f.Scratch, "tmp"), "/tmp"},
		{filepath.Join(f.Scratch, "tmp"), "/var/tmp"},
		{filepath.Join(f.Scratch, "home"), home},
		{f.BuildCache, filepath.Join(home, ".cache")}, // where most build tools look
	} {
		f.add(sandbox.Mount{Kind: sandbox.Writable, Source: m[0], Target: m[1]})
	}
	f.env = append(f.env, "HOME="+named)
}
