package fileop

import (
	"errors"
	"fmt"
	"sort"
	"strconv"
	"strings"

	"chock/internal/base/text"
)

// Change replaces Old with New, and changes no other byte.
type Change struct {
	Old, New string
	All      bool
}

// Edit makes its changes in order, all or none.
type Edit struct {
	Path    string
	Changes []Change
	// Known is the version the agent last saw, if any.
	Known string
}

func (e Edit) do() (Result, error) {
	before, err := text.ReadFile(e.Path, MaxEdit)
	if err != nil {
		return Result{}, err
	}
	after, report, err := e.applyEncoded(before)
	if err != nil {
		return Result{}, fmt.Errorf("%s was not changed: %w", e.Path, err)
	}
	if err := replace(e.Path, after); err != nil {
		return Result{}, err
	}
	result := Result{Text: fmt.Sprintf("Edited %s %s", e.Path, report)}
	// After a change that the agent has not seen, it still does not know the whole file.
	if e.Known == "" || e.Known == versionOf(before) {
		result.Version = versionOf(after)
	}
	return result, nil
}

// applyEncoded keeps a UTF-16 file UTF-16.
func (e Edit) applyEncoded(content []byte) (after []byte, report string, err error) {
	utf16 := utf16Of(content)
	if utf16 != nil {
		if content, err = decodeWhole(utf16, content); err != nil {
			return nil, "", err
		}
	}
	edited, report, err := e.apply(string(content))
	if err == nil && utf16 != nil {
		edited, err = utf16.NewEncoder().String(edited)
	}
	return []byte(edited), report, err
}

func (e Edit) apply(content string) (after, report string, err error) {
	if len(e.Changes) == 1 {
		return e.Changes[0].apply(content)
	}
	report = fmt.Sprintf("in %d edits.", len(e.Changes))
	for i, change := range e.Changes {
		var where string
		if content, where, err = change.apply(content); err != nil {
			return "", "", fmt.Errorf("no edit was made, because of edit %d of %d, read after those before it: %w",
				i+1, len(e.Changes), err)
		}
		report += fmt.Sprintf("\n%d: %s", i+1, where)
	}
	return content, report, nil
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
	d.bom = content[:len(content)-len(d.raw)]
	d.flat = withEnding(d.raw, false)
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
	done := 0
	lineEnd := -1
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

func (c Change) apply(content string) (after, report string, err error) {
	d := newDocument(content)
	old := withEnding(c.Old, false)
	with := withEnding(c.New, false)
	if d.bom != "" {
		old = strings.TrimPrefix(old, text.BOM)
		with = strings.TrimPrefix(with, text.BOM)
	}
	switch old {
	case "":
		return "", "", errors.New("old_text is empty; to create a file, use write_file")
	case with:
		return "", "", errors.New("old_text and new_text are the same")
	}
	spans := c.exact(d.flat, old, with)
	exact := true
	if len(spans) == 0 {
		spans = looseMatches(d.flat, old, with)
		exact = false
	}
	switch {
	case len(spans) == 0:
		return "", "", fmt.Errorf("old_text was not found.%s", nearest(d.flat, old))
	case len(spans) > 1 && !exact:
		return "", "", fmt.Errorf("old_text was not found as written; with other indentation it is at %s. "+
			"Copy one of them exactly", d.lineNumbers(spans))
	case len(spans) > 1 && !c.All:
		return "", "", fmt.Errorf("old_text matches at %s. Add surrounding lines to pick one, or set replace_all",
			d.lineNumbers(spans))
	case len(d.raw)+len(spans)*(len(with)-len(old)) > MaxEdit:
		return "", "", fmt.Errorf("it would grow past the limit of %s", text.Size(MaxEdit))
	}
	report = "at " + d.lineNumbers(spans) + "."
	if !exact {
		report += " old_text matched only with other indentation, so new_text was re-indented to fit."
	}
	return d.replace(spans), report, nil
}

func (c Change) exact(flat, old, with string) []span {
	step := 1 // overlapping matches are ambiguous too
	if c.All {
		step = len(old)
	}
	var spans []span
	for pos := 0; c.All || len(spans) <= 20; pos += step {
		at := strings.Index(flat[pos:], old)
		if at < 0 {
			break
		}
		pos += at
		spans = append(spans, span{pos, pos + len(old), with})
	}
	return spans
}
