// Package skills loads stored commands and skills. Both are Markdown files with frontmatter.
//
// A command is a message that the user sends by typing /NAME. A skill is a document that the agent chooses to read. A
// [Library] holds those of one kind, and the user's own files take priority over the project's.
package skills

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/text"
)

// Kind is commands or skills. It is also the name of their folder.
type Kind string

// The kinds.
const (
	Commands Kind = "commands"
	Skills   Kind = "skills"
)

// Noun is the word for one of the kind.
func (k Kind) Noun() string { return strings.TrimSuffix(string(k), "s") }

// The layers, strongest first.
const (
	Operator = "operator"
	Project  = "project"
)

// The limits.
const (
	MaxItems   = 32
	MaxCommand = 16 << 10
	MaxSkill   = 256 << 10
)

// SkillFile makes a folder a skill.
const SkillFile = "SKILL.md"

// Item is one command or skill.
type Item struct {
	Name        string `json:"name"`
	Layer       string `json:"layer"`
	Path        string `json:"path"`
	Description string `json:"description"`
	Hint        string `json:"argument_hint,omitempty"`
	Body        string `json:"body,omitempty"`
	// Notes are remarks that do not keep it from loading.
	Notes []string `json:"-"`
}

// Author says who wrote it, to an agent.
func (i Item) Author() string {
	if i.Layer == Operator {
		return "the person's own configuration"
	}
	return "the project's authors"
}

// Library is all of one kind.
type Library struct {
	Kind  Kind
	Items []Item
	// LeftOut has a message for each file that could not be loaded.
	LeftOut []string

	from Source
	// shadowed are those that lost a clash, and can still be named with their layer.
	shadowed []Item
}

// Source is where to look.
type Source struct {
	ConfigDir string
	// Folders are the project's, as chock.zon names them.
	Folders []string
	// Locate resolves a path of the project, or refuses it. It returns "" if nothing is there.
	Locate func(path string) (string, error)
}

func (s Source) locate(layer, path string) (string, error) {
	if layer == Project {
		return s.Locate(path)
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return path, nil
}

// Load reads the first MaxItems, by layer and name.
func Load(kind Kind, from Source) Library {
	s := Library{Kind: kind, from: from}
	found := s.list(Operator, filepath.Join(from.ConfigDir, string(kind)), false)
	var project []Item
	for _, folder := range from.Folders {
		project = append(project, s.list(Project, folder, true)...)
	}
	if from.Folders == nil {
		project = s.list(Project, ".chock/"+string(kind), false)
	}
	slices.SortStableFunc(project, func(a, b Item) int { return strings.Compare(a.Name, b.Name) })
	winners := map[string]Item{}
	var unread []string
	for _, item := range append(found, project...) {
		winner, clash := winners[item.Name]
		switch {
		case clash:
			s.skip(item.Path, fmt.Errorf("the %s's %s has that name, and wins", winner.Layer, winner.Path))
			s.shadowed = append(s.shadowed, item)
			continue
		case len(winners) >= MaxItems:
			unread = append(unread, item.Name)
		default:
			if err := s.read(&item); err != nil {
				s.skip(item.Path, err)
			} else {
				s.Items = append(s.Items, item)
			}
		}
		winners[item.Name] = item
	}
	if len(unread) > 0 {
		s.LeftOut = append(s.LeftOut, fmt.Sprintf("only the first %d %s are read, which leaves out: %s",
			MaxItems, kind, text.Truncate(strings.Join(unread, ", "), 4000)))
	}
	return s
}

func (s *Library) skip(path string, why error) {
	s.LeftOut = append(s.LeftOut, text.Line(fmt.Sprintf("%s is left out: %v", path, why)))
}

func (s *Library) list(layer, folder string, named bool) (items []Item) {
	dir, err := s.from.locate(layer, folder)
	if dir == "" {
		if err != nil || named {
			s.skip(folder, cmp.Or(err, errors.New("there is no such folder")))
		}
		return nil
	}
	if items, err = s.Kind.In(dir); err != nil {
		s.skip(folder, err)
	}
	for i, item := range items {
		items[i].Layer = layer
		items[i].Path = filepath.Join(folder, strings.TrimPrefix(item.Path, dir))
	}
	return items
}

// In lists a folder's commands or skills by name, and reads none.
func (k Kind) In(dir string) (items []Item, _ error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name, isMarkdown := strings.CutSuffix(entry.Name(), ".md")
		switch path := filepath.Join(dir, entry.Name()); {
		case strings.HasPrefix(name, "."):
		case k == Commands && isMarkdown:
			items = append(items, Item{Name: name, Path: path})
		case k == Skills && (entry.IsDir() || entry.Type() == fs.ModeSymlink):
			items = append(items, Item{Name: entry.Name(), Path: filepath.Join(path, SkillFile)})
		}
	}
	slices.SortFunc(items, func(a, b Item) int { return strings.Compare(a.Name, b.Name) })
	return items, err
}

func (s Library) read(item *Item) error {
	path, err := s.from.locate(item.Layer, item.Path)
	if path == "" {
		return cmp.Or(err, errors.New("there is no such file"))
	}
	return s.Kind.Read(path, item)
}

// Find returns an item by its name, or as LAYER:NAME.
func (s Library) Find(name string) (Item, error) {
	var names []string
	for _, item := range s.Items {
		names = append(names, item.Name)
		if name == item.Name || name == item.Layer+":"+item.Name {
			return item, nil
		}
	}
	for _, item := range s.shadowed {
		if name == item.Layer+":"+item.Name {
			err := s.read(&item)
			return item, err
		}
	}
	return Item{}, fmt.Errorf("there is no %s named %q; the known ones are: %s",
		s.Kind.Noun(), text.Truncate(name, 80), cmp.Or(strings.Join(names, ", "), "none"))
}

// ReadFile reads another file of a skill's folder.
func (s Library) ReadFile(skill Item, name string) (string, error) {
	folder := filepath.Dir(skill.Path)
	dir, dirErr := s.from.locate(skill.Layer, folder)
	path, err := s.from.locate(skill.Layer, filepath.Join(folder, name))
	dir, _ = filepath.EvalSymlinks(dir)
	path, _ = filepath.EvalSymlinks(path)
	if err != nil || dirErr != nil || !text.Within(path, dir) {
		return "", fmt.Errorf("the skill's folder has no file %q that may be read", text.Truncate(name, 200))
	}
	data, err := text.ReadFile(path, MaxSkill)
	return text.Clean(data), err
}
