// Package toolchain works out what of the host a sandboxed build needs: the
// system, the toolchains on PATH and their caches, without their credentials.
package toolchain

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"chock/internal/sandbox"
	"chock/internal/text"
)

// Inside is the folder of Chock's own mounts in a sandbox.
const Inside = "/run/chock"

// Options name the host folders that back a sandbox.
type Options struct {
	// Project is where the workspace will be mounted.
	Project string
	// Scratch lasts for the session. It holds $HOME and /tmp.
	Scratch string
	// Layers holds the changes made to the host's caches.
	Layers string
	// BuildCache lasts for the project.
	BuildCache string
	// Secret paths stay out of sight even inside a folder that is shown.
	Secret []string
}

// Host is the host's part of a sandbox.
type Host struct {
	Mounts []sandbox.Mount
	Env    []string
	// LeftOut lists the entries of PATH that are too wide to show.
	LeftOut []string
}

// Dirs lists the folders that must exist before the mounts are made.
func (h Host) Dirs() []string {
	var dirs []string
	for _, m := range h.Mounts {
		if m.Kind == sandbox.Writable {
			dirs = append(dirs, m.Source)
		}
	}
	return dirs
}

var systemDirs = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys", "/nix/store", "/snap"}

// systemSecrets are readable by all, and still may hold a token.
var systemSecrets = []string{"/etc/chock", "/etc/gitconfig", "/etc/environment", "/etc/npmrc", "/etc/pip.conf", "/etc/apt/auth.conf", "/etc/apt/auth.conf.d"}

// finder is one run of Discover.
type finder struct {
	view
	Options
	home string // the user's real one
	env  []string
	seen map[string]bool
}

// Discover reads the environment and the disk. It runs no program and writes nothing.
func Discover(o Options) Host {
	f := &finder{Options: o, home: filepath.Clean(os.Getenv("HOME")), seen: map[string]bool{}}
	f.project, f.mounts = o.Project, sandbox.Kernel()
	for _, dir := range systemDirs {
		f.show(dir)
	}
	f.scratch()
	leftOut := f.programs()
	f.golang()
	for _, path := range slices.Concat(o.Secret, systemSecrets, unreadableByOthers("/etc")) {
		f.hide(path)
	}
	return Host{Mounts: f.mounts, Env: slices.Concat(passedEnv(), quietEnv, f.env), LeftOut: leftOut}
}

// System returns the mounts for the system's own folders alone.
func System() []sandbox.Mount {
	var v view
	v.project = Inside // nothing of the host is there
	for _, dir := range systemDirs {
		v.show(dir)
	}
	return v.mounts
}

// scratch gives the session its own $HOME, /tmp and build cache.
func (f *finder) scratch() {
	home := f.resolve(f.home)
	f.private = []string{"/tmp", "/var/tmp", "/run", "/proc", "/dev", cmp.Or(home, "/")}
	named := f.home
	if home == "" || home == "/" || text.Within(home, f.Project) || slices.Contains(systemDirs, home) {
		home, named = Inside+"/home", Inside+"/home"
	}
	for _, m := range [][2]string{
		{filepath.Join(f.Scratch, "tmp"), "/tmp"},
		{filepath.Join(f.Scratch, "tmp"), "/var/tmp"},
		{filepath.Join(f.Scratch, "home"), home},
		{f.BuildCache, Inside + "/cache"},
	} {
		f.add(sandbox.Mount{Kind: sandbox.Writable, Source: m[0], Target: m[1]})
	}
	f.env = append(f.env, "HOME="+named)
}

// unreadableByOthers finds what only this user's identity opens. Root keeps
// that identity in the sandbox, and with it /etc/shadow and the host's keys.
func unreadableByOthers(dir string) []string {
	var found []string
	entries, _ := os.ReadDir(dir) // what cannot be listed here cannot be inside
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink != 0 {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		info, err := entry.Info()
		switch {
		case err != nil:
		case info.Mode().Perm()&0o004 == 0:
			if unix.Access(path, unix.R_OK) == nil {
				found = append(found, path)
			}
		case info.IsDir():
			found = append(found, unreadableByOthers(path)...)
		}
	}
	return found
}

// passed variables describe the user and their toolchains, and hold no secret.
var passed = []string{
	"PATH", "USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "TZ",
	"GOFLAGS", "GOTOOLCHAIN", "GOEXPERIMENT", "GOPRIVATE", "GONOSUMDB", "GOOS", "GOARCH", "CGO_ENABLED", "CC", "CXX",
	"RUSTUP_TOOLCHAIN", "PYENV_VERSION",
}

// quietEnv keeps programs from waiting for a key.
var quietEnv = []string{
	"TERM=dumb", "PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "EDITOR=true", "VISUAL=true", "GIT_EDITOR=true",
	"GIT_TERMINAL_PROMPT=0", "GIT_CONFIG_NOSYSTEM=1",
}

func passedEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(passed, name) && !strings.HasPrefix(name, "LC_")
	})
}
