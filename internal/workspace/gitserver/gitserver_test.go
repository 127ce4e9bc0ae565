package gitserver

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func TestAPushIsReadUpToItsPack(t *testing.T) {
	body := strings.NewReader(packet("shallow 11\n") + packet("00 aa refs/heads/one\x00 report-status side-band\n") +
		packet("bb cc refs/heads/two") + "0000PACK")
	got, err := readUpdates(body)
	want := []update{{"refs/heads/one", "aa"}, {"refs/heads/two", "cc"}}
	if err != nil || !slices.Equal(got, want) || body.Len() != len("PACK") {
		t.Errorf("got %v, %v, with %d bytes left", got, err, body.Len())
	}
}

func TestAPushOfTooManyBranchesIsRefused(t *testing.T) {
	body := strings.Repeat(packet("00 aa refs/heads/one"), mostRefs+1) + "0000"
	if got, err := readUpdates(strings.NewReader(body)); err == nil {
		t.Errorf("%d updates were accepted", len(got))
	}
}

func FuzzReadUpdates(f *testing.F) {
	f.Add([]byte(packet("00 aa refs/heads/one\x00 report-status\n") + "0000PACK"))
	f.Add([]byte("0003"))
	f.Add([]byte("ffff00 aa b"))
	f.Fuzz(func(t *testing.T, body []byte) {
		updates, _ := readUpdates(bytes.NewReader(body))
		if len(updates) > mostRefs {
			t.Errorf("%d updates were accepted", len(updates))
		}
		for _, u := range updates {
			if !bytes.Contains(body, []byte(u.commit+" "+u.ref)) || strings.ContainsAny(u.ref, " \x00") {
				t.Errorf("%q is not a command of the push", u)
			}
		}
	})
}
