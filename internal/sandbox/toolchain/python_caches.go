package toolchain

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func (f pythonFinder) pythonCaches(pip settings) {
	cache := f.place("XDG_CACHE_HOME", ".cache")
	hasExtraIndex := cmp.Or(pip.get("extra-index-url"), os.Getenv("UV_EXTRA_INDEX_URL"), os.Getenv("UV_INDEX")) != ""
	private := hasExtraIndex || f.isPrivate(PyPIRegistry) || slices.ContainsFunc(fromEnv("uv_index_"), isPassword)
	f.poetry(cmp.Or(os.Getenv("POETRY_CACHE_DIR"), filepath.Join(cache, "pypoetry")), private)
	if private { // these caches file a package under a hash, so they cannot be split
		return
	}
	pipCache := cmp.Or(f.fromHome(pip.get("cache-dir")), filepath.Join(cache, "pip"))
	f.homeCache(pipCache, ".cache/pip")
	for _, origin := range glob(pipCache, "wheels/*/*/*/*/origin.json") {
		if strings.Contains(readText(origin), `"vcs_info"`) { // it was built from someone's repository
			f.hide(filepath.Dir(origin))
		}
	}
	uvCache := cmp.Or(os.Getenv("UV_CACHE_DIR"), filepath.Join(cache, "uv"))
	f.homeCache(uvCache, ".cache/uv")
	for _, pattern := range []string{"git-v*", "environments-v*", "builds-v*"} {
		for _, dir := range glob(uvCache, pattern) {
			f.hide(dir)
		}
	}
	for _, dir := range glob(uvCache, "sdists-v*") { // the others were built from folders and repositories
		f.hideEntries(dir,
			func(name string) bool { return name == "pypi" || name == "index" || strings.HasPrefix(name, ".") })
	}
}

func isPassword(s setting) bool { return strings.HasSuffix(s.key, "-password") }

// poetry shows only this project's environments. They hold their own paths, so the cache stays where it is.
func (f pythonFinder) poetry(dir string, private bool) {
	dir = f.cache(dir)
	if dir == "" {
		return
	}
	f.setenv("POETRY_CACHE_DIR", dir)
	logins := filepath.Join(f.place("XDG_CONFIG_HOME", ".config"), "pypoetry", "auth.toml")
	if private || exists(logins) || slices.ContainsFunc(fromEnv("poetry_http_basic_"), isPassword) {
		f.hideEntries(dir, func(name string) bool { return name == "virtualenvs" })
	}
	// Poetry ends an environment's name with a hash of its project's folder, and Python's version.
	var hashes []string
	for _, manifest := range f.files["pyproject.toml"] {
		sum := sha256.Sum256([]byte(filepath.Dir(manifest)))
		hashes = append(hashes, "-"+base64.URLEncoding.EncodeToString(sum[:])[:8])
	}
	isOwn := func(name string) bool {
		return slices.ContainsFunc(hashes, func(hash string) bool { return strings.Contains(name, hash) })
	}
	environments := filepath.Join(dir, "virtualenvs")
	f.hideEntries(environments, func(name string) bool {
		return isOwn(name) || name == "envs.toml" && isOwn(readText(environments, name))
	})
}

// preCommitCache shows the hooks that this project uses. Beside them lie patches of other projects' unstaged work.
func (f pythonFinder) preCommitCache() {
	if !f.files.has(hookMarks...) {
		return
	}
	dir := cmp.Or(os.Getenv("PRE_COMMIT_HOME"), filepath.Join(f.place("XDG_CACHE_HOME", ".cache"), "pre-commit"))
	f.homeCache(dir, ".cache/pre-commit")
	config := f.files.text(hookMarks...)
	f.hideEntries(dir, func(name string) bool {
		if !strings.HasPrefix(name, "repo") {
			return name == "db.db"
		}
		// The environments of hooks that a project defines itself are made from an empty package.
		origin := settings(parseINI(readText(dir, name, ".git", "config"), "=")).get("url")
		isLocal := exists(dir, name, "pre_commit_placeholder_package.gemspec") ||
			origin == "" && exists(dir, name, "setup.py")
		return isLocal || origin != "" && strings.Contains(config, origin)
	})
}
