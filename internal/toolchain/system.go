package toolchain

import (
	"path/filepath"

	"chock/internal/sandbox"
)

var systemDirs = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys", "/nix/store", "/snap"}

// systemSecrets are readable by all, and still may hold a token.
var systemSecrets = []string{"/etc/chock", "/etc/gitconfig", "/etc/environment", "/etc/npmrc", "/etc/pip.conf", "/etc/apt/auth.conf", "/etc/apt/auth.conf.d",
	"/usr/etc/npmrc", "/usr/local/etc/npmrc", "/etc/xdg/pip", "/etc/uv", "/etc/conda", "/opt/conda/.condarc"}

// System returns the mounts for the system's own folders alone.
func System() []sandbox.Mount {
	v := view{project: Inside} // nothing of the host is there
	for _, dir := range systemDirs {
		v.show(dir)
	}
	return v.mounts
}

// system shows the system's folders, and of them only what every user may read.
// It comes first, so that a toolchain in a closed folder can still be shown for PATH.
func (f *finder) system() {
	for _, dir := range systemDirs {
		f.show(dir)
	}
	clear(f.rules)
	everywhere := rule{public: true}
	home, _ := filepath.EvalSymlinks(f.home)
	s := sieve{
		// People put files in these. The rest of /usr belongs to the system's package manager.
		rules:   map[string]rule{"/usr/local": everywhere, "/usr/etc": everywhere, "/usr/src": everywhere},
		skipped: []string{f.Project, home, "/usr/bin", "/usr/sbin"},
	}
	s.sift("/usr", rule{public: true, levels: 2})
	s.sift("/etc", everywhere)
	s.sift("/opt", everywhere)
	for _, path := range s.hidden {
		f.hide(path)
	}
}
