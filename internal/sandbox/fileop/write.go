package fileop

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"chock/internal/base/text"
)

// TempPrefix starts the name of a file that is being written.
const TempPrefix = ".chock-tmp-"

// Write creates or replaces a whole file.
type Write struct {
	Path, Content string
	// Known is the version the agent last saw, if any.
	Known string
}

func (w Write) do() (Result, error) {
	content := w.Content
	verb := "Created"
	f, info, err := text.Open(w.Path)
	if err == nil {
		defer f.Close()
		if version, err := fileVersion(f, info); err != nil {
			return Result{}, err
		} else if w.Known != "" && w.Known != version {
			return Result{}, fmt.Errorf("%s changed since you last read it, so it was not overwritten; "+
				"read it again first", w.Path)
		}
		head, err := io.ReadAll(io.LimitReader(f, 1<<20))
		if err != nil {
			return Result{}, err
		}
		if content, err = encodedLike(head, content); err != nil {
			return Result{}, err
		}
		verb = "Replaced"
	} else if !errors.Is(err, fs.ErrNotExist) {
		return Result{}, err
	}
	if err := replace(w.Path, []byte(content)); err != nil {
		return Result{}, err
	}
	return Result{
		Text:    fmt.Sprintf("%s %s (%s).", verb, w.Path, text.Size(int64(len(content)))),
		Version: versionOf([]byte(content)),
	}, nil
}

// encodedLike is inStyleOf, and keeps a UTF-16 file UTF-16.
func encodedLike(old []byte, content string) (string, error) {
	utf16 := utf16Of(old)
	if utf16 == nil {
		return inStyleOf(old, content), nil
	}
	old, err := utf16.NewDecoder().Bytes(old)
	if err != nil {
		return "", err
	}
	return utf16.NewEncoder().String(inStyleOf(old, content))
}

// inStyleOf gives content the byte order mark and the usual line ending of old.
func inStyleOf(old []byte, content string) string {
	if lines := bytes.Count(old, newline); lines > 0 {
		content = withEnding(content, 2*bytes.Count(old, []byte("\r\n")) > lines)
	}
	if bytes.HasPrefix(old, []byte(text.BOM)) {
		return text.BOM + strings.TrimPrefix(content, text.BOM)
	}
	return content
}

func withEnding(s string, crlf bool) string {
	s = strings.ReplaceAll(s, "\r\n", "\n")
	if crlf {
		return strings.ReplaceAll(s, "\n", "\r\n")
	}
	return s
}

// replace writes a file whole or not at all. It keeps the mode, and writes
// through a link instead of over it.
func replace(path string, content []byte) error {
	target, err := follow(path)
	if err == nil {
		err = swapInWithParents(target, content)
	}
	if errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.EROFS) {
		return fmt.Errorf("%s is read-only in this sandbox", path)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("%s cannot be written: %w", path, errno)
	}
	return err
}

// swapInWithParents makes the folders that path needs, and removes them again if the write fails.
func swapInWithParents(path string, content []byte) error {
	var missing []string // deepest first
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); err == nil {
			break
		}
		missing = append(missing, dir)
	}
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = swapIn(path, content)
	}
	if err != nil {
		for _, dir := range missing {
			_ = syscall.Rmdir(dir) // it may never have been made, or a background command may be using it
		}
	}
	return err
}

// follow returns where a chain of links ends, even if nothing is there yet.
func follow(path string) (string, error) {
	for range 40 {
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil //nolint:nilerr // not a link
		}
		if !filepath.IsAbs(target) {
			dir, err := filepath.EvalSymlinks(filepath.Dir(path))
			if err != nil {
				return "", err
			}
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return "", syscall.ELOOP
}

func swapIn(path string, content []byte) error {
	f, err := os.OpenFile(filepath.Join(filepath.Dir(path), TempPrefix+rand.Text()),
		os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(content)
	if old, statErr := os.Stat(path); err == nil && statErr == nil {
		err = f.Chmod(old.Mode())
	}
	// The log will say that this edit was made, so it must be on disk first.
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
