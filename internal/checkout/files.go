package checkout

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// These writes need no git, so they serve any project.

// CreateFile writes a new file below root, whole or not at all, and follows no link out of root.
// If anything is at that path, it is left as it is, and the error is fs.ErrExist.
func CreateFile(root, name string, content io.Reader, perm fs.FileMode) error {
	dir, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer dir.Close()
	if _, err := dir.Lstat(name); err == nil {
		return &fs.PathError{Op: "create", Path: name, Err: fs.ErrExist}
	}
	if err := dir.MkdirAll(path.Dir(name), 0o755); err != nil {
		// Here the error must not read as if the file itself were there.
		return errors.New(err.Error())
	}
	return writeNew(dir, name, content, perm)
}

// CreateFolder makes a new folder below root, and has fill write into it. The folder appears whole or not at all.
// If anything is at that path, or a file at its parent's, the error is fs.ErrExist.
func CreateFolder(root, name string, fill func(dir string) error) error {
	found, info, err := locate(root, name)
	if err != nil {
		return err
	}
	if info != nil {
		return &fs.PathError{Op: "create", Path: filepath.Join(root, found), Err: fs.ErrExist}
	}
	parent := filepath.Join(root, path.Dir(name))
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(parent, tempPrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if err := fill(draft); err != nil {
		return err
	}
	if err := os.Chmod(draft, 0o755); err != nil {
		return err
	}
	return os.Rename(draft, filepath.Join(root, name))
}

// AddToFile replaces a file by one that has all its bytes, in order, and more. It keeps the file's mode.
func AddToFile(path string, content []byte) error {
	before, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if !holdsInOrder(content, before) {
		return Obstacle(fmt.Sprintf("%s was left as it is, because the edit would lose part of it; "+
			"save it as UTF-8, and try again", path))
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	temp := filepath.Join(filepath.Dir(path), fmt.Sprint(tempPrefix, os.Getpid()))
	if err := writeNewAt(temp, bytes.NewReader(content), info.Mode().Perm()); err != nil {
		return err
	}
	defer os.Remove(temp)
	if err := os.Chmod(temp, info.Mode().Perm()); err != nil {
		return err
	}
	if err := syncFile(temp); err != nil {
		return err
	}
	return os.Rename(temp, path)
}

func holdsInOrder(content, wanted []byte) bool {
	for _, b := range content {
		if len(wanted) > 0 && wanted[0] == b {
			wanted = wanted[1:]
		}
	}
	return len(wanted) == 0
}
