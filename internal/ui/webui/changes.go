package webui

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"sync"

	"chock/internal/protocol"
	"chock/internal/ui/syntax"
)

// patches keeps the last few diffs, so that the files which a page loads one by one are all of the same diff.
type patches struct {
	mu sync.Mutex
	// kept has the last used at its end.
	kept []*patch
}

// list makes the diff of a session or of its question, and returns its files without their lines.
func (ps *patches) list(r *http.Request, session protocol.Remote) (*patch, error) {
	diff, err := session.Diff(r.Context(), r.URL.Query().Get("question"))
	if err != nil {
		return nil, err
	}
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(diff)))
	if known := ps.find(id); known != nil {
		return known, nil
	}
	parsed := parsePatch(diff)
	parsed.ID = id
	const most = 8
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.kept = append(ps.kept, parsed)
	ps.kept = slices.Delete(ps.kept, 0, max(len(ps.kept)-most, 0))
	return parsed, nil
}

func (ps *patches) find(id string) *patch {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	i := slices.IndexFunc(ps.kept, func(p *patch) bool { return p.ID == id })
	if i < 0 {
		return nil
	}
	found := ps.kept[i]
	ps.kept = append(slices.Delete(ps.kept, i, i+1), found)
	return found
}

// rows returns a run of one file's lines, in colour.
func (ps *patches) rows(r *http.Request, _ struct{}) ([]row, error) {
	const most = 500
	found := ps.find(r.PathValue("id"))
	if found == nil {
		return nil, errors.New("the diff has changed since it was listed; open it again")
	}
	index, indexErr := strconv.Atoi(r.PathValue("file"))
	from, fromErr := strconv.Atoi(r.PathValue("from"))
	if indexErr != nil || fromErr != nil || index < 0 || index >= len(found.Files) || from < 0 {
		return nil, errors.New("the diff has no such file or line")
	}
	file := found.Files[index]
	rest := file.rows[min(from, len(file.rows)):]
	rows := append([]row{}, rest[:min(most, len(rest))]...)
	colourRows(path.Base(file.Path), rows)
	return rows, nil
}

// colourRows colours each side of each hunk by itself, as the code that it is.
func colourRows(fileName string, rows []row) {
	highlighter := syntax.Within(colouringTime)
	var before, after []*row
	endHunk := func() {
		for _, side := range [][]*row{before, after} {
			lines := make([]string, len(side))
			for i, r := range side {
				lines[i] = r.text
			}
			for i, spans := range colourLines(highlighter, fileName, lines) {
				side[i].Spans = spans
			}
		}
		before = nil
		after = nil
	}
	for i := range rows {
		r := &rows[i]
		r.Spans = []span{{Text: r.text}}
		if r.Sign == "@" {
			endHunk()
		}
		if r.Old > 0 {
			before = append(before, r)
		}
		if r.New > 0 {
			after = append(after, r)
		}
	}
	endHunk()
}
