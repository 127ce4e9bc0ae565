package session

import (
	"fmt"
	"slices"
	"strings"

	"chock/internal/agent/memory"
	"chock/internal/agent/prompt"
	"chock/internal/agent/skills"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/protocol"
	"chock/internal/workspace"
)

// Locator resolves the paths that a project names for its prompt. It refuses what the agent is not to see,
// since a cloned repository could otherwise have the person's secrets read out to the model.
// The files are in the first of roots that has them.
func Locator(project *workspace.Project, roots ...string) func(string) (string, error) {
	return func(name string) (path string, err error) {
		for _, root := range append(roots, project.Root) {
			if path, err = config.ProjectPath(root, name); err != nil {
				return "", err
			} else if path != "" {
				if err := project.MayQuote(name, strings.TrimPrefix(path, root+"/"), path); err != nil {
					return "", err
				}
				return path, nil
			}
		}
		return "", nil
	}
}

// LoadSkills reads a surveyed project's commands or skills, and the operator's.
func LoadSkills(kind skills.Kind, dirs config.Dirs, settings config.Project, locate func(string) (string, error)) skills.Library {
	return skills.Load(kind, skills.Source{ConfigDir: dirs.Config, Locate: locate,
		Folders: map[skills.Kind][]string{skills.Commands: settings.Commands, skills.Skills: settings.Skills}[kind]})
}

// LoadContext reads all that reaches the prompt of a surveyed project, but its memory.
func LoadContext(dirs config.Dirs, project *workspace.Project, settings config.Project, locate func(string) (string, error), given []string) (c prompt.Context, err error) {
	c.Instructions, err = prompt.Load(prompt.Sources{ConfigDir: dirs.Config, Named: settings.Instructions, Given: given, Locate: locate})
	c.Root, c.Skills = project.Root, LoadSkills(skills.Skills, dirs, settings, locate)
	c.Subtrees = slices.DeleteFunc(project.Below(prompt.InstructionsFile), func(path string) bool { return slices.Contains(settings.Instructions, path) })
	return c, err
}

// Memory is a project's notes, which its worktrees share.
func Memory(dirs config.Dirs, project *workspace.Project) (memory.Store, error) {
	repo, err := project.Repository(dirs)
	return memory.Store{Dir: dirs.Memory(repo)}, err
}

// loadPrompt reads the prompt's files.
func (s *Session) loadPrompt() (err error) {
	locate := Locator(s.Project)
	if s.context, err = LoadContext(s.Dirs, s.Project, s.settings, locate, s.Instructions); err != nil {
		return err
	}
	if s.memory, err = Memory(s.Dirs, s.Project); err != nil {
		return err
	}
	if s.context.Notes, err = s.memory.List(); err != nil {
		s.Screen.Warn(err.Error())
	}
	s.context.Subdir, s.memory.Session, s.role = s.Subdir, s.ID, prompt.Worker(prompt.ByCommit)
	if s.Project.RequireGit() != nil {
		s.role = prompt.Worker(prompt.ByOverlay)
	}
	if s.Interactive != nil {
		s.role = prompt.Interactive(s.role)
	}
	s.findEngine()
	s.Task, err = s.expand(s.Task)
	return err
}

// expand turns a stored command into its message. Any other task is its own.
func (s *Session) expand(task string) (string, error) {
	name, arguments, isCommand := protocol.SplitCommand(task)
	if !isCommand {
		return task, nil
	}
	commands := LoadSkills(skills.Commands, s.Dirs, s.settings, Locator(s.Project))
	for _, why := range commands.LeftOut {
		s.Screen.Warn(why)
	}
	command, err := commands.Find(name)
	if err != nil {
		return "", fmt.Errorf("%w\nto send it as a task, start with another word", err)
	}
	expanded, err := skills.Expand(command.Body, arguments, protocol.MaxMessage)
	s.Screen.Info(text.Line(fmt.Sprintf("command: /%s (%s, %s)", command.Name, command.Layer, command.Path)))
	return prompt.Command(task, command, expanded), err
}
