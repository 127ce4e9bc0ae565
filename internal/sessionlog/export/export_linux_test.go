package export

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"chock/internal/sessionlog"
	"chock/internal/sessionlog/seal"
)

func TestMain(m *testing.M) {
	Patience = 60 * time.Millisecond
	os.Exit(m.Run())
}

// desk is one user's state, with a log that is being written.
type desk struct {
	*testing.T
	Outbox
	dir    string
	ref    sessionlog.Ref
	log    *sessionlog.Writer
	copies *Copies
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mirror(dir string) Destinations { return Destinations{{Folder, dir, "a bundle"}} }

// openFolder returns a folder that every user can write.
func openFolder(t *testing.T) string {
	dir, err := os.MkdirTemp("", "export-")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	check(t, os.Chmod(dir, 0o777))
	return dir
}

func begin(t *testing.T, to Destinations) *desk {
	t.Helper()
	d := &desk{T: t, dir: openFolder(t)}
	d.Outbox = Outbox{Dir: d.dir + "/outbox", Logs: sessionlog.Store(d.dir + "/logs")}
	d.ref = d.Logs.New("project")
	var err error
	d.copies, err = d.Open(t.Context(), d.ref, to)
	check(t, err)
	d.log, err = sessionlog.Create(d.ref.Path, func(sessionlog.Event) {},
		sessionlog.SessionStart{Format: sessionlog.Format, Session: d.ref.ID})
	check(t, err)
	d.copies.Start(d.log.Chain().Size)
	d.log.Grew = d.copies.Grew
	t.Cleanup(d.copies.Stop)
	return d
}

func (d *desk) say(words string) error {
	check(d.T, d.log.Append(sessionlog.UserMessage{Text: words}))
	return d.copies.Flush(d.Context())
}

func (d *desk) end() error {
	defer d.log.Close()
	_, err := seal.Sign(d.ref.Path, d.log.Chain().Head, d.dir+"/key")
	check(d.T, err)
	return errors.Join(d.copies.Finish(d.Context())...)
}

func (d *desk) copyIn(dir string) string { return filepath.Join(dir, filepath.Base(d.ref.Path)) }

func (d *desk) wantSealed(path string) {
	d.Helper()
	if report := seal.Verify(path, d.dir+"/key"); report.Status != seal.Sealed {
		d.Fatalf("%+v", report)
	}
}

func (d *desk) wantOwed(want bool) {
	d.Helper()
	if got := d.IsOwed(d.ref, nil); got != want {
		d.Fatalf("owed is %v", got)
	}
}

func wantGap(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, ErrGap) {
		t.Fatalf("got %v, and want a gap", err)
	}
}

func TestAMirrorThatLeavesIsAGapUntilItIsBack(t *testing.T) {
	dir := t.TempDir() + "/mirror"
	d := &desk{T: t, Outbox: Outbox{Dir: t.TempDir()}}
	check(t, d.Try(mirror(dir))) // its first use makes it
	tried := d.Outbox
	d = begin(t, mirror(dir))
	check(t, d.say("one"))
	check(t, os.Rename(dir, dir+".away")) // the open file would still take every write
	wantGap(t, d.say("two"))
	wantGap(t, tried.Try(mirror(dir)))
	wantGap(t, d.end())
	wantGap(t, d.ShipOwed(t.Context(), "project"))
	check(t, d.ShipOwed(t.Context(), "another project"))
	d.wantOwed(true)

	check(t, os.Mkdir(dir, 0o700))
	check(t, d.ShipOwed(t.Context(), ""))
	d.wantSealed(d.copyIn(dir))
	check(t, os.Remove(d.copyIn(dir))) // as a collector does
	if d.IsOwed(d.ref, mirror(dir)) {
		t.Fatal("a log that was delivered is owed")
	}
}

func TestACopyThatIsCutShortIsFilledAgain(t *testing.T) {
	dir := t.TempDir()
	d := begin(t, mirror(dir))
	check(t, d.say("one"))
	check(t, os.Truncate(d.copyIn(dir), 10))
	check(t, d.end())
	d.wantSealed(d.copyIn(dir))
	d.wantOwed(false)
}

