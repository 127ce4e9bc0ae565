package toolchain

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/text"
)

// prefixParts are what an installation keeps beside its bin or shims. Naming
// them leaves out the credentials that share the folder, as in ~/.cargo.
var prefixParts = []string{
	"bin", "sbin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg", "conda-meta", // prefixes
	"ssl/cert.pem", "ssl/cacert.pem", "ssl/certs", "ssl/openssl.cnf", // OpenSSL
	// Java.
	"jmods", "release", "boot", "conf/security", "conf/logging", "conf/logging.properties", "conf/net.properties",
	// Version managers.
	"versions", "version", "aliases", "tools/image", "tools/user", "installs", "plugins", "pyenv.d", "rbenv.d",
}

// toolHomes are variables that name a whole installation, with the default under $HOME.
var toolHomes = [][2]string{
	{"GOROOT", ""},
	{"JAVA_HOME", ""},
	{"RUSTUP_HOME", ".rustup"},
	{"DOTNET_ROOT", ""},
	{"ANDROID_HOME", ""},
}

// programs shows the folders on PATH, and returns those that it must not.
func (f *finder) programs() (leftOut []string) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if resolved := f.resolve(dir); resolved != "" && !text.Within(resolved, f.Project) && !f.showBin(resolved) {
			leftOut = append(leftOut, dir)
		}
	}
	// Pip installs programs here when the system's folders are read-only, as they are inside.
	if own := filepath.Join(f.inner, ".local/bin"); !slices.Contains(filepath.SplitList(os.Getenv("PATH")), own) {
		f.setenv("PATH", os.Getenv("PATH")+":"+own)
	}
	for _, h := range toolHomes {
		dir := os.Getenv(h[0])
		if h[1] != "" {
			dir = cmp.Or(dir, filepath.Join(f.home, h[1]))
		}
		if f.show(dir) != "" {
			f.env = append(f.env, h[0]+"="+dir)
		}
	}
	return leftOut
}

// showBin shows a resolved folder of programs, the installation around it, and
// wherever its links lead.
func (f *finder) showBin(dir string) bool {
	if f.seen[dir] || dir == "/usr/bin" || dir == "/usr/sbin" { // too many links, and they stay in the system
		return true
	}
	if !f.admits(dir) {
		return false
	}
	f.seen[dir] = true
	f.showPrefix(dir)
	f.show(dir, programFiles)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			continue
		}
		if program := f.resolve(filepath.Join(dir, entry.Name())); program != "" &&
			!isDir(program) && !f.shows(program) {
			if filepath.Base(filepath.Dir(program)) != "bin" || !f.showBin(filepath.Dir(program)) {
				f.show(program) // its folder may be anything, such as ~/Downloads
			}
		}
	}
	return true
}

// isProject tells someone's work from an installation.
// Version managers, Homebrew and npm are checkouts or packages too.
func isProject(dir string) bool {
	has := func(name string) bool { return exists(dir, name) }
	manager := filepath.Dir(filepath.Dir(dir))
	if slices.ContainsFunc([]string{"shims", "Cellar", "pyvenv.cfg", "conda-meta"}, has) || exists(manager, "shims") ||
		strings.Contains(dir, "/node_modules/") {
		return false
	}
	return slices.ContainsFunc([]string{
		".git", ".hg", ".env", "package.json", "pyproject.toml", "go.mod", "Cargo.toml", "pom.xml",
		"Gemfile", "Makefile",
	}, has)
}

func (f *finder) showPrefix(bin string) {
	prefix := filepath.Dir(bin)
	if !slices.Contains([]string{"bin", "sbin", "shims", "condabin"}, filepath.Base(bin)) ||
		!f.admits(prefix) || f.shows(prefix) {
		return
	}
	if isGoRoot(prefix) {
		f.show(prefix)
		return
	}
	if isProject(prefix) {
		for _, part := range []string{"lib", "lib64", "libexec"} {
			f.show(filepath.Join(prefix, part), programFiles, pythonFiles, nodeFiles, nativeFiles)
		}
		f.show(filepath.Join(prefix, "include"), headerFiles)
		f.show(filepath.Join(prefix, "bin"), programFiles)
		return
	}
	for _, part := range prefixParts {
		switch {
		case part == "bin" || part == "sbin":
			f.show(filepath.Join(prefix, part), programFiles)
		case part != "share" || filepath.Base(prefix) != ".local": // there programs keep the user's data and tokens
			f.show(filepath.Join(prefix, part))
		}
	}
	if isDir(filepath.Join(prefix, "conda-meta")) {
		sysroots, _ := filepath.Glob(filepath.Join(prefix, "*-conda*-linux-gnu"))
		for _, dir := range append(sysroots, filepath.Join(prefix, "compiler_compat")) {
			f.show(dir)
		}
		// These hold the environment's variables, and its channels with their tokens.
		f.Secret = append(slices.Clip(f.Secret), filepath.Join(prefix, "conda-meta", "state"),
			filepath.Join(prefix, "conda-meta", "history"))
	}
}
