package workspace

import (
	"strings"

	"chock/internal/base/text"
)

// FlakeVersion changes whenever the flake's files do. It is "" if the workspace has no flake.
func (w *Workspace) FlakeVersion() string {
	dirs := []string{w.Files()}
	version := ""
	if w.isOverlay() {
		dirs = append(dirs, w.Project.Root)
	}
	for _, dir := range dirs {
		version += text.Versions(dir, "flake.nix", "flake.lock")
	}
	if !strings.Contains(version, "flake.nix") {
		return ""
	}
	return version
}
