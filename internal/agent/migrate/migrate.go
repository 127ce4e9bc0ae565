// Package migrate carries a project's set-up for Claude Code or Codex over to chock.zon.
//
// It does not copy or change the other agent's files. It adds settings that point at them, so a team can use both
// agents side by side. Whatever has no equivalent in Chock is listed for the user.
package migrate

import (
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"chock/internal/agent/skills"
	"chock/internal/base/text"
	"chock/internal/config"
)

// Entry is one value of a list in chock.zon.
type Entry struct{ Field, Value string }

// Found is a project's set-up.
type Found struct {
	Carried []Entry
	// Left says what cannot be carried, and why.
	Left []string

	root string
	// servers holds the ZON of each MCP server, by name.
	servers map[string]string
}

// Find looks at a project.
func Find(root string) *Found {
	f := &Found{root: root, servers: map[string]string{}}
	for _, name := range f.glob("CLAUDE.md", ".claude/CLAUDE.md", ".claude/rules/**/*.md") {
		f.instructions(name)
	}
	for _, dir := range f.glob(".claude/commands/**/", ".codex/prompts") {
		f.findSkills(skills.Commands, dir)
	}
	for _, dir := range f.glob(".claude/skills", ".agents/skills", ".codex/skills") {
		f.findSkills(skills.Skills, dir)
	}
	for _, name := range f.glob(".claude/settings.json") {
		f.settings(name)
	}
	for _, name := range f.glob(".mcp.json") {
		f.claudeServers(name)
	}
	for _, name := range f.glob(".codex/config.toml") {
		f.codexServers(name)
	}
	for _, left := range [][2]string{
		{"{CLAUDE.local.md,AGENTS.override.md}", "it is personal; pass it with --instructions"},
		{"[!.]*/CLAUDE.md", "below the root, Chock looks only for AGENTS.md; link one to it"},
		{".claude/settings.local.json", "it is personal; your own rules go in config.zon"},
		{".claude/agents", "Chock has no agent definitions"},
	} {
		for _, name := range f.glob(left[0]) {
			f.skip(name, left[1])
		}
	}
	return f
}

func (f *Found) skip(what, why string) { f.Left = append(f.Left, text.Line(what+": "+why)) }

// glob finds what is there, and within the project.
func (f *Found) glob(patterns ...string) (names []string) {
	for _, pattern := range patterns {
		matches, _ := doublestar.Glob(os.DirFS(f.root), pattern, doublestar.WithNoFollow()) // the patterns are valid
		for _, name := range slices.Sorted(slices.Values(matches)) {
			if _, err := config.ProjectPath(f.root, name); err != nil {
				f.skip(name, err.Error())
			} else {
				names = append(names, path.Clean(name))
			}
		}
	}
	return names
}

var imported = regexp.MustCompile(`(?m)(?:^|\s)@([\w~./-]+\.md)\b`)

// instructions also takes the files that one imports with @, as Chock does not follow those.
func (f *Found) instructions(name string) {
	file, err := config.ProjectPath(f.root, name)
	agents, _ := config.ProjectPath(f.root, "AGENTS.md")
	data, readErr := text.ReadFile(file, 16<<20)
	switch entry := (Entry{"instructions", name}); {
	case slices.Contains(f.Carried, entry) || file != "" && file == agents:
		return
	case err != nil || readErr != nil:
		f.skip(name, "it is no readable file of the project")
		return
	default:
		f.Carried = append(f.Carried, entry)
	}
	for _, m := range imported.FindAllStringSubmatch(text.Clean(data), 100) {
		f.instructions(path.Join(path.Dir(name), m[1]))
	}
}

func (f *Found) findSkills(kind skills.Kind, dir string) {
	items, _ := kind.In(filepath.Join(f.root, dir))
	if len(items) > 0 {
		f.Carried = append(f.Carried, Entry{string(kind), dir})
	}
	for _, item := range items {
		if err := kind.Read(item.Path, &item); err != nil {
			f.skip(strings.TrimPrefix(item.Path, f.root+"/"), err.Error())
		}
	}
}

// settings carries the files that may not be read, since losing those would fail open.
func (f *Found) settings(name string) {
	var all map[string]json.RawMessage
	var known struct {
		Permissions struct{ Allow, Ask, Deny []string }
	}
	data, err := text.ReadFile(filepath.Join(f.root, name), 1<<20)
	data = []byte(text.Clean(data))
	if err != nil || json.Unmarshal(data, &all) != nil || json.Unmarshal(data, &known) != nil {
		f.skip(name, "it cannot be read as JSON, so none of its rules were carried")
		return
	}
	p := known.Permissions
	rest := slices.Concat(p.Allow, p.Ask)
	for _, rule := range p.Deny {
		pattern, isRead := strings.CutPrefix(strings.TrimSuffix(rule, ")"), "Read(")
		if local, anchored := strings.CutPrefix(pattern, "./"); anchored {
			pattern = "/" + local
		}
		if isRead && !strings.HasPrefix(pattern, "//") && config.Hidden(pattern).Check() == nil {
			f.Carried = append(f.Carried, Entry{"deny_read", pattern})
		} else {
			rest = append([]string{"deny " + rule}, rest...)
		}
	}
	if len(rest) > 0 {
		f.skip(name, "Chock's rules name other actions, so write these under .policy: "+text.ListSome(rest))
	}
	delete(all, "permissions")
	delete(all, "$schema")
	if len(all) > 0 {
		f.skip(name, "Chock has nothing like "+strings.Join(slices.Sorted(maps.Keys(all)), ", "))
	}
}
