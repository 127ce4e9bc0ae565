package checkout

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"chock/internal/base/fault"
	"chock/internal/base/text"
)

// tempPrefix starts the name of a file that is renamed into place once it is whole.
const tempPrefix = ".chock-tmp-"

// writeNew makes a file that does not exist yet, whole or not at all.
func writeNew(root *os.Root, name string, content io.Reader, perm fs.FileMode) error {
	if err := fault.Step("create"); err != nil {
		return err
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	if err := errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, root.Remove(name))
	}
	return nil
}

// writeNewAt is writeNew for a path whose folder is known to be safe.
func writeNewAt(path string, content io.Reader, perm fs.FileMode) error {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer root.Close()
	return writeNew(root, filepath.Base(path), content, perm)
}

// copyFile keeps the mode and the time. Git trusts an entry only if it is older than the index, so the time matters.
func copyFile(from, to string) error {
	in, info, err := text.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := writeNewAt(to, in, info.Mode().Perm()); err != nil {
		return err
	}
	if err := os.Chmod(to, info.Mode().Perm()); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// rename moves a file or link. Between two filesystems it copies, and the file still appears whole.
func rename(from, to string) error {
	if err := fault.Step("rename"); err != nil {
		return err
	}
	err := os.Rename(from, to)
	if !errors.Is(err, syscall.EXDEV) {
		return err
	}
	temp := filepath.Join(filepath.Dir(to), tempPrefix+"move")
	_ = os.Remove(temp) // a killed run may have left it
	if target, linkErr := os.Readlink(from); linkErr == nil {
		err = os.Symlink(target, temp)
	} else {
		err = copyFile(from, temp)
	}
	if err != nil {
		return err
	}
	if err := os.Rename(temp, to); err != nil {
		return errors.Join(err, os.Remove(temp))
	}
	return os.Remove(from)
}

// makeFolders makes each folder that is missing, and refuses to take a link or a file for one.
func (wr writer) makeFolders(dirs []string) error {
	for _, dir := range dirs {
		info, err := os.Lstat(wr.c.path(dir))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			if err := os.Mkdir(wr.c.path(dir), 0o777); err != nil {
				return err
			}
		case err != nil:
			return err
		case !info.IsDir():
			return changedMeanwhile(dir)
		}
	}
	return nil
}

// place moves a file to a path of the checkout at which there is nothing.
func (wr writer) place(from, rel string) error {
	if err := wr.makeFolders(parents(rel)); err != nil {
		return err
	}
	// A filesystem that ignores case may still have a file that was just taken out in its cache, under this name.
	if exists(wr.c.path(rel)) && wr.listed(rel) {
		return changedMeanwhile(rel)
	}
	return rename(from, wr.c.path(rel))
}

// listed reports whether a path's folder lists it, in any letter case. No cache of names stands in for that.
func (wr writer) listed(rel string) bool {
	entries, err := os.ReadDir(filepath.Dir(wr.c.path(rel)))
	sameName := func(e os.DirEntry) bool { return strings.EqualFold(e.Name(), filepath.Base(rel)) }
	return err != nil || slices.ContainsFunc(entries, sameName)
}

func changedMeanwhile(rel string) Obstacle {
	return Obstacle(WouldLose + rel + " changed at the last moment")
}

// removeIfEmpty removes a folder that holds nothing, unless this process stands in it, as the person's shell then does.
func (wr writer) removeIfEmpty(rel string) {
	info, _ := lstat(wr.c.Dir, rel)
	here, _ := os.Stat(".")
	if info != nil && !os.SameFile(info, here) {
		_ = syscall.Rmdir(wr.c.path(rel)) // it fails on anything else
	}
}

// rmdir is os.Remove for a folder alone.
func rmdir(path string) error {
	if err := syscall.Rmdir(path); err != nil {
		return &fs.PathError{Op: "rmdir", Path: path, Err: err}
	}
	return nil
}
