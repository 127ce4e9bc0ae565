package toolchain

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

func (f *finder) golang() {
	saved := settings(parseINI(f.read(cmp.Or(os.Getenv("GOENV"), filepath.Join(f.place("XDG_CONFIG_HOME", ".config"), "go", "env"))), "="))
	setting := func(name string) string { return cmp.Or(os.Getenv(name), saved.get(name)) }
	for _, name := range passed {
		if os.Getenv(name) == "" && saved.get(name) != "" {
			f.setenv(name, saved.get(name))
		}
	}
	f.goProxies(setting("GOPROXY"))
	sumdb := strings.Fields(cmp.Or(strings.TrimSpace(setting("GOSUMDB")), "sum.golang.org"))
	if name, _, _ := strings.Cut(sumdb[0], "+"); len(sumdb) > 1 {
		f.registry(GoRegistry, sumdb[1], "")
		sumdb[1] = withoutUser(sumdb[1])
	} else if name != "off" {
		f.registry(GoRegistry, "https://"+name, "")
	}
	f.setenv("GOSUMDB", strings.Join(sumdb, " "))

	gopath, _, _ := strings.Cut(cmp.Or(setting("GOPATH"), filepath.Join(f.home, "go")), ":")
	if modules := f.cache(cmp.Or(setting("GOMODCACHE"), filepath.Join(gopath, "pkg", "mod"))); modules != "" {
		f.hide(filepath.Join(modules, "cache", "vcs")) // its remotes can hold tokens
		f.setenv("GOMODCACHE", modules)
	}
	f.homeCache(filepath.Join(gopath, "pkg", "sumdb"), f.toolHome("GOPATH", "go")+"/pkg/sumdb")
}

// goProxies reads a list whose commas and bars say when go tries the next entry.
func (f *finder) goProxies(list string) {
	list = cmp.Or(list, "https://proxy.golang.org,direct")
	for entry := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == '|' }) {
		address := strings.TrimSpace(entry)
		if dir, local := strings.CutPrefix(address, "file://"); local {
			f.show(dir)
		} else if strings.ContainsAny(address, ".:/") && !strings.Contains(address, "://") {
			address = "https://" + address
		}
		f.registry(GoRegistry, address, "")
		list = strings.Replace(list, entry, withoutUser(address), 1)
	}
	f.setenv("GOPROXY", list)
}
