package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"chock/internal/text"
)

// AdoptedDir is the folder of the project in which adopted work is put.
const AdoptedDir = ".chock-adopted"

// ErrOccupied means that something is where adopted work would go.
var ErrOccupied = errors.New("is in the way")

// Adopt copies an overlay's changes into a new folder of the project, and returns that.
func (w *Workspace) Adopt() (dir string, changes Changes, err error) {
	rel := path.Join(AdoptedDir, w.ID())
	dir = filepath.Join(w.Project.Root, rel)
	err = w.compare(func(c *comparison) error {
		if info, err := c.lower.Lstat(AdoptedDir); err == nil && !info.IsDir() {
			return fmt.Errorf("%s %w; move it, and adopt again", filepath.Dir(dir), ErrOccupied)
		}
		if err := errors.Join(c.lower.MkdirAll(AdoptedDir, 0o755), c.lower.Mkdir(rel, 0o755)); errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s %w, and adopting overwrites nothing; move it, and adopt again", dir, ErrOccupied)
		} else if err != nil {
			return err
		}
		err := c.lower.Mkdir(rel+"/files", 0o755)
		changes = Changes{Deleted: c.Deleted, Skipped: c.Skipped}
		for _, file := range c.Written {
			if err := c.carry(file, path.Join(rel, "files", file)); err != nil {
				changes.Skipped = append(changes.Skipped, [2]string{file, "it cannot be copied: " + err.Error()})
			} else {
				changes.Written = append(changes.Written, file)
			}
		}
		var deleted, skipped strings.Builder
		for _, file := range changes.Deleted {
			deleted.WriteString(listed(file) + "\n")
		}
		for _, s := range changes.Skipped {
			skipped.WriteString(listed(s[0]) + ": " + text.Line(s[1]) + "\n")
		}
		return errors.Join(err, c.lower.WriteFile(rel+"/deleted", []byte(deleted.String()), 0o644), c.lower.WriteFile(rel+"/skipped", []byte(skipped.String()), 0o644))
	})
	return dir, changes, err
}

// listed quotes a name that would not stay on one line, or could pass for a quoted one.
func listed(name string) string {
	if text.Line(name) != name || strings.HasPrefix(name, `"`) {
		return strconv.Quote(name)
	}
	return name
}

func (c *comparison) carry(from, to string) error {
	in, err := openPlain(c.upper, from)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err := errors.Join(err, c.lower.MkdirAll(path.Dir(to), 0o755)); err != nil {
		return err
	}
	out, err := c.lower.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	if err = errors.Join(err, out.Close()); err != nil {
		return errors.Join(err, c.lower.Remove(to)) // half a file must not pass for the work
	}
	return nil
}
