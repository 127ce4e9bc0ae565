package laptop

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/agent/transcript"
	"chock/internal/base/fsutil"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/session/link"
)

// The limits on one of the person's own files, on all of them, and on how deep their folders go.
const (
	maxOwnFile  = 1 << 20
	maxOwnFiles = 16 << 20
	maxOwnDepth = 8
)

// gatherer reads the person's instructions, commands and skills. Their settings and logins lie beside those, so it
// takes only what is named.
type gatherer struct {
	files   map[string][]byte
	size    int
	leftOut []string
}

// ownNames is what a session reads in the person's own folders.
const ownNames = "AGENTS.md AGENTS.override.md CLAUDE.md rules commands prompts agents skills"

func ownFolders(dirs config.Dirs) map[string]string {
	folders := map[string]string{
		link.OwnConfig: dirs.Config,
		link.OwnClaude: dirs.Claude,
		link.OwnCodex:  dirs.Codex,
		link.OwnAgents: dirs.Agents,
	}
	maps.DeleteFunc(folders, func(_, dir string) bool { return dir == "" })
	return folders
}

// ownFiles returns the files for link.Start.Own.
func ownFiles(dirs config.Dirs, f link.Flags, warn func(string)) (map[string][]byte, error) {
	g := gatherer{files: map[string][]byte{}}
	folders := ownFolders(dirs)
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		for name := range strings.FieldsSeq(ownNames) {
			g.add(filepath.Join(folder, name), filepath.Join(folders[folder], name), 0)
		}
	}
	if len(g.leftOut) > 0 {
		warn("these files of yours are too large to go to the host, or cannot be read: " +
			text.Line(text.ListSome(g.leftOut)))
	}
	named := map[string]string{link.OwnSchema: f.Schema, link.OwnImport: f.Import}
	for i, path := range f.Instructions {
		named[link.InstructionsName(i, path)] = path
	}
	for name, path := range named {
		var err error
		if path != "" {
			g.files[name], err = text.ReadFile(path, min(transcript.MaxSize, 2*maxOwnFiles))
		}
		if err != nil {
			return nil, err
		}
	}
	return g.files, nil
}

func (g *gatherer) add(name, path string, depth int) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err == nil && info.IsDir() && depth < maxOwnDepth:
		entries, _ := os.ReadDir(path) // a session here would go on without it too
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "node_modules" {
				g.add(filepath.Join(name, entry.Name()), filepath.Join(path, entry.Name()), depth+1)
			}
		}
	default:
		content, err := text.ReadFile(path, int64(min(maxOwnFile, maxOwnFiles-g.size)))
		if err != nil {
			g.leftOut = append(g.leftOut, path)
			return
		}
		g.files[name] = content
		g.size += len(content)
	}
}

// answerFiles locates the answers that the person saved in this repository's sessions on the host. The host wrote
// them, so they count only there.
func answerFiles(dirs config.Dirs, host config.Host, repo config.Repository) map[string]string {
	return config.Dirs{Config: dirs.HostFolder(host)}.AnswerFiles(repo)
}

func (r *Run) readAnswers(repo config.Repository) (link.Answers, error) {
	answers := link.Answers{}
	for kind, path := range answerFiles(r.client.options.Dirs, r.client.host, repo) {
		content, err := text.ReadFile(path, maxOwnFile)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		answers[kind] = content
	}
	return answers, nil
}

func (r *Run) saveAnswers(answers link.Answers) error {
	o := r.client.options
	project := *o.Project
	repo, err := project.Repository(o.Dirs)
	if err != nil {
		return err
	}
	for kind, path := range answerFiles(o.Dirs, r.client.host, repo) {
		content := answers[kind]
		if len(content) > maxOwnFile {
			return fmt.Errorf("the host sent over %s of answers", text.Size(maxOwnFile))
		}
		if old, _ := os.ReadFile(path); len(content) > 0 && !slices.Equal(old, content) {
			err = errors.Join(err, fsutil.WritePrivate(path, string(content)))
		}
	}
	return err
}

// ForgetTrust takes back the trust that the person gave a repository in its sessions on any host.
func ForgetTrust(dirs config.Dirs, repo config.Repository) error {
	entries, _ := os.ReadDir(dirs.HostFolders()) // most people have no host
	var err error
	for _, entry := range entries {
		onHost := config.Dirs{Config: filepath.Join(dirs.HostFolders(), entry.Name())}
		err = errors.Join(err, onHost.SaveTrust(repo, config.Trust{}))
	}
	return err
}
