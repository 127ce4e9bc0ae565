package toolchain

import (
	"cmp"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/sandbox"
)

// The places of Nix's files, from the root of a store.
const (
	NixStore = "/nix/store"
	nixState = "/nix/var/nix"
	// NixDatabase is where a sandbox sees the host's list of valid paths.
	NixDatabase = Inside + "/nix-db"
)

// Nix is the machine's Nix. A sandbox sees its store copy-on-write, and never its
// daemon, which would run the project's builders with the host's network.
type Nix struct {
	// Root holds the store. It is "/" for an ordinary installation.
	Root string
	// Database is the host's folder behind NixDatabase, or "".
	Database string
	// Settings holds the lines of nix.conf that a sandbox needs, without credentials.
	Settings string
}

// nixFinder finds Nix and its settings.
type nixFinder struct{ *finder }

func (f *finder) forNix() nixFinder { return nixFinder{f} }

// nixSettings reads nix.conf as Nix does, where "extra-" adds to a list.
func (f nixFinder) nixSettings() func(key, fallback string) string {
	system := filepath.Join(cmp.Or(os.Getenv("NIX_CONF_DIR"), "/etc/nix"), "nix.conf")
	content := f.read(system) + "\n" + f.read(filepath.Join(filepath.Dir(system), "nix.custom.conf")) + "\n" +
		f.read(filepath.Join(f.place("XDG_CONFIG_HOME", ".config"), "nix", "nix.conf")) + "\n" + os.Getenv("NIX_CONFIG")
	all := parseINI(content, "=")
	return func(key, value string) string {
		for _, entry := range all {
			switch written, _, _ := strings.Cut(entry.value, "#"); entry.key {
			case key:
				value = written
			case "extra-" + key:
				value += " " + written
			}
		}
		return strings.TrimSpace(value)
	}
}

func (f nixFinder) nix() {
	if _, err := exec.LookPath("nix"); err != nil {
		return
	}
	get := f.nixSettings()
	f.Secret = append(slices.Clip(f.Secret), get("netrc-file", "/etc/nix/netrc"))
	n := &Nix{Root: f.nixRoot(get("store", os.Getenv("NIX_REMOTE")))}
	store := filepath.Join(n.Root, NixStore)
	if !isDir(store) && !f.Provides { // the sandbox then starts from an empty one
		f.add(sandbox.Mount{Kind: sandbox.Writable, Source: filepath.Join(f.Scratch, "nix-store"), Target: NixStore})
	} else {
		f.add(f.Layers.Mount(store, NixStore))
	}
	if db := filepath.Join(n.Root, nixState, "db"); isDir(db) && isDir(store) || f.Provides && n.Root != "/" {
		n.Database = db
		f.add(sandbox.Mount{Kind: sandbox.ReadOnly, Source: db, Target: NixDatabase})
	}
	var caches []string
	for _, address := range strings.Fields(get("substituters", "https://cache.nixos.org")) {
		if _, isURL := newRegistry(NixRegistry, address, ""); isURL && !f.Closed(NixRegistry) {
			f.registry(NixRegistry, address, "")
			caches = append(caches, withoutUser(address))
		}
	}
	n.Settings = "substituters = " + strings.Join(caches, " ") + "\n"
	if keys := get("trusted-public-keys", ""); keys != "" {
		n.Settings += "extra-trusted-public-keys = " + keys + "\n"
	}
	f.found.Nix = n
}

// nixRoot finds a store that is kept in a folder, as it is for a user who cannot make /nix.
func (f nixFinder) nixRoot(setting string) string {
	if u, err := url.Parse(setting); err == nil {
		if root := cmp.Or(u.Query().Get("root"), u.Path); filepath.IsAbs(root) && u.Scheme != "unix" && u.Host == "" {
			return filepath.Clean(root)
		}
	}
	for _, root := range []string{"/", filepath.Join(f.place("XDG_DATA_HOME", ".local/share"), "nix", "root")} {
		if isDir(filepath.Join(root, NixStore)) {
			return root
		}
	}
	return f.NixRoot
}
