package workspace

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"chock/internal/text"
)

// runsOnHost matches files that CI, git, an editor, a shell, a package manager
// or another agent acts on without being asked to run the project.
var runsOnHost = []string{
	".github/{workflows,actions}/**", ".gitlab-ci.yml", ".gitlab/ci/**", ".circleci/**", ".buildkite/**", ".ci/**",
	".forgejo/**", ".gitea/**", ".woodpecker{.yml,/**}", ".drone.yml", ".travis.yml", "azure-pipelines.yml",
	"bitbucket-pipelines.yml", "**/jenkinsfile",
	".{githooks,husky,hooks}/**", ".pre-commit-config.yaml", "{.,}lefthook.y{a,}ml", "**/.gitattributes", ".gitmodules", ".lfsconfig",
	"**/.{vscode,idea,devcontainer,zed}/**", "**/.{envrc,exrc,nvim.lua,dir-locals.el}", "**/{.,}mise.toml", "**/{flake,shell}.nix",
	"**/{makefile,gnumakefile,justfile,taskfile.yml,package.json,setup.py,build.rs,.npmrc,.yarnrc.yml,.pnpmfile.cjs}", "**/.cargo/config{,.toml}",
	".{claude,codex,cursor,chock,chalk}/**", ".mcp.json",
}

// flag reads the changes, as pairs of a raw diff line and a path.
func (o *Offer) flag(raw []string, isPolicy func(string) bool) {
	hooks := o.review.settings.path("core.hookspath", "")
	for change := range slices.Chunk(raw, 2) {
		modes, path := strings.Fields(change[0]), change[1]
		lower := strings.ToLower(path) // as a filesystem that ignores case sees it
		switch {
		case isPolicy(path):
			o.ChangesPolicy = true
		case modes[1] == "120000":
			o.RunsOnHost = append(o.RunsOnHost, path+" (a link)")
		case modes[1] == "100755",
			hooks != "" && (text.Within(path, hooks) || strings.HasSuffix(hooks, "/"+filepath.Dir(path))),
			slices.ContainsFunc(runsOnHost, func(glob string) bool { return doublestar.MatchUnvalidated(glob, lower) }):
			o.RunsOnHost = append(o.RunsOnHost, path)
		}
	}
}
