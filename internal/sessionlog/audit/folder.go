package audit

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/sessionlog"
	"chock/internal/sessionlog/seal"
)

// listing is what a folder and those below it hold.
type listing struct {
	logs []string
	// seals holds the seals' paths by that of their log, which may not be there.
	seals    map[string][]string
	findings []Finding
}

// list reads each folder once, as a mirror may hold a great many logs side by side.
func list(root string) (*listing, error) {
	ls := &listing{seals: map[string][]string{}}
	if err := ls.walk(root); err != nil {
		return nil, err
	}
	slices.Sort(ls.logs)
	for _, path := range slices.Sorted(maps.Keys(ls.seals)) {
		if _, found := slices.BinarySearch(ls.logs, path); !found {
			ls.findings = append(ls.findings, Finding{
				Kind: Missing, ID: sessionlog.RefAt(path).ID, Path: ls.seals[path][0],
				Detail: "the seal is there, but its log " + filepath.Base(path) + " is not",
			})
		}
	}
	return ls, nil
}

func (ls *listing) walk(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case strings.HasSuffix(path, sessionlog.Ext):
			ls.logs = append(ls.logs, path)
		case entry.IsDir():
			// Only root may read the folder that a file system keeps for its own repairs.
			if err := ls.walk(path); err != nil && (entry.Name() != "lost+found" || !errors.Is(err, fs.ErrPermission)) {
				ls.findings = append(ls.findings, Finding{Kind: Unreadable, Path: path, Detail: causeOf(err)})
			}
		case seal.LogOf(path) != "":
			log := seal.LogOf(path)
			ls.seals[log] = append(ls.seals[log], path)
		case entry.Type()&fs.ModeSymlink != 0 && isFolder(path):
			ls.findings = append(ls.findings, Finding{
				Kind: Unreadable, Path: path, Detail: "it is a link to a folder, which is not followed",
			})
		}
	}
	return err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// causeOf describes why a file cannot be read.
func causeOf(err error) string {
	if errors.Is(err, fs.ErrPermission) {
		return err.Error() + "; give your group read access to the whole mirror"
	}
	return err.Error()
}
