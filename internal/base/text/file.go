// Package text handles text that comes from outside: files as people save
// them, and strings that must stay harmless on a terminal.
package text

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// BOM is the UTF-8 byte order mark.
const BOM = "\xef\xbb\xbf"

// Clean returns a file's text without a byte order mark and with LF endings.
// UTF-16, which PowerShell writes, is decoded.
func Clean(data []byte) string {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // decoders replace what they cannot read
	return strings.ReplaceAll(strings.ReplaceAll(string(decoded), "\r\n", "\n"), "\r", "\n")
}

// PlainSpaces replaces the no-break spaces that come with text pasted from a page.
func PlainSpaces(s string) string { return strings.ReplaceAll(s, "\u00a0", " ") }

// Resolve reads a path from a setting: ~/ is the home folder, and a relative one starts at dir. No path stays none.
func Resolve(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// ErrNotRegular marks a directory, FIFO, socket or device.
var ErrNotRegular = errors.New("not a regular file")

// Open opens a regular file for reading, and never blocks on a FIFO.
func Open(path string) (*os.File, os.FileInfo, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s: %w", path, ErrNotRegular)
	}
	if err != nil {
		_ = f.Close()
		return nil, nil, err
	}
	return f, info, nil
}

// ReadFile reads a regular file of at most limit bytes.
func ReadFile(path string, limit int64) ([]byte, error) {
	f, info, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info.Size() > limit {
		return nil, overLimit(path, limit)
	}
	return ReadAll(f, path, limit)
}

// ReadAll reads at most limit bytes. The name is for the error.
func ReadAll(r io.Reader, name string, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, overLimit(name, limit)
	}
	return data, err
}

func overLimit(name string, limit int64) error {
	return fmt.Errorf("%s is larger than the limit of %s", name, Size(limit))
}

// Versions describes the named files of a folder, so that a change to any of them changes it.
// If none is there, it is "".
func Versions(dir string, names ...string) (versions string) {
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			versions += fmt.Sprint(" ", name, ":", info.Size(), ":", info.ModTime().UnixNano())
		}
	}
	return versions
}

// IsText reports whether s is UTF-8 with no NUL, which would mark a binary file or UTF-16.
func IsText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }
