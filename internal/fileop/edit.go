package fileop

import (
	"errors"
	"fmt"
	"sort"
	"strconv"
	"strings"

	"chock/internal/text"
)

// Edit replaces Old with New, and changes no other byte.
type Edit struct {
	Path, Old, New string
	All            bool
	// Known is the version the agent last saw, if any.
	Known string
}

func (e Edit) do() (Result, error) {
	before, err := text.ReadFile(e.Path, MaxEdit)
	if err != nil {
		return Result{}, err
	}
	after, report, err := e.apply(string(before))
	if err != nil {
		return Result{}, fmt.Errorf("%s was not changed: %w", e.Path, err)
	}
	if err := replace(e.Path, []byte(after)); err != nil {
		return Result{}, err
	}
	result := Result{Text: fmt.Sprintf("Edited %s %s", e.Path, report)}
	// After a change that the agent has not seen, it still does not know the whole file.
	if e.Known == "" || e.Known == versionOf(before) {
		result.Version = versionOf([]byte(after))
	}
	return result, nil
}

// span is a part of a document's flat text, and what is to stand there.
type span struct {
	start, end int
	with       string
}

// document is a file with CRLF read as LF, and the way back to its bytes.
type document struct {
	bom, raw, flat string
	crlf           []int32 // the offsets in flat of each LF that was a CRLF
}

func newDocument(content string) document {
	d := document{raw: strings.TrimPrefix(content, text.BOM)}
	d.bom, d.flat = content[:len(content)-len(d.raw)], withEnding(d.raw, false)
	for pos := 0; ; pos += 2 {
		at := strings.Index(d.raw[pos:], "\r\n")
		if at < 0 {
			return d
		}
		pos += at
		d.crlf = append(d.crlf, int32(pos-len(d.crlf)))
	}
}

func (d document) rawOffset(flat int) int {
	return flat + sort.Search(len(d.crlf), func(i int) bool { return int(d.crlf[i]) >= flat })
}

// replace gives new lines the ending of the line that each span starts in.
func (d document) replace(spans []span) string {
	var b strings.Builder
	b.WriteString(d.bom)
	done, lineEnd := 0, -1
	lastEnd := strings.LastIndexByte(d.raw, '\n')
	for _, s := range spans {
		start := d.rawOffset(s.start)
		if start > lastEnd {
			lineEnd = lastEnd
		} else if start > lineEnd {
			lineEnd = start + strings.IndexByte(d.raw[start:], '\n')
		}
		b.WriteString(d.raw[done:start])
		b.WriteString(withEnding(s.with, lineEnd > 0 && d.raw[lineEnd-1] == '\r'))
		done = d.rawOffset(s.end)
	}
	return b.String() + d.raw[done:]
}

func (d document) lineNumbers(spans []span) string {
	const shown = 20
	var numbers []string
	for _, s := range spans[:min(len(spans), shown)] {
		numbers = append(numbers, strconv.Itoa(1+strings.Count(d.flat[:s.start], "\n")))
	}
	if len(spans) == 1 {
		return "line " + numbers[0]
	} else if len(spans) > shown {
		numbers = append(numbers, "…")
	}
	return "lines " + strings.Join(numbers, ", ")
}

func (e Edit) apply(content string) (after, report string, err error) {
	d := newDocument(content)
	old, with := withEnding(e.Old, false), withEnding(e.New, false)
	if d.bom != "" {
		old, with = strings.TrimPrefix(old, text.BOM), strings.TrimPrefix(with, text.BOM)
	}
	switch old {
	case "":
		return "", "", errors.New("old_text is empty; to create a file, use write_file")
	case with:
		return "", "", errors.New("old_text and new_text are the same")
	}
	spans, exact := e.exact(d.flat, old, with), true
	if len(spans) == 0 {
		spans, exact = looseMatches(d.flat, old, with), false
	}
	switch {
	case len(spans) == 0:
		return "", "", fmt.Errorf("old_text was not found.%s", nearest(d.flat, old))
	case len(spans) > 1 && !exact:
		return "", "", fmt.Errorf("old_text was not found as written; with other indentation it is at %s. Copy one of them exactly", d.lineNumbers(spans))
	case len(spans) > 1 && !e.All:
		return "", "", fmt.Errorf("old_text matches at %s. Add surrounding lines to pick one, or set replace_all", d.lineNumbers(spans))
	case len(d.raw)+len(spans)*(len(with)-len(old)) > MaxEdit:
		return "", "", fmt.Errorf("it would grow past the limit of %s", text.Size(MaxEdit))
	}
	if report = "at " + d.lineNumbers(spans) + "."; !exact {
		report += " old_text matched only with other indentation, so new_text was re-indented to fit."
	}
	return d.replace(spans), report, nil
}

func (e Edit) exact(flat, old, with string) []span {
	step := 1 // overlapping matches are ambiguous too
	if e.All {
		step = len(old)
	}
	var spans []span
	for pos := 0; e.All || len(spans) <= 20; pos += step {
		at := strings.Index(flat[pos:], old)
		if at < 0 {
			break
		}
		pos += at
		spans = append(spans, span{pos, pos + len(old), with})
	}
	return spans
}
