package audit

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"chock/internal/chat"
	"chock/internal/sessionlog"
	"chock/internal/sessionlog/seal"
)

// mirror is a folder of logs, and the people who are enrolled to seal them.
type mirror struct {
	*testing.T
	Options
	keys string
	now  time.Time
}

func newMirror(t *testing.T) *mirror {
	m := &mirror{T: t, keys: t.TempDir(), now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)}
	m.Folder = t.TempDir()
	m.enrol("ann", "ann@example.com,ann")
	m.enrol("bob", "bob@example.com,bob")
	return m
}

func (m *mirror) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *mirror) enrol(key, principals string) {
	signer, err := seal.SoftwareKey(filepath.Join(m.keys, key))
	m.must(err)
	m.Signers = append(m.Signers, seal.Signer{Principals: principals, Key: signer.PublicKey()})
}

// written is a log that a test adds to.
type written struct {
	sessionlog.Ref
	m    *mirror
	head sessionlog.Event
}

func (m *mirror) session(parent string, events ...sessionlog.Body) *written {
	w := &written{Ref: sessionlog.Store(m.Folder).New(""), m: m}
	start := sessionlog.SessionStart{Format: 1, Session: w.ID, Project: "/src/app", Parent: parent}
	return w.add(start).add(events...)
}

func (m *mirror) ticket(events ...sessionlog.Body) *written {
	w := &written{Ref: sessionlog.Store(m.Folder).NewTicketLog(""), m: m}
	return w.add(sessionlog.TicketStart{Format: 1, Log: w.ID, Ticket: "T-1"}).add(events...)
}

// add writes the lines itself, so that a test chooses their time.
func (w *written) add(events ...sessionlog.Body) *written {
	f, err := os.OpenFile(w.Path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	w.m.must(err)
	defer f.Close()
	for _, body := range events {
		encoded, err := json.Marshal(body)
		w.m.must(err)
		w.head = nextLine(w.head, w.m.now.UnixMilli(), fmt.Sprintf("%q:%s", body.Event(), encoded))
		_, err = fmt.Fprintf(f, "%s\n", w.head.Line)
		w.m.must(err)
	}
	return w
}

func nextLine(head sessionlog.Event, timeMS int64, member string) sessionlog.Event {
	next := sessionlog.Event{}
	prev := "null"
	if head.Line != nil {
		next.ID = head.ID + 1
		prev = `"` + head.Hash() + `"`
	}
	next.Line = fmt.Appendf(nil, `{"id":%d,"time_ms":%d,"prev":%s,%s}`, next.ID, timeMS, prev, member)
	return next
}

// end ends a run, and seals it with a person's key.
func (w *written) end(key string) *written {
	if w.IsTicketLog() {
		return w.add(sessionlog.TicketEnd{}).seal(key)
	}
	return w.add(sessionlog.SessionEnd{Reason: sessionlog.Finished}).seal(key)
}

func (w *written) seal(key string) *written {
	_, err := seal.Sign(w.Path, w.head, filepath.Join(w.m.keys, key))
	w.m.must(err)
	return w
}

func (w *written) rewrite(change func(string) string) {
	data, err := os.ReadFile(w.Path)
	w.m.must(err)
	w.m.must(os.WriteFile(w.Path, []byte(change(string(data))), 0o600))
}

// cutTo keeps so many events, and with them only their own seals if hide is set.
func (w *written) cutTo(events int, hide bool) {
	w.rewrite(func(s string) string { return strings.Join(slices.Collect(strings.Lines(s))[:events], "") })
	for _, path := range seal.Files(w.Path) {
		if hide && !strings.Contains(path, fmt.Sprintf(".%d.", events-1)) {
			w.m.must(os.Remove(path))
		}
	}
}

func (w *written) remove() {
	for _, path := range append(seal.Files(w.Path), w.Path) {
		w.m.must(os.Remove(path))
	}
}

// copyTo copies the log and its seals into a folder of the mirror, and returns the copy.
func (w *written) copyTo(folder string) *written {
	dir := filepath.Join(w.m.Folder, folder)
	w.m.must(os.MkdirAll(dir, 0o700))
	for _, path := range append(seal.Files(w.Path), w.Path) {
		data, err := os.ReadFile(path)
		w.m.must(err)
		w.m.must(os.WriteFile(filepath.Join(dir, filepath.Base(path)), data, 0o600))
	}
	return &written{sessionlog.RefAt(filepath.Join(dir, filepath.Base(w.Path))), w.m, w.head}
}

func (m *mirror) read() *Audit {
	m.Helper()
	a, err := Read(m.Context(), m.Options)
	m.must(err)
	return a
}

func (m *mirror) report() Report {
	m.Helper()
	return m.read().Report()
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if a, b := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want); a != b {
		t.Errorf("%s:\n got %s\nwant %s", what, a, b)
	}
}

func by(login string) sessionlog.Identity {
	return sessionlog.Identity{
		Person: sessionlog.Person{Login: login, Email: login + "@example.com", Machine: "box"},
		Remote: "https://forge.example/team/app.git",
	}
}

func paid(usd float64) sessionlog.ModelUsage {
	return sessionlog.ModelUsage{Origin: chat.Origin{Provider: "p", Model: "m"}, Billing: chat.Priced, Cost: &usd}
}