func TestAKilledSessionsLogIsShippedOnceAndWithoutItsTornLine(t *testing.T) {
	dir := t.TempDir() + "/mirror"
	d := begin(t, mirror(dir))
	wantGap(t, d.say("one"))
	check(t, d.ShipOwed(t.Context(), "")) // a running session sends its own
	whole, err := os.ReadFile(d.ref.Path)
	check(t, err)
	d.copies.Stop()
	check(t, d.log.Close())
	check(t, os.WriteFile(d.ref.Path, append(whole, strings.Repeat("torn", 3000)...), 0o600))
	check(t, d.Logs.Move(d.ref, "moved", "/elsewhere"))

	check(t, os.Mkdir(dir, 0o700))
	var shippers sync.WaitGroup
	for range 4 {
		shippers.Go(func() {
			err := d.ShipOwed(t.Context(), "moved")
			if got, _ := os.ReadFile(d.copyIn(dir)); err != nil || string(got) != string(whole) {
				t.Errorf("a shipper returned %v while the copy was %q", err, got)
			}
		})
	}
	shippers.Wait()
	d.wantOwed(false)
}

func TestALogIsOwedToTheSinkThatItsBundleNamesNow(t *testing.T) {
	d := begin(t, mirror(t.TempDir()+"/given-up"))
	wantGap(t, d.end())
	dir := t.TempDir()
	d.Current = map[string]Destinations{"a bundle": mirror(dir)}
	check(t, d.ShipOwed(t.Context(), ""))
	d.wantSealed(d.copyIn(dir))
	d.wantOwed(false)
}

func TestADamagedEntryHoldsWork(t *testing.T) {
	d := begin(t, mirror(t.TempDir()+"/down"))
	wantGap(t, d.end())
	check(t, os.WriteFile(d.debtPath(d.ref), []byte("{"), 0o600))
	wantGap(t, d.ShipOwed(t.Context(), "project"))
	d.wantOwed(true)
}

// daemon is a syslog socket that is read only when the test says so.
type daemon struct {
	net.PacketConn
	path string
}

func listen(t *testing.T, path string) daemon {
	_ = os.Remove(path)
	conn, err := net.ListenPacket("unixgram", path)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return daemon{conn, path}
}

// serve reads in the background. The function that it returns stops that, and gives all that was read.
func (d daemon) serve() func() string {
	got := make(chan string)
	go func() {
		var all []byte
		message := make([]byte, 4096)
		for {
			n, _, err := d.ReadFrom(message)
			if err != nil {
				got <- string(all)
				return
			}
			all = append(all, message[:n]...)
		}
	}()
	return func() string {
		_ = d.Close()
		return <-got
	}
}

func TestMessagesThatADaemonHasNotReadAreNotDelivered(t *testing.T) {
	first := listen(t, openFolder(t)+"/log")
	d := begin(t, Destinations{{Syslog, first.path, "a bundle"}})
	wantGap(t, d.say("queued")) // each write has succeeded

	check(t, first.Close()) // which drops the queue
	stop := listen(t, first.path).serve()
	for deadline := time.Now().Add(time.Minute); d.copies.Flush(t.Context()) != nil; {
		if time.Now().After(deadline) {
			t.Fatal("the sink did not recover")
		}
	}
	check(t, d.end())
	if got := stop(); !strings.Contains(got, "session.start") || !strings.Contains(got, "queued") {
		t.Fatalf("the new daemon got %q", got)
	}
	d.wantOwed(false)
}

func needRoot(t *testing.T) {
	switch {
	case os.Geteuid() == 0:
	case os.Getenv("CHOCK_TEST_ALL") != "":
		t.Fatal("the tests were not started by root")
	default:
		t.Skip("the tests were not started by root")
	}
}

// Users and groups that the tests make up.
const (
	writer    = 60001
	neighbour = 60002
	collector = 60003
	auditors  = 60010
)

// as runs a function with the whole process as a user, in a group of the user's own and perhaps others.
func as(t *testing.T, uid int, groups []int, do func()) {
	had, err := syscall.Getgroups()
	check(t, err)
	check(t, errors.Join(syscall.Setgroups(groups), syscall.Setegid(uid), syscall.Seteuid(uid)))
	defer func() { check(t, errors.Join(syscall.Seteuid(0), syscall.Setegid(0), syscall.Setgroups(had))) }()
	defer syscall.Umask(syscall.Umask(0o077))
	do()
}

