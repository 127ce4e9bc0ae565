package laptop

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"chock/internal/agent"
	"chock/internal/base/fsutil"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/session/link"
	"chock/internal/sessionlog"
	"chock/internal/sessionlog/seal"
)

// copyEvery is the least time between two copies of a log that is growing.
const copyEvery = 250 * time.Millisecond

// maxRecord bounds what one copy may add to one file.
const maxRecord = 2 << 30

func (r *Run) askForCopy() {
	select {
	case r.wantsCopy <- struct{}{}:
	default:
	}
}

// copyWhenAsked keeps this machine's copy close behind the log, so that a host which vanishes takes little with it.
func (r *Run) copyWhenAsked(ctx context.Context) {
	for {
		select {
		case <-r.wantsCopy:
			if r.copyRecords(ctx, false) == nil { // the copy at the end reports what is wrong
				_ = r.ship(ctx, func(string) {})
			}
			time.Sleep(copyEvery)
		case <-ctx.Done():
			return
		}
	}
}

// copyRecords fetches what the host has added to the session's logs. With all, it fetches the seals and the recorded
// files too. The host can only add: what has come home is never changed.
func (r *Run) copyRecords(ctx context.Context, all bool) error {
	r.copying.Lock()
	defer r.copying.Unlock()
	f, err := readFamily(r.ref)
	if err != nil {
		return err
	}
	rec, err := readRecord(r.ref)
	if err != nil {
		return err
	}
	bundles, err := config.LoadBundles(rec.Flags.Bundles...)
	if err != nil {
		return err
	}
	f.daily = agent.DailyBudgetOf(r.client.options.Dirs, bundles)
	request := link.RecordsRequest{Has: f.sizes, All: all}
	_, err = link.CopyRecords.Exchange(ctx, r.link, request, func(s *link.Stream) error {
		for {
			var name link.RecordName
			if err := s.Receive(&name); err != nil || name == "" {
				return err
			}
			if err := f.receive(string(name), s); err != nil {
				return err
			}
		}
	})
	if err != nil && !errors.Is(err, link.ErrLost) && ctx.Err() == nil {
		return fmt.Errorf("the log cannot be copied from %s: %w", r.client.host, err)
	}
	return err
}

// family is this machine's copy of a session's files, and of its subagents'.
type family struct {
	root sessionlog.Ref
	ids  map[string]bool
	// sizes holds the size of each file, by its name.
	sizes map[string]int64
	// daily, if set, is told what the lines that arrive have cost.
	daily *agent.DailyBudget
}

func readFamily(root sessionlog.Ref) (family, error) {
	f := family{root: root, ids: map[string]bool{root.ID: true}, sizes: map[string]int64{}}
	dir := filepath.Dir(root.Path)
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if id, isLog := strings.CutSuffix(entry.Name(), sessionlog.Ext); isLog && id > root.ID {
			if start, _ := root.Relative(id).Started(); f.ids[start.Parent] {
				f.ids[id] = true
			}
		}
	}
	for _, entry := range entries {
		id, kind, _ := strings.Cut(entry.Name(), ".")
		if f.ids[id] && ("."+kind == sessionlog.Ext || link.IsAttachment(kind)) {
			f.sizes[entry.Name()] = logSize(filepath.Join(dir, entry.Name()))
		}
	}
	return f, err
}

// receive adds the host's bytes to one file. They pass through a file of their own, so a cut adds nothing.
func (f family) receive(name string, from io.Reader) error {
	id, kind, _ := strings.Cut(name, ".")
	isLog := "."+kind == sessionlog.Ext
	_, err := ulid.ParseStrict(id)
	isWellFormed := err == nil && id == strings.ToUpper(id) && len(name) < 100 && text.Only(name, ".")
	if !isWellFormed || !isLog && (!f.ids[id] || !link.IsAttachment(kind)) {
		return fmt.Errorf("the host sent %.100q, which is no file of this session", name)
	}
	dir := filepath.Dir(f.root.Path)
	part, err := os.CreateTemp(dir, f.root.ID+".part-")
	if err != nil {
		return err
	}
	defer part.Close()
	_ = os.Remove(part.Name()) // it is needed only while it is open
	size, err := io.Copy(part, io.LimitReader(from, maxRecord+1))
	if err != nil || size == 0 {
		return err
	}
	if size > maxRecord {
		return fmt.Errorf("%s is over the limit of %s", name, text.Size(maxRecord))
	}
	unlock, err := lockFiles(f.root)
	if err != nil {
		return err
	}
	defer unlock()
	if isLog && f.sizes[name] == 0 {
		if err := f.admit(id, io.NewSectionReader(part, 0, size)); err != nil {
			return err
		}
	}
	// Another terminal may have added some of it since this one asked.
	path := filepath.Join(dir, name)
	here := min(max(logSize(path)-f.sizes[name], 0), size)
	if isLog && f.daily != nil { // first, so that a crash between the two counts too much and not too little
		if err := f.daily.CountLines(io.NewSectionReader(part, here, size-here)); err != nil {
			return err
		}
	}
	return extend(path, io.NewSectionReader(part, here, size-here))
}

// admit checks that a new log is the session's own or a subagent's, and takes the place of no other session's.
func (f family) admit(id string, log io.Reader) error {
	line, _ := bufio.NewReader(io.LimitReader(log, 1<<20)).ReadBytes('\n') // decoding reports a short line
	first, err := sessionlog.Decode(bytes.TrimSuffix(line, []byte("\n")))
	start, _ := first.Body.(sessionlog.SessionStart)
	ref := f.root.Relative(id)
	isOwn := id == f.root.ID && start.Parent == ""
	isChild := id > f.root.ID && f.ids[start.Parent]
	if here, _ := ref.Started(); isChild && (logSize(ref.Path) > 0 || ref.Host() != "") {
		isChild = f.ids[here.Parent] // another terminal may have copied it just now
	}
	if err != nil || start.Session != id || !isOwn && !isChild {
		return fmt.Errorf("the host sent a log %s, which is no part of this session", id)
	}
	f.ids[id] = true
	if isOwn {
		return nil
	}
	root, err := RootOf(f.root)
	if err != nil {
		return err
	}
	return errors.Join(ref.SetProject(root), fsutil.WritePrivate(ref.Attachment(sessionlog.HostFile), f.root.Host()))
}

func extend(path string, more io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(file, more); err != nil {
		return err
	}
	return file.Sync()
}

// countersign checks each log that has come home. One that the host has sealed gets this machine's seal too, which
// says that it arrived like this. That is how it verifies here, with no trust in the host's key.
func (r *Run) countersign() error {
	f, err := readFamily(r.ref)
	if err != nil {
		return err
	}
	key := r.client.options.Dirs.SealKey()
	for id := range f.ids {
		ref := r.ref.Relative(id)
		if logSize(ref.Path) == 0 {
			continue
		}
		switch report := seal.Verify(ref.Path, key); report.Status {
		case seal.Broken:
			return fmt.Errorf("the log of session %s came from %s broken: %s", id, r.client.host, report.Detail)
		case seal.UnknownKey:
			if _, err := seal.Sign(ref.Path, report.Head, key); err != nil && !errors.Is(err, os.ErrExist) {
				return fmt.Errorf("the log of session %s is here, and cannot be sealed: %w", id, err)
			}
		}
	}
	return nil
}
