// Package memory keeps the notes that agents write for later sessions of a project.
//
// Each note is one JSON file outside the project, with its last few versions. The prompt lists only each note's name
// and description, and the agent reads a note's body when it wants it.
package memory

import (
	"github.com/gofrs/flock"

	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"chock/internal/base/fsutil"
	"chock/internal/base/text"
)

// The limits. Past MaxVersions, a name's oldest version goes.
const (
	MaxNames       = 128
	MaxNote        = 16 << 10
	MaxVersions    = 16
	maxDescription = 200
	format         = 1
)

// Kinds are those that a note may have.
var Kinds = []string{"insight", "code_fact", "convention", "gotcha", "dead_end", "environment"}

// Note is one version of a note.
type Note struct {
	Name        string    `json:"name"`
	Version     int       `json:"version"`
	Kind        string    `json:"kind"`
	Description string    `json:"description"`
	Body        string    `json:"body"`
	Written     time.Time `json:"written"`
	Session     string    `json:"session"`
}

type file struct {
	Format   int    `json:"format"`
	Versions []Note `json:"versions"`
}

// Store is a project's folder of notes, with a file for each name.
type Store struct {
	Dir string
	// Session signs what is written.
	Session string
}

func checkName(name string) error {
	odd := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
	}
	if name == "" || len(name) > 64 || name[0] == '.' || name[0] == '-' || strings.ContainsFunc(name, odd) {
		return fmt.Errorf("%q cannot be a note's name; use up to 64 letters, digits, dashes and underscores",
			text.Truncate(name, 80))
	}
	return nil
}

func (s Store) path(name string) string { return filepath.Join(s.Dir, name+".json") }

// ErrNone means that no note has the name.
var ErrNone = errors.New("there is no note")

// Versions returns a note's versions, oldest first.
func (s Store) Versions(name string) ([]Note, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	var f file
	data, err := text.ReadFile(s.path(name), 8*MaxVersions*MaxNote) // JSON may take six bytes for one
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w named %s", ErrNone, name)
	} else if err == nil {
		err = json.Unmarshal(data, &f)
	}
	if err == nil && (f.Format != format || len(f.Versions) == 0) {
		err = errors.New("this version of Chock does not know its format")
	}
	if err != nil {
		return nil, fmt.Errorf("the note %s cannot be read (%w); `chock memory forget %[1]s` removes it", name, err)
	}
	return f.Versions, nil
}

// Names lists the notes.
func (s Store) Names() (names []string) {
	entries, _ := os.ReadDir(s.Dir) // with no notes, there is no folder
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok && checkName(name) == nil {
			names = append(names, name)
		}
	}
	return names
}

// List returns the newest version of each note. One that is damaged hides no other.
func (s Store) List() (notes []Note, damaged error) {
	for _, name := range s.Names() {
		versions, err := s.Versions(name)
		damaged = errors.Join(damaged, err)
		if err == nil {
			notes = append(notes, versions[len(versions)-1])
		}
	}
	return notes, damaged
}

func (n Note) check() error {
	switch {
	case !slices.Contains(Kinds, n.Kind):
		return errors.New("the kind must be one of " + strings.Join(Kinds, ", "))
	case text.Blank(n.Description) || text.Blank(n.Body):
		return errors.New("a note needs a description and a body")
	case len(n.Body) > MaxNote:
		return fmt.Errorf("the body is larger than the limit of %s", text.Size(MaxNote))
	}
	return checkName(n.Name)
}

// Write adds a version of a note, and returns its number.
func (s Store) Write(n Note) (version int, _ error) {
	if err := n.check(); err != nil {
		return 0, err
	}
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return 0, err
	}
	lock := flock.New(s.Dir, flock.SetFlag(os.O_RDONLY)) // sessions share the folder
	if err := lock.Lock(); err != nil {
		return 0, err
	}
	defer lock.Close()
	versions, err := s.Versions(n.Name)
	switch {
	case err == nil:
		version = versions[len(versions)-1].Version
	case !errors.Is(err, ErrNone):
		return 0, err
	case len(s.Names()) >= MaxNames:
		return 0, fmt.Errorf("the limit of %d names is reached; write under a name that exists", MaxNames)
	}
	n.Version = version + 1
	n.Written = time.Now()
	n.Session = s.Session
	n.Description = text.Flatten(n.Description, maxDescription)
	// Plain values cannot fail.
	data, _ := json.Marshal(file{format, append(versions[max(len(versions)+1-MaxVersions, 0):], n)})
	return n.Version, fsutil.WritePrivate(s.path(n.Name), string(data)+"\n")
}

// Forget removes every version of a note.
func (s Store) Forget(name string) error {
	if !slices.Contains(s.Names(), name) {
		return fmt.Errorf("%w named %q", ErrNone, text.Truncate(name, 80))
	}
	return os.Remove(s.path(name))
}
