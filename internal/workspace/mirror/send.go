package mirror

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/config"
	"chock/internal/workspace"
)

// sharedRefs are the refs that a workspace gets too. Stashes, notes and other sessions' work are not among them.
var sharedRefs = []string{"refs/heads/", "refs/tags/", "refs/remotes/"}

const (
	// sessionRefs holds the work that was approved, and has joined no branch.
	sessionRefs = "refs/chock/"
	refFormat   = "--format=%(objectname) %(refname)"
	// lfsSetting makes a session on the host use git-lfs. With no smudge filter, git never downloads there.
	lfsSetting = "filter.lfs.clean"
	// maxFile bounds a file that travels beside the objects.
	maxFile = 8 << 20
)

// NameOf names the mirror of a project, or says why it can have none. Laptop is an id of this machine.
func NameOf(project *workspace.Project, laptop string) (Name, error) {
	if err := project.RequireGit(); err != nil {
		return Name{}, fmt.Errorf("%w, and only a repository can travel to another machine; run: git init", err)
	}
	settings, err := project.Settings()
	if err != nil {
		return Name{}, err
	}
	if settings.Partial() {
		return Name{}, errors.New("a partial clone lacks objects that another machine needs; " +
			"work in a clone made without --filter")
	}
	sum := sha256.Sum256([]byte(laptop + "\x00" + project.Root))
	return Name{
		Key:    fmt.Sprintf("%x", sum[:8]),
		Folder: text.Valid(filepath.Base(project.Root)),
		Format: cmp.Or(settings["extensions.objectformat"], "sha1"),
	}, nil
}

// Describe returns a project's state for one session. Snapshot is its uncommitted work, or "" to leave that out.
func Describe(project *workspace.Project, session, head, branch, snapshot string) (State, error) {
	s, err := describe(project, session, head, branch, snapshot)
	if err != nil {
		return s, err
	}
	if s.Modules, err = describeModules(project, session); err != nil {
		return s, err
	}
	return s, s.addSettings(project)
}

// describe returns what a project and a submodule both have.
func describe(project *workspace.Project, session, head, branch, snapshot string) (s State, err error) {
	s = State{Head: head, Branch: []byte(branch), Snapshot: snapshot}
	if err := s.addRefs(project, session); err != nil {
		return s, err
	}
	if branch != "" && parseRefs(string(s.Refs))["refs/heads/"+branch] != head {
		return s, fmt.Errorf("%s moved while the project was being read; try again", text.Line(branch))
	}
	if snapshot != "" {
		if s.Index, err = project.SnapshotIndex(snapshot); err != nil {
			return s, err
		}
	}
	settings, err := project.Settings()
	if err != nil {
		return s, err
	}
	name, email := settings.Identity()
	s.Config = map[string]string{"user.name": name, "user.email": email, "core.hookspath": ""}
	s.addRemotes(settings)
	if project.LFS().UsesLFS(settings) {
		s.Config[lfsSetting] = "git-lfs clean -- %f"
	}
	return s, s.addGitFiles(project, settings)
}

func (s *State) addRefs(project *workspace.Project, session string) error {
	refs, err := project.Run(slices.Concat([]string{"for-each-ref", refFormat + " %(symref)"}, sharedRefs,
		[]string{sessionRefs + session})...)
	s.Links = map[string]string{}
	for line := range strings.SplitSeq(refs, "\n") {
		switch fields := strings.Split(line, " "); {
		case len(fields) < 3:
		case fields[2] != "":
			s.Links[fields[1]] = fields[2]
		default:
			s.Refs = fmt.Appendf(s.Refs, "%s %s\n", fields[0], fields[1])
		}
	}
	return err
}

// addRemotes names the remotes, without any login, and the branches that follow them. The host never contacts them:
// its sessions have this machine fetch and push.
func (s *State) addRemotes(settings checkout.Settings) {
	for _, remote := range settings.Remotes() {
		s.Config["remote."+remote.Name+".url"] = remote.URL
	}
	for key, remote := range settings {
		branch, isUpstream := strings.CutSuffix(key, ".remote")
		isNamed := remote == "." || s.Config["remote."+remote+".url"] != "" // it may be an address, with a token
		if isUpstream && isNamed && strings.HasPrefix(branch, "branch.") {
			s.Config[key] = remote
			s.Config[branch+".merge"] = settings[branch+".merge"]
		}
	}
}

