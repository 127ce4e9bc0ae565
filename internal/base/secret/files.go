package secret

import (
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/text"
)

var (
	// loginFiles are where tools keep a person's credentials.
	loginFiles = []string{
		".netrc", "_netrc", ".npmrc", ".pypirc", ".condarc", ".git-credentials", ".pgpass", ".dev.vars",
	}
	// loginFolders are the same, and .git, whose settings and history may hold anything.
	loginFolders = []string{".git", ".ssh", ".gnupg", ".aws", ".kube"}
	// keyStores hold keys in a form that cannot be recognised as text.
	keyStores = []string{".p12", ".pfx", ".jks", ".keystore", ".ppk", ".kdbx"}
	keyHints  = []string{"key", "id_", "rsa", "ed25519", "ecdsa", "priv", "deploy", "cred", "account", "secret"}
)

// IsPrivateFolder reports whether a folder's name says that it holds credentials.
func IsPrivateFolder(name string) bool { return slices.Contains(loginFolders, name) }

// IsPrivateFile reports whether a file holds an environment, a login or a private key.
// It reads the file only if its name suggests a key.
func IsPrivateFile(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	extension := filepath.Ext(name)
	switch {
	case strings.HasPrefix(name, ".env"), extension == ".env", slices.Contains(loginFiles, name):
		return true
	case slices.Contains(keyStores, extension):
		return !strings.Contains(name, "trust") && !strings.Contains(name, "cacert")
	}
	switch extension {
	case ".pem", ".key", ".p8", ".asc", ".priv":
		return IsKeyFile(path)
	case "", ".txt", ".json":
		return slices.ContainsFunc(keyHints,
			func(hint string) bool { return strings.Contains(name, hint) }) && IsKeyFile(path)
	}
	return false
}

// IsKeyFile reports whether a small file holds a private key as text.
func IsKeyFile(path string) bool {
	data, _ := text.ReadFile(path, 64<<10) // no key is longer, and the sandbox cannot read what Chock cannot
	return HoldsPrivateKey(data)
}
