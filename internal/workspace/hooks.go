package workspace

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/text"
	"chock/internal/config"
)

// WithHooks adds the project's folder of hooks to some binds, if it lies in the checkout and git does not track it.
func (ru Reuser) WithHooks(binds []Bound) ([]Bound, error) {
	hooks, err := ru.w.Project.Hooks()
	dir := string(hooks)
	root := ru.w.Project.Dir
	if err != nil || dir == root || !text.Within(dir, root) || text.Within(dir, ru.w.Project.CommonDir) {
		return binds, err
	}
	b := Bound{path: strings.TrimPrefix(dir, root+"/"), source: dir, mode: config.TempCopy, isDir: true}
	if exists(filepath.Join(ru.w.Files(), b.path)) || !isFolder(root, b.path) ||
		slices.ContainsFunc(binds, b.Overlaps) ||
		slices.Contains(ru.w.Project.Dependencies, b.path) {
		return binds, nil
	}
	return append(slices.Clip(binds), b), nil
}

// Patch applies a patch to the agent's files.
func (ru Reuser) Patch(ctx context.Context, patch string) error {
	return agentGit{Workspace: ru.w}.stream(ctx, patch, io.Discard, "apply", "--whitespace=nowarn")
}