// readOptional returns nil if there is no such file.
func readOptional(path string) ([]byte, error) {
	content, err := text.ReadFile(path, maxFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return append([]byte{}, content...), err
}

// addGitFiles adds the ends of a shallow history, the person's ignore rules, and the hooks that check their commits.
func (s *State) addGitFiles(project *workspace.Project, settings checkout.Settings) error {
	shallow, err := readOptional(filepath.Join(project.CommonDir, "shallow"))
	if err != nil {
		return err
	}
	s.GitFiles = map[string][]byte{"shallow": shallow, "info/exclude": excludes(project, settings)}
	dir := cmp.Or(settings.Path("core.hookspath", project.Root), filepath.Join(project.CommonDir, "hooks"))
	if text.Within(dir, project.Root) && !text.Within(dir, project.CommonDir) {
		s.Config["core.hookspath"], err = filepath.Rel(project.Root, dir)
		return err
	}
	for _, hook := range []string{"pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg"} {
		path := filepath.Join(dir, hook)
		if info, err := os.Stat(path); err != nil || info.Mode()&0o100 == 0 { // git would not run it either
			continue
		}
		if s.GitFiles["hooks/"+hook], err = readOptional(path); err != nil {
			return err
		}
	}
	return nil
}

func excludes(project *workspace.Project, settings checkout.Settings) (rules []byte) {
	configDir := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(workspace.Home(), ".config"))
	for _, path := range []string{
		cmp.Or(settings.Path("core.excludesfile", project.Root), filepath.Join(configDir, "git", "ignore")),
		filepath.Join(project.CommonDir, "info", "exclude"),
	} {
		content, _ := readOptional(path) // git goes on without them too
		rules = append(rules, text.Clean(content)+"\n"...)
	}
	return rules
}

// addSettings adds the files whose rules and instructions hold as they are on disk, whether or not they are committed.
func (s *State) addSettings(project *workspace.Project) error {
	s.Settings = map[string][]byte{}
	names := append([]string{config.ProjectFile, "CLAUDE.local.md", "AGENTS.override.md"}, config.ClaudeFiles...)
	tracked, err := project.Run(append([]string{"ls-files", "-z", "--"}, names...)...)
	if err != nil {
		return err
	}
	for _, name := range names {
		path, err := config.ProjectPath(project.Root, name)
		var content []byte
		if err == nil && path != "" {
			content, err = readOptional(path)
		}
		isPrivate := slices.Contains(config.ClaudeFiles, name) && !slices.Contains(git.SplitZ(tracked), name)
		if err == nil && content != nil && isPrivate {
			content, err = onlyRules(content)
		}
		if err != nil {
			return fmt.Errorf("%s cannot be read: %w", name, err)
		}
		s.Settings[name] = content
	}
	return nil
}

// onlyRules drops all that Chock does not read from Claude Code's settings, since .env there often holds a key.
func onlyRules(content []byte) ([]byte, error) {
	settings := map[string]json.RawMessage{}
	if err := json.Unmarshal([]byte(cmp.Or(strings.TrimSpace(text.Clean(content)), "{}")), &settings); err != nil {
		return nil, err
	}
	read := []string{"permissions", "hooks", "disableAllHooks", "disabledMcpjsonServers"}
	maps.DeleteFunc(settings, func(key string, _ json.RawMessage) bool { return !slices.Contains(read, key) })
	return json.Marshal(settings)
}

// packObjects writes the objects of one repository's state that the host lacks.
func packObjects(project *workspace.Project, s State, has Holdings, to io.Writer) error {
	if len(has.Shallow) > 0 && !slices.Equal(has.Shallow, s.GitFiles["shallow"]) { // the history has grown backwards
		has.Tips = nil
	}
	wanted := append(slices.Collect(maps.Values(parseRefs(string(s.Refs)))), s.Head, s.Snapshot)
	wanted = append(wanted, conflictObjects(s.Conflict)...)
	var revisions strings.Builder
	for _, id := range wanted {
		if id != "" {
			revisions.WriteString(id + "\n")
		}
	}
	shared, err := alsoHere(project, has.Tips)
	if err != nil {
		return err
	}
	for _, id := range shared {
		revisions.WriteString("^" + id + "\n")
	}
	return project.Stream(strings.NewReader(revisions.String()), to,
		"pack-objects", "--revs", "--thin", "--delta-base-offset", "--stdout", "--quiet")
}

// alsoHere returns those of the host's tips that the project has too.
func alsoHere(project *workspace.Project, tips []string) (shared []string, _ error) {
	tips = slices.DeleteFunc(slices.Clone(tips), func(id string) bool { return !isObjectID(id) })
	if len(tips) == 0 {
		return nil, nil
	}
	out, err := project.Input(strings.Join(tips, "\n")+"\n", "cat-file", "--batch-check=%(objectname) %(objecttype)")
	for line := range strings.Lines(out) {
		if id, kind, _ := strings.Cut(strings.TrimSpace(line), " "); kind == "commit" || kind == "tag" {
			shared = append(shared, id)
		}
	}
	return shared, err
}

func isObjectID(id string) bool {
	return (len(id) == 40 || len(id) == 64) && strings.Trim(id, "0123456789abcdef") == ""
}
