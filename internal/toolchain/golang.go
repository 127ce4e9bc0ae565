package toolchain

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/sandbox"
	"chock/internal/text"
)

// golang shows the module cache copy-on-write and keeps the build cache per project.
func (f *finder) golang() {
	saved := savedGoEnv()
	setting := func(name string) string { return cmp.Or(os.Getenv(name), saved[name]) }
	for _, name := range passed {
		if os.Getenv(name) == "" && saved[name] != "" {
			f.env = append(f.env, name+"="+saved[name])
		}
	}
	// With no network, "off" gives a plain message in place of a failed lookup.
	f.env = append(f.env, "GOCACHE="+Inside+"/cache/go-build", "GOPROXY=off")

	gopath, _, _ := strings.Cut(cmp.Or(setting("GOPATH"), filepath.Join(f.home, "go")), ":")
	modules := f.resolve(cmp.Or(setting("GOMODCACHE"), filepath.Join(gopath, "pkg", "mod")))
	if !f.admits(modules) {
		return
	}
	f.add(sandbox.Mount{Kind: sandbox.CopyOnWrite, Source: modules, Target: modules, Layer: filepath.Join(f.Layers, "go")})
	f.hide(filepath.Join(modules, "cache", "vcs")) // its remotes can hold tokens
	f.env = append(slices.Clip(f.env), "GOMODCACHE="+modules)
}

// savedGoEnv reads what `go env -w` stored.
func savedGoEnv() map[string]string {
	dir, _ := os.UserConfigDir()
	data, _ := text.ReadFile(cmp.Or(os.Getenv("GOENV"), filepath.Join(dir, "go", "env")), 1<<20) // go ignores a bad one too
	saved := map[string]string{}
	for line := range strings.SplitSeq(text.Clean(data), "\n") {
		if name, value, ok := strings.Cut(line, "="); ok {
			saved[name] = value
		}
	}
	return saved
}
