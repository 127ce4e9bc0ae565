package memory

import (
	"fmt"
	"strings"
	"sync"
	"testing"
)

func TestLimitsHoldForSessionsThatWriteAtOnce(t *testing.T) {
	s := Store{Dir: t.TempDir()}
	write := func(name, body string) error {
		_, err := s.Write(Note{Name: name, Kind: "gotcha", Description: "one\nline", Body: body})
		return err
	}
	var all sync.WaitGroup
	for range MaxVersions + 4 {
		all.Go(func() { _ = write("busy", strings.Repeat("\x01", MaxNote)) })
	}
	all.Wait()
	if v, err := s.Versions("busy"); err != nil || len(v) != MaxVersions || v[0].Version != 5 ||
		v[0].Description != "one line" {
		t.Fatal(len(v), err)
	}
	for i := range MaxNames + 4 {
		all.Go(func() { _ = write(fmt.Sprint("n", i), "x") })
	}
	all.Wait()
	if notes, err := s.List(); err != nil || len(notes) != MaxNames || write("busy", "x") != nil {
		t.Fatal(len(notes), err)
	}
	for message, err := range map[string]error{
		"128 names":               write("more", "x"),
		"16 KiB":                  write("busy", strings.Repeat("x", MaxNote+1)),
		"cannot be a note's name": write("../x", "x"),
	} {
		if err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("want %q: %v", message, err)
		}
	}
}

// Each folder of testdata holds a note as a release wrote it. They must never be changed.
func TestWhatEachReleaseWroteStillOpens(t *testing.T) {
	notes, err := Store{Dir: "testdata/format1"}.List()
	if err != nil || len(notes) != 1 {
		t.Fatal(notes, err)
	}
	if n := notes[0]; n.Name != "tests" || n.Version != 1 || n.Kind != "convention" ||
		n.Description != "How to run the tests" ||
		n.Body != "Run .venv/bin/pytest." || n.Written.Year() != 2026 || n.Session == "" {
		t.Fatal(n)
	}
}
