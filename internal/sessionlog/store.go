package sessionlog

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"chock/internal/base/text"
)

// Ext ends the name of every log.
const Ext = ".jsonl"

// Store is the folder that holds a folder of logs for each project.
type Store string

// Ref locates one session's log.
type Ref struct{ ID, Path string }

// RefAt locates a log that may be outside the store.
func RefAt(path string) Ref { return Ref{strings.TrimSuffix(filepath.Base(path), Ext), path} }

// New names a new session of a project.
func (s Store) New(project string) Ref {
	id := ulid.MustNew(ulid.Now(), rand.Reader).String()
	return Ref{id, filepath.Join(string(s), project, id+Ext)}
}

// Start is the time in the session's id.
func (r Ref) Start() time.Time {
	id, _ := ulid.ParseStrict(strings.TrimSuffix(r.ID, ticketMark))
	return id.Timestamp()
}

// ProjectKey is the name of the folder that the log is in.
func (r Ref) ProjectKey() string { return filepath.Base(filepath.Dir(r.Path)) }

// Started reads the log's first event alone. Its Project is where the project is now, if that has moved.
func (r Ref) Started() (start SessionStart, _ error) {
	f, _, err := text.Open(r.Path)
	if err != nil {
		return start, err
	}
	defer f.Close()
	line, _ := bufio.NewReader(f).ReadBytes('\n') // the scan reports a short line
	_, err = Scan(bytes.NewReader(line), func(e Event) { start, _ = e.Body.(SessionStart) })
	if root, movedErr := os.ReadFile(r.Attachment(movedFile)); movedErr == nil {
		start.Project = string(root)
	}
	return start, err
}

// List returns a project's sessions, oldest first. If the key is "", it returns those of every project.
func (s Store) List(project string) ([]Ref, error) {
	entries, err := os.ReadDir(filepath.Join(string(s), project))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var refs []Ref
	for _, entry := range entries {
		if project == "" && entry.IsDir() {
			more, err := s.List(entry.Name())
			if err != nil {
				return nil, err
			}
			refs = append(refs, more...)
		} else if id, ok := strings.CutSuffix(entry.Name(), Ext); ok {
			if _, err := ulid.ParseStrict(id); err == nil {
				refs = append(refs, Ref{id, filepath.Join(string(s), project, entry.Name())})
			}
		}
	}
	slices.SortFunc(refs, func(a, b Ref) int { return cmp.Compare(a.ID, b.ID) })
	return refs, nil
}

// Newest returns the project's latest session, not counting those of subagents. Of several attempts at a task, it is
// the one that was last chosen, if any was.
func (s Store) Newest(project string) (Ref, error) {
	refs, err := s.List(project)
	if err != nil {
		return Ref{}, err
	}
	for _, r := range slices.Backward(refs) {
		if start, _ := r.Started(); start.Parent == "" { // its reader reports a damaged log
			return r.chosenAttempt(), nil
		}
	}
	return Ref{}, errors.New(`this project has no session yet; start one with: chock run "TASK"`)
}

// Relative locates another session of the same project.
func (r Ref) Relative(id string) Ref {
	return Ref{id, filepath.Join(filepath.Dir(r.Path), filepath.Base(id)+Ext)}
}

// Find returns the session whose id starts with prefix. The given project's
// sessions are tried first, so a prefix need only be unique among them.
func (s Store) Find(project, prefix string) (Ref, error) {
	for _, scope := range []string{project, ""} {
		refs, err := s.List(scope)
		if err != nil {
			return Ref{}, err
		}
		var ids []string
		var found Ref
		for _, r := range refs {
			if prefix != "" && strings.HasPrefix(r.ID, strings.ToUpper(prefix)) {
				found = r
				ids = append(ids, r.ID)
			}
		}
		if len(ids) == 1 {
			return found, nil
		}
		if len(ids) > 1 {
			return Ref{}, fmt.Errorf("%q fits several sessions (%s); give more of the id", prefix, text.ListSome(ids))
		}
	}
	return Ref{}, fmt.Errorf("no session's id starts with %q; `chock sessions` lists them", prefix)
}
