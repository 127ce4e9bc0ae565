package webui

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// patch is a diff, taken apart into its files.
type patch struct {
	// ID is a hash of the diff, under which the page asks for its files.
	ID    string         `json:"id"`
	Files []*changedFile `json:"files"`
	// Notes holds the lines that belong to no file, such as a rewrite's pairs of commits.
	Notes []string `json:"notes"`
}

type changedFile struct {
	Path string `json:"path"`
	// From is the old path of a file that was renamed.
	From string `json:"from,omitempty"`
	// Status is "added", "removed", "renamed" or "changed".
	Status  string `json:"status"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	// Cut is set if the diff lacks the file's end, so that the counts are too low.
	Cut bool `json:"cut,omitempty"`
	// Size is the number of its rows, and Bytes that of their text.
	Size  int `json:"size"`
	Bytes int `json:"bytes"`
	rows  []row
}

// row is one line of a file's diff.
type row struct {
	// Sign is "+", "-", " ", "@" for the heading of a hunk, or "\" for a remark.
	Sign string `json:"sign"`
	// Old and New are its numbers before and after the change. One is 0 on the side that lacks the line.
	Old   int    `json:"old,omitempty"`
	New   int    `json:"new,omitempty"`
	Spans []span `json:"spans"`
	text  string
}

func (f *changedFile) add(r row) {
	f.rows = append(f.rows, r)
	f.Size++
	f.Bytes += len(r.text)
}

// patchParser reads git's diffs, and the plain unified ones of a folder without git. It counts each hunk's lines,
// so a line of a file that looks like a header stays a line of that file.
type patchParser struct {
	patch
	file *changedFile
	// inHeader is set between a file's first line and its first hunk.
	inHeader bool
	old, new hunkSide
}

// hunkSide holds the number of the next line on one side of a hunk, and how many are still to come.
type hunkSide struct{ next, left int }

func (s *hunkSide) take() int {
	s.next++
	s.left--
	return s.next - 1
}

func parsePatch(diff string) *patch {
	p := &patchParser{patch: patch{Files: []*changedFile{}, Notes: []string{}}}
	for line := range strings.Lines(diff) {
		line = strings.TrimSuffix(line, "\n")
		if !p.readInHunk(line) {
			p.old.left = 0
			p.new.left = 0
			p.readOutsideHunk(line)
		}
	}
	return &p.patch
}

func (p *patchParser) readInHunk(line string) bool {
	if p.file == nil || line == "" {
		return false
	}
	r := row{Sign: line[:1], text: strings.TrimSuffix(line[1:], "\r")}
	switch {
	case r.Sign == "+" && p.new.left > 0:
		r.New = p.new.take()
		p.file.Added++
	case r.Sign == "-" && p.old.left > 0:
		r.Old = p.old.take()
		p.file.Removed++
	case r.Sign == " " && p.old.left > 0 && p.new.left > 0:
		r.Old = p.old.take()
		r.New = p.new.take()
	case strings.HasPrefix(line, `\ No newline`):
	default:
		return false
	}
	p.file.add(r)
	return true
}

func (p *patchParser) readOutsideHunk(line string) {
	switch {
	case strings.HasPrefix(line, "diff --git "):
		p.begin(pathInHeader(strings.TrimPrefix(line, "diff --git ")))
	case strings.HasPrefix(line, "--- ") && !p.inHeader:
		p.begin(sidePath(line))
	case p.file != nil && strings.HasPrefix(line, "@@ -"):
		ranges := append(strings.SplitN(line, " ", 4), "")
		p.old = parseRange(ranges[1])
		p.new = parseRange(ranges[2])
		p.inHeader = false
		p.file.add(row{Sign: "@", text: line})
	case p.file != nil && strings.HasPrefix(line, `\ `) && strings.Contains(line, "of this file"):
		p.file.Cut = true
		p.inHeader = false
		p.file.add(row{Sign: `\`, text: line[1:]})
	case p.inHeader && !strings.HasPrefix(line, `\ `):
		p.readHeader(line)
	case line != "":
		p.Notes = append(p.Notes, strings.TrimPrefix(line, `\ `))
	}
}

func (p *patchParser) begin(path string) {
	p.file = &changedFile{Path: path, Status: "changed"}
	p.Files = append(p.Files, p.file)
	p.inHeader = true
}

// readHeader keeps as a remark whatever a person could care about, such as a mode that makes a file a program.
func (p *patchParser) readHeader(line string) {
	has := func(prefix string) bool { return strings.HasPrefix(line, prefix) }
	switch {
	case has("rename from "):
		p.file.From = unquote(strings.TrimPrefix(line, "rename from "))
		p.file.Status = "renamed"
	case has("rename to "):
		p.file.Path = unquote(strings.TrimPrefix(line, "rename to "))
	case has("deleted file mode "):
		p.file.Status = "removed"
	case line == "new file mode 100644":
		p.file.Status = "added"
	case has("new file mode "):
		p.file.Status = "added"
		p.file.add(row{Sign: `\`, text: line})
	case has("index "), has("similarity index "), has("--- "), has("+++ "):
	default:
		p.file.add(row{Sign: `\`, text: line})
	}
}

// parseRange reads "-12,3" or "+12". A range that cannot be read has no lines, so they become notes.
func parseRange(written string) hunkSide {
	first, count, _ := strings.Cut(strings.TrimLeft(written, "+-"), ",")
	var side hunkSide
	if _, err := fmt.Sscan(first+" "+cmp.Or(count, "1"), &side.next, &side.left); err != nil {
		return hunkSide{}
	}
	return side
}

// pathInHeader reads "a/PATH b/PATH". The two differ only for a rename, whose own lines then give the path.
func pathInHeader(paths string) string {
	second := strings.TrimPrefix(paths[len(paths)/2:], " ")
	return strings.TrimPrefix(unquote(second), "b/")
}

func sidePath(line string) string { return strings.TrimPrefix(unquote(line[len("--- "):]), "a/") }

// unquote undoes git's quoting of a path, whose escapes are Go's too.
func unquote(path string) string {
	if plain, err := strconv.Unquote(path); err == nil && path[0] == '"' {
		return plain
	}
	return path
}
