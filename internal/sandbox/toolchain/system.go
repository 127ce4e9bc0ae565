package toolchain

import (
	"os"
	"path/filepath"
	"sync"
	"time"

	"chock/internal/sandbox"
)

var systemDirs = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys", "/nix/store", "/snap",
}

// systemSecrets are readable by all, and still may hold a token.
var systemSecrets = []string{"/etc/chock", "/etc/gitconfig", "/etc/environment", "/etc/npmrc", "/etc/pip.conf",
	"/etc/apt/auth.conf", "/etc/apt/auth.conf.d",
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
	for _, path := range scanOfSystem(f.Project)() {
		f.hide(path)
	}
}

// scanLife is how long a scan serves. A ticket builds several sandboxes in each loop.
const scanLife = time.Minute

var lastScan struct {
	sync.Mutex
	project string
	began   time.Time
	result  func() []string
}

// ScanAhead begins the look through the system's folders, so that it runs beside the rest of a start.
func ScanAhead(project string) { go scanOfSystem(project)() }

// scanOfSystem returns a function that lists what must be hidden of the system's folders.
func scanOfSystem(project string) func() []string {
	lastScan.Lock()
	defer lastScan.Unlock()
	if lastScan.project != project || time.Since(lastScan.began) > scanLife {
		lastScan.project = project
		lastScan.began = time.Now()
		lastScan.result = sync.OnceValue(func() []string { return scanSystem(project) })
	}
	return lastScan.result
}

func scanSystem(project string) []string {
	everywhere := rule{public: true}
	home, _ := filepath.EvalSymlinks(os.Getenv("HOME"))
	s := folderFilter{
		// People put files in these. The rest of /usr belongs to the system's package manager.
		rules:   map[string]rule{"/usr/local": everywhere, "/usr/etc": everywhere, "/usr/src": everywhere},
		skipped: []string{project, home, "/usr/bin", "/usr/sbin"},
	}
	s.apply("/usr", rule{public: true, levels: 2})
	s.apply("/etc", everywhere)
	s.apply("/opt", everywhere)
	return s.hidden
}
