package fileop

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"chock/internal/base/text"
)

const (
	defaultLines = 2000
	longestLine  = 2000
	sniffSize    = 8000 // as far as git looks for a NUL
)

// Read shows a page of numbered lines. Offset counts from 1.
type Read struct {
	Path          string
	Offset, Limit int
}

func (r Read) do() (Result, error) {
	f, info, err := text.Open(r.Path)
	if errors.Is(err, text.ErrNotRegular) && isDir(r.Path) {
		return Result{}, fmt.Errorf("%s is a directory; use list_directory", r.Path)
	} else if err != nil {
		return Result{}, err
	}
	defer f.Close()
	version, err := fileVersion(f, info)
	if err != nil {
		return Result{}, err
	}
	lines := bufio.NewReaderSize(f, 64<<10)
	head, _ := lines.Peek(sniffSize)
	if utf16 := utf16Of(head); utf16 != nil {
		lines = bufio.NewReaderSize(utf16.NewDecoder().Reader(lines), 64<<10)
		head, _ = lines.Peek(sniffSize)
	}
	size := text.Size(info.Size())
	var page string
	switch {
	case len(head) == 0:
		page = r.Path + " is empty."
	case isBinary(head):
		page = fmt.Sprintf("%s is a binary file (%s) and is not shown.", r.Path, size)
	default:
		if bytes.HasPrefix(head, []byte(text.BOM)) {
			_, _ = lines.Discard(len(text.BOM))
		}
		page, err = r.page(lines)
	}
	return Result{Text: page, Version: version}, err
}

func isBinary(head []byte) bool { return bytes.IndexByte(head[:min(len(head), sniffSize)], 0) >= 0 }

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (r Read) page(lines *bufio.Reader) (string, error) {
	first := max(r.Offset, 1)
	limit := cmp.Or(max(r.Limit, 0), defaultLines)
	var b strings.Builder
	n := 1
	for ; ; n++ {
		line, err := readLine(lines)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", err
		}
		if n < first {
			continue
		}
		if n-first >= limit || b.Len()+3*len(line) > pageRoom { // a bad byte becomes three
			fmt.Fprintf(&b, "[More follows. Read on with offset=%d.]\n", n)
			break
		}
		fmt.Fprintf(&b, "%d\t%s\n", n, line)
	}
	if b.Len() == 0 && first > 1 {
		return "", fmt.Errorf("offset %d is past the end: %s has %s", first, r.Path, text.Count(n-1, "line"))
	}
	if !utf8.ValidString(b.String()) {
		return text.Valid(b.String()) +
			"[This file is not UTF-8. Other bytes show as \ufffd, and edits elsewhere leave them as they are.]\n", nil
	}
	return b.String(), nil
}

// readLine returns the next line, clipped, in constant memory.
func readLine(r *bufio.Reader) (string, error) {
	chunk, more, err := r.ReadLine()
	line := clip(chunk)
	for more && err == nil {
		if _, more, err = r.ReadLine(); errors.Is(err, io.EOF) {
			return line, nil
		}
	}
	return line, err
}

func clip(line []byte) string {
	if len(line) <= longestLine {
		return string(line)
	}
	return text.Head(string(line[:longestLine+1]), longestLine) + " [… line cut]"
}

// clipAround keeps the part of a long line that starts a little before an offset.
func clipAround(line []byte, at int) string {
	const before = longestLine / 4
	if len(line) <= longestLine || at <= 2*before {
		return clip(line)
	}
	start := at - before
	for start < at && !utf8.RuneStart(line[start]) {
		start++
	}
	return fmt.Sprintf("[%d bytes cut …] %s", start, clip(line[start:]))
}
