package toolchain

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/mod/module"
)

// goFinder finds Go and its module cache.
type goFinder struct{ *finder }

func (f *finder) forGo() goFinder { return goFinder{f} }

func (f goFinder) golang() {
	saved := settings(parseINI(f.read(cmp.Or(os.Getenv("GOENV"),
		filepath.Join(f.place("XDG_CONFIG_HOME", ".config"), "go", "env"))), "="))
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
	inner := f.toolHome("GOPATH", "go")
	if !f.files.has(goMarks...) {
		return
	}
	if modules := f.cache(cmp.Or(setting("GOMODCACHE"), filepath.Join(gopath, "pkg", "mod"))); modules != "" {
		f.hide(filepath.Join(modules, "cache", "vcs")) // its remotes can hold tokens
		f.setenv("GOMODCACHE", modules)
		private := strings.Trim(setting("GOPRIVATE")+","+setting("GONOPROXY")+","+setting("GONOSUMDB"), ",")
		if private == "" && f.isPrivate(GoRegistry) { // then any module may have come from that proxy
			private = "*"
		}
		f.hidePrivateModules(modules, private)
	}
	f.homeCache(filepath.Join(gopath, "pkg", "sumdb"), inner+"/pkg/sumdb")
}

// hidePrivateModules hides the modules that match the patterns, except those that the project names.
func (f goFinder) hidePrivateModules(cache, patterns string) {
	if patterns == "" {
		return
	}
	needed := splitFields(f.files.text(goMarks...) + " golang.org/toolchain")
	above := map[string]bool{}
	for name := range needed {
		for ; name != "." && name != "/"; name = path.Dir(name) {
			above[name] = true
		}
	}
	for _, root := range []string{cache, filepath.Join(cache, "cache", "download")} {
		_ = fs.WalkDir(os.DirFS(root), ".", func(rel string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() || rel == "." {
				return nil //nolint:nilerr // the sandbox cannot list it either
			}
			if rel == "cache" || rel == "sumdb" {
				return fs.SkipDir
			}
			escaped, _, isModule := strings.Cut(rel, "@")
			name := unescapeModule(strings.TrimSuffix(escaped, "/"))
			if module.MatchPrefixPatterns(patterns, name) && (!above[name] || isModule && !needed[name]) {
				f.hide(filepath.Join(root, rel))
				return fs.SkipDir
			}
			if isModule {
				return fs.SkipDir
			}
			return nil
		})
	}
}

var escapedCapital = regexp.MustCompile(`![a-z]`)

// unescapeModule undoes the cache's spelling of capitals. It also takes the first parts of a module's path.
func unescapeModule(escaped string) string {
	return escapedCapital.ReplaceAllStringFunc(escaped,
		func(letter string) string { return strings.ToUpper(letter[1:]) })
}

// goProxies reads a list whose commas and bars say when go tries the next entry.
func (f goFinder) goProxies(list string) {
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
