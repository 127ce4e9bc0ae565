package laptop

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"chock/internal/base/fsutil"
	"chock/internal/sessionlog"
)

// These ids sort in this order, as those of sessions that began one after another do.
const (
	earlier = "01ARZ3NDEKTSV4RRFFQ69G5FA0"
	remote  = "01ARZ3NDEKTSV4RRFFQ69G5FA1"
	child   = "01ARZ3NDEKTSV4RRFFQ69G5FA2"
	later   = "01ARZ3NDEKTSV4RRFFQ69G5FA3"
)

// logOf returns the text of a log that has only begun.
func logOf(t *testing.T, id, parent string) string {
	path := filepath.Join(t.TempDir(), id+sessionlog.Ext)
	log, err := sessionlog.Create(path, func(sessionlog.Event) {}, sessionlog.SessionStart{
		Format: sessionlog.Format, Session: id, Parent: parent,
	})
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	return read(path)
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func TestAHostAddsOnlyToItsOwnSessionsFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "project")
	root := sessionlog.RefAt(filepath.Join(dir, remote+sessionlog.Ext))
	own := logOf(t, later, "")
	if err := errors.Join(fsutil.WritePrivate(root.Attachment(sessionlog.HostFile), "box"),
		fsutil.WritePrivate(root.Relative(later).Path, own)); err != nil {
		t.Fatal(err)
	}
	receive := func(name string, content io.Reader) error {
		f, err := readFamily(root)
		if err != nil {
			t.Fatal(err)
		}
		return f.receive(name, content)
	}
	first := logOf(t, remote, "")
	for _, file := range [][2]string{
		{remote + ".jsonl", first}, {remote + ".jsonl", "more\n"}, {remote + ".packs", "pack"},
		{child + ".jsonl", logOf(t, child, remote)}, {child + ".0.ab.sig", "seal"},
	} {
		if err := receive(file[0], strings.NewReader(file[1])); err != nil {
			t.Fatalf("%s: %v", file[0], err)
		}
	}
	before, _ := os.ReadDir(dir)
	for name, content := range map[string]string{
		"../" + remote + ".jsonl":          first,
		remote + ".x/../../up.sig":         "x",
		remote + ".host":                   "elsewhere",
		remote + "." + recordFile:          "{}",
		remote + ".moved":                  "/",
		later + ".jsonl":                   logOf(t, later, remote),
		later + ".0.ab.sig":                "seal",
		earlier + ".jsonl":                 logOf(t, earlier, remote),
		"01ARZ3NDEKTSV4RRFFQ69G5FA4.jsonl": logOf(t, "01ARZ3NDEKTSV4RRFFQ69G5FA4", ""),
		strings.ToLower(later) + ".jsonl":  logOf(t, strings.ToLower(later), remote),
	} {
		if receive(name, strings.NewReader(content)) == nil {
			t.Errorf("%s was taken", name)
		}
	}
	cut := io.MultiReader(strings.NewReader("half a li"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if receive(remote+".jsonl", cut) == nil {
		t.Error("a cut passed for the end")
	}
	after, _ := os.ReadDir(dir)
	if len(after) != len(before) || read(root.Path) != first+"more\n" || read(root.Relative(later).Path) != own {
		t.Errorf("the folder has changed: %v", after)
	}
}
