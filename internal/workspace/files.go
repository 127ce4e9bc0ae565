package workspace

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"chock/internal/base/text"
)

// writeFiles creates files below dir, by relative path.
func writeFiles(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755),
			os.WriteFile(path, []byte(content), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// copyFile makes a new file with the content and mode of a regular one.
func copyFile(from, to string) error {
	in, info, err := text.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o200)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// RemoveAll also removes folders that their owner may not write, as Go's module cache has.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	root, err := os.OpenRoot(dir) // so that no link leads a chmod outside
	if err != nil {
		return err
	}
	defer root.Close()
	unlock(root, ".")
	return os.RemoveAll(dir)
}

func unlock(root *os.Root, dir string) {
	_ = root.Chmod(dir, 0o700) // the removal reports what is still in the way
	f, err := root.Open(dir)
	if err != nil {
		return
	}
	entries, _ := f.ReadDir(-1)
	_ = f.Close()
	for _, entry := range entries {
		if entry.Type() == fs.ModeDir {
			unlock(root, filepath.Join(dir, entry.Name()))
		}
	}
}
