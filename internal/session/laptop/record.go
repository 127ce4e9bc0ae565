package laptop

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/fsutil"
	"chock/internal/config"
	"chock/internal/protocol"
	"chock/internal/session/link"
	"chock/internal/sessionlog"
)

// The files beside the copy of a log. They are there before the log is, so a start that was cut can be finished.
const (
	recordFile = "visit"
	homeFolder = "home"
)

// record is what this machine knows of a session's last run, for whichever command joins it next. It holds no secret.
type record struct {
	// Root is the project's folder, and Model the one that the rules are read for.
	Root, Model string
	Flags       link.Flags
	// Pending is set until the host is known to have begun the run. LogSize is the size of the log before that.
	Pending bool
	LogSize int64
	// SharesEdits is set once the person has asked for their uncommitted work to go to the host.
	SharesEdits bool
	// Providers names those that the person has chosen, which the host may reach through this machine.
	Providers []string
	// Unsent holds the messages that the host may not have had when the connection was lost.
	Unsent []protocol.Input
	// Over is set once this machine has seen the run end.
	Over bool
}

// readRecord returns an empty record for a session that has none.
func readRecord(ref sessionlog.Ref) (rec record, _ error) {
	path := ref.Attachment(recordFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return rec, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &rec)
	}
	if err != nil {
		return rec, fmt.Errorf("%s cannot be read: %w", path, err)
	}
	return rec, nil
}

// lockFiles keeps other terminals from changing the session's record, or its copy of the log.
func lockFiles(ref sessionlog.Ref) (unlock func(), _ error) {
	lock, err := fsutil.LockForChildren(context.Background(), ref.Attachment(sessionlog.HostFile), os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	return func() { fsutil.Unlock(lock) }, nil
}

func changeRecord(ref sessionlog.Ref, change func(*record)) error {
	unlock, err := lockFiles(ref)
	if err != nil {
		return err
	}
	defer unlock()
	rec, err := readRecord(ref)
	if err != nil {
		return err
	}
	change(&rec)
	data, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	return fsutil.WritePrivate(ref.Attachment(recordFile), string(data))
}

// Sessions lists a project's sessions on other machines, oldest first, including any whose log has not arrived yet.
// If the key is "", it lists those of every project.
func Sessions(dirs config.Dirs, projectKey string) (refs []sessionlog.Ref) {
	pattern := "*/*." + recordFile
	paths, _ := fs.Glob(os.DirFS(dirs.Sessions()), pattern) // the pattern is well formed
	for _, path := range paths {
		if projectKey == "" || filepath.Dir(path) == projectKey {
			stem := filepath.Join(dirs.Sessions(), strings.TrimSuffix(path, "."+recordFile))
			refs = append(refs, sessionlog.RefAt(stem+sessionlog.Ext))
		}
	}
	slices.SortFunc(refs, func(a, b sessionlog.Ref) int { return strings.Compare(a.ID, b.ID) })
	return refs
}

// MayBeRunning reports whether this machine has not seen the end of a session's last run.
func MayBeRunning(ref sessionlog.Ref) bool {
	rec, _ := readRecord(ref) // joining the session reports a damaged record
	return ref.Host() != "" && !rec.Over
}

// RootOf returns the project's folder on this machine.
func RootOf(ref sessionlog.Ref) (string, error) {
	if start, _ := ref.Started(); start.Project != "" { // it follows a project that has moved
		return start.Project, nil
	}
	rec, err := readRecord(ref)
	return rec.Root, err
}

// machineID returns a random name for this machine, since a laptop's host name changes with its network.
func machineID(dirs config.Dirs) (string, error) {
	path := filepath.Join(dirs.Data, "machine_id")
	if id, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return string(id), err
	}
	if err := fsutil.AddPrivate(path, rand.Text()); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	id, err := os.ReadFile(path)
	return string(id), err
}
