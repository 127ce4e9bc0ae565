package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"chock/internal/base/fault"
	"chock/internal/base/text"
	"chock/internal/checkout"
)

// AdoptedDir is the folder of the project in which adopted work is put.
const AdoptedDir = ".chock-adopted"

// ErrOccupied means that something is where adopted work would go.
var ErrOccupied = errors.New("is in the way")

// Adopt copies an overlay's changes into a new folder of the project, and returns that.
func (ov Overlay) Adopt() (dir string, changes Changes, err error) {
	rel := path.Join(AdoptedDir, ov.w.ID())
	err = ov.compare(func(c *comparison) error {
		return checkout.CreateFolder(ov.w.Project.Root, rel, func(draft string) error {
			changes, err = c.carryAll(draft)
			return err
		})
	})
	if occupied, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%s %w, and adopting overwrites nothing; move it, and adopt again", occupied.Path, ErrOccupied)
	}
	return filepath.Join(ov.w.Project.Root, rel), changes, err
}

func (c *comparison) carryAll(dir string) (Changes, error) {
	changes := Changes{Deleted: c.Deleted, Skipped: c.Skipped}
	if err := checkout.CreateFolder(dir, "files", func(string) error { return nil }); err != nil {
		return changes, err
	}
	for _, file := range c.Written {
		switch err := c.carry(dir, file); {
		case fault.NoSpace(err):
			return changes, err
		case err != nil:
			changes.Skipped = append(changes.Skipped, [2]string{file, "it cannot be copied: " + err.Error()})
		default:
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
	if err := checkout.CreateFile(dir, "deleted", strings.NewReader(deleted.String()), 0o644); err != nil {
		return changes, err
	}
	return changes, checkout.CreateFile(dir, "skipped", strings.NewReader(skipped.String()), 0o644)
}

func (c *comparison) carry(dir, file string) error {
	in, err := openPlain(c.upper, file)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	return checkout.CreateFile(dir, path.Join("files", file), in, info.Mode().Perm())
}

// listed quotes a name that would not stay on one line, or could pass for a quoted one.
func listed(name string) string {
	if text.Line(name) != name || strings.HasPrefix(name, `"`) {
		return strconv.Quote(name)
	}
	return name
}