// defaultACL lets the collector read and the neighbour write whatever is made in a folder.
func defaultACL(t *testing.T, dir string) {
	const nobody = 1<<32 - 1
	acl := binary.LittleEndian.AppendUint32(nil, 2)
	// Each entry has a tag, permissions and an id: the owner, two users, the group, the mask and others.
	for _, e := range [][3]uint32{
		{1, 7, nobody}, {2, 7, neighbour}, {2, 5, collector}, {4, 0, nobody}, {16, 7, nobody}, {32, 0, nobody},
	} {
		acl = binary.LittleEndian.AppendUint32(acl, e[0]|e[1]<<16)
		acl = binary.LittleEndian.AppendUint32(acl, e[2])
	}
	if err := unix.Setxattr(dir, "system.posix_acl_default", acl, 0); errors.Is(err, unix.ENOTSUP) {
		t.Skip("the temporary folder's filesystem has no ACLs")
	} else {
		check(t, err)
	}
}

func TestACopyIsForTheFoldersReadersAndOnlyItsOwnerWritesIt(t *testing.T) {
	needRoot(t)
	for name, c := range map[string]struct {
		mode                fs.FileMode
		member, acl, byFlag bool
		// reader has the groups of a collector who can read, and stranger says that anybody can.
		reader   []int
		stranger bool
		private  bool
	}{
		"a setgid drop box":         {mode: 0o753 | fs.ModeSetgid, reader: []int{auditors}},
		"a group without setgid":    {mode: 0o770, member: true, reader: []int{auditors}},
		"open to all":               {mode: 0o777, stranger: true},
		"a default ACL":             {mode: 0o777, acl: true},
		"a flag's setgid folder":    {mode: 0o773 | fs.ModeSetgid, byFlag: true, reader: []int{auditors}},
		"a flag's folder like /tmp": {mode: 0o777, byFlag: true, private: true},
	} {
		for _, taken := range []string{"", "log", "seal"} {
			t.Run(name+"/"+taken, func(t *testing.T) {
				dir := openFolder(t)
				check(t, errors.Join(os.Chown(dir, 0, auditors), os.Chmod(dir, c.mode|fs.ModeSticky)))
				if c.acl {
					defaultACL(t, dir)
				}
				to := mirror(dir)
				if c.byFlag {
					to[0].RequiredBy = ""
				}
				var groups []int
				if c.member {
					groups = []int{auditors}
				}
				path, d := shipPast(t, to, groups, taken)
				d.wantSealed(path)
				for _, file := range append(seal.Files(path), path) {
					wantAccess(t, collector, c.reader, file, os.O_RDONLY, !c.private)
					wantAccess(t, collector+1, nil, file, os.O_RDONLY, c.stranger)
					wantAccess(t, neighbour, []int{auditors}, file, os.O_WRONLY, false)
					as(t, neighbour, []int{auditors}, func() {
						if os.Remove(file) == nil {
							t.Errorf("a neighbour removed %s", file)
						}
					})
				}
			})
		}
	}
}

// shipPast has the writer ship a log, after the neighbour has taken the name of the log or of its seal.
// It returns the copy's path.
func shipPast(t *testing.T, to Destinations, groups []int, taken string) (path string, d *desk) {
	dir := to[0].Path
	as(t, writer, groups, func() {
		d = begin(t, nil)
		check(t, d.end())
	})
	if name := map[string]string{"log": d.ref.Path, "seal": seal.Files(d.ref.Path)[0]}[taken]; name != "" {
		theirs := filepath.Join(dir, filepath.Base(name))
		check(t, os.WriteFile(theirs, nil, 0o666))
		check(t, errors.Join(os.Chmod(theirs, 0o666), os.Chown(theirs, neighbour, -1)))
	}
	as(t, writer, groups, func() {
		for range 2 { // the second time finds the first copy
			copies, err := d.Open(t.Context(), d.ref, to)
			check(t, err)
			copies.Start(d.log.Chain().Size)
			check(t, errors.Join(copies.Finish(t.Context())...))
		}
	})
	aside, _ := filepath.Glob(d.copyIn(dir + "/*"))
	if taken == "" && len(aside) == 0 {
		return d.copyIn(dir), d
	}
	if taken == "" || len(aside) != 1 {
		t.Fatalf("the copies in subfolders are %v", aside)
	}
	return aside[0], d
}

func wantAccess(t *testing.T, uid int, groups []int, path string, flag int, want bool) {
	t.Helper()
	as(t, uid, groups, func() {
		f, err := os.OpenFile(path, flag, 0)
		if err == nil {
			_ = f.Close()
		}
		if (err == nil) != want {
			t.Errorf("user %d opens %s with flag %d: %v", uid, path, flag, err)
		}
	})
}
