package runenv

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/exit"
	"chock/internal/base/gitignore"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/sandbox/toolchain"
	"chock/internal/workspace"
	"chock/internal/workspace/objectstore"
)

// Survey reads what the sandbox needs to know of a project in which an agent is to work.
func Survey(dirs config.Dirs, operator config.Operator, project *workspace.Project, settings config.Project) error {
	if project.Root == workspace.Home() {
		return exit.Misusef("%s is your home folder, so the agent would see your keys; "+
			"start in the project's own folder", project.Root)
	}
	return SurveyKept(dirs, operator, project, settings)
}

// SurveyKept is Survey for a workspace that exists already.
// It accepts the home folder, so that work kept from there still opens.
func SurveyKept(dirs config.Dirs, operator config.Operator, project *workspace.Project, settings config.Project) error {
	for _, private := range []string{os.Getenv("HOME"), dirs.Config, dirs.State, dirs.Data, dirs.Cache} {
		if err := project.CheckHides(private); err != nil {
			return exit.Misuse{Err: err}
		}
	}
	toolchain.ScanAhead(project.Root)
	project.Stores = objectstore.Stores(dirs.Objects())
	project.Deny = gitignore.New(".", slices.Concat(settings.DenyRead, operator.Visiting.DenyRead))
	for _, b := range operator.Bundles {
		project.Deny = append(project.Deny, gitignore.New(".", b.DenyRead)...)
	}
	for _, own := range operator.Claude {
		project.Deny = append(project.Deny, gitignore.New(".", own.Permissions(project.Root).DenyRead)...)
	}
	project.Secrets = nil
	for _, path := range append(PrivatePaths(dirs, operator), workspace.Home()) {
		// A key file, in the project's own folder.
		if path, _ := filepath.EvalSymlinks(path); text.Within(path, project.Root) {
			project.Secrets = append(project.Secrets,
				gitignore.New(".", []string{gitignore.Exactly(strings.TrimPrefix(path, project.Root+"/"))})...)
		}
	}
	project.Deny = append(project.Deny, project.Secrets...)
	return project.Survey()
}

// PrivatePaths lists what must stay out of sight even if it lies in a folder that a toolchain needs.
func PrivatePaths(dirs config.Dirs, operator config.Operator) []string {
	own := []string{dirs.Config, dirs.State, dirs.Data, dirs.Cache, dirs.Chalk().State, dirs.Chalk().Data}
	return slices.Concat(operator.KeyFiles(dirs), own, dirs.AgentLogins(), operator.Visiting.Private)
}
