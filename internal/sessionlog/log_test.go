package sessionlog

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func ignore(Event) {}

func written(t testing.TB, bodies ...Body) (path string, data []byte) {
	path = filepath.Join(t.TempDir(), "log")
	w, err := Create(path, ignore, append([]Body{SessionStart{Format: Format}}, bodies...)...)
	if err != nil {
		t.Fatal(err)
	}
	data, err = os.ReadFile(path)
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return path, data
}

var messages = []Body{
	UserMessage{Text: "one"},
	Notice{"k", "two\n\u2028"},
	UserMessage{Text: "three"},
	UserMessage{Text: "four"},
}

func TestEveryChangedByteIsBlamedOnItsEvent(t *testing.T) {
	_, data := written(t, messages...)
	lines := bytes.SplitAfter(data, []byte("\n"))
	// The last line is the seal's to guard.
	for event, at := 0, 0; event < len(messages); event, at = event+1, at+len(lines[event]) {
		for i := range len(lines[event]) {
			altered := slices.Clone(data)
			altered[at+i] ^= 1
			_, err := Scan(bytes.NewReader(altered), ignore)
			if broken, ok := errors.AsType[*BrokenError](err); err == nil || ok && broken.Event != int64(event) {
				t.Fatalf("byte %d of event %d: got %v", i, event, err)
			}
		}
	}
}

func TestALogTornAnywhereIsRepaired(t *testing.T) {
	path, data := written(t, messages[:2]...)
	for size := bytes.IndexByte(data, '\n') + 1; size <= len(data); size += 7 {
		if err := os.WriteFile(path, data[:size], 0o600); err != nil {
			t.Fatal(err)
		}
		w, err := Open(path, ignore)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(w.Append(UserMessage{Text: "x"}), w.Close()); err != nil {
			t.Fatal(err)
		}
		var kept []byte
		chain, err := ScanFile(path, func(e Event) {
			if repair, ok := e.Body.(LogRepair); ok {
				kept = repair.Torn
			}
		})
		if torn := data[bytes.LastIndexByte(data[:size], '\n')+1 : size]; err != nil || len(chain.Torn) > 0 ||
			!bytes.Equal(kept, torn) {
			t.Fatalf("cut at %d: kept %q of %q, %v", size, kept, torn, err)
		}
	}
}

func TestUnknownEventsAndLongLinesAreRead(t *testing.T) {
	_, data := written(t, UserMessage{Text: strings.Repeat("x", 20<<20)})
	last := data[bytes.IndexByte(data, '\n')+1 : len(data)-1]
	data = fmt.Appendf(data, `{"id":2,"time_ms":1,"prev":%q,"from.the.future":[1]}`+"\n", hashLine(last))
	if chain, err := Scan(bytes.NewReader(data), ignore); err != nil ||
		chain.Head.Body != (Unknown{"from.the.future"}) {
		t.Fatalf("got %v, %v", chain.Head.Body, err)
	}
}

func TestOnlyOneOwner(t *testing.T) {
	path, _ := written(t, messages...)
	ref := Ref{Path: path}
	w, err := Open(path, ignore)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Open(path, ignore); !errors.Is(err, ErrRunning) || ref.Summarize().State != Running {
		t.Fatalf("got %v, and the state %s", err, ref.Summarize().State)
	}
	if err := w.Close(); err != nil || ref.Summarize().State != Interrupted {
		t.Fatalf("got %v, and the state %s", err, ref.Summarize().State)
	}

	looked := make(chan struct{})
	go func() {
		defer close(looked)
		for range 500 {
			ref.Summarize()
		}
	}()
	for range 500 {
		if w, err = Open(path, ignore); err != nil || w.Close() != nil {
			t.Errorf("looking at the lock made an owner fail: %v", err)
			break
		}
	}
	<-looked
}

func FuzzScan(f *testing.F) {
	_, data := written(f, messages...)
	f.Add(data)
	f.Add([]byte(`{"id":0,"time_ms":0,"prev":null,"session.start":null}` + "\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var seen []byte
		chain, err := Scan(bytes.NewReader(data), func(e Event) { seen = append(append(seen, e.Line...), '\n') })
		if err == nil && !bytes.Equal(append(seen, chain.Torn...), data) {
			t.Fatal("the events and the torn line do not add up to the file")
		}
	})
}
