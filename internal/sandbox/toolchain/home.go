package toolchain

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"chock/internal/base/text"
	"chock/internal/sandbox"
)

func (f *finder) setenv(name, value string) { f.env = sandbox.WithEnv(f.env, name+"="+value) }

// place is a path from a variable, or else from the home.
func (f *finder) place(variable, fallback string) string {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Clean(dir)
	}
	return filepath.Join(f.home, fallback)
}

// cache shows a package cache copy-on-write, and returns its path, or "" if it is not shown.
func (f *finder) cache(dir string) string {
	dir = f.resolve(dir)
	if !f.admits(dir) || !isDir(dir) {
		return ""
	}
	if f.covering(dir).Kind != sandbox.CopyOnWrite {
		f.add(f.Layers.Mount(dir, dir))
	}
	return dir
}

// homeCache shows a package cache copy-on-write at its usual place in the sandbox's home, wherever the user keeps it.
func (f *finder) homeCache(dir, usual string) {
	target := filepath.Join(f.inner, usual)
	if source, err := filepath.EvalSymlinks(dir); err == nil && filepath.IsAbs(dir) && f.admits(source) &&
		isDir(source) && f.free(target) {
		f.add(f.Layers.Mount(source, target))
	}
}

// free reports whether something may be put at a path of the sandbox's home.
func (f *finder) free(path string) bool {
	return f.covering(path).Kind == sandbox.Writable && !text.Within(path, f.project) && !text.Within(f.project, path)
}

// toolHome returns a writable folder for a tool, from the sandbox's home. The usual one may be
// taken by a link of the user's, which leads to where only the programs are shown.
func (f *finder) toolHome(variable, usual string) string {
	if f.covering(filepath.Join(f.inner, usual)).Kind == sandbox.Writable {
		return usual
	}
	f.setenv(variable, filepath.Join(f.inner, usual+"-chock"))
	return usual + "-chock"
}

// seed puts a file of settings in the sandbox's home.
func (f *finder) seed(name, content string) {
	if path := filepath.Join(f.inner, name); f.free(path) {
		f.add(sandbox.Mount{Kind: sandbox.Text, Target: path, Content: []byte(content)})
	}
}

// read returns a file of the user's settings, which stays out of the sandbox.
func (f *finder) read(path string) string {
	data, err := text.ReadFile(path, 1<<20)
	if err == nil {
		f.Secret = append(slices.Clip(f.Secret), path)
	} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err,
		text.ErrNotRegular) && !errors.Is(err, unix.ENOTDIR) {
		f.found.Problems = append(f.found.Problems, err.Error())
	}
	return text.Clean(data)
}

// malformed reports a settings file that cannot be parsed. It leaves out the parser's message, which may quote a
// credential.
func (f *finder) malformed(path string, err error) {
	if err != nil {
		f.found.Problems = append(f.found.Problems, path+" is malformed")
	}
}
