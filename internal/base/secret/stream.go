package secret

import (
	"io"
	"slices"
	"strings"
)

// CanMask reports whether a value is long enough for a Set to mask it.
func CanMask(value string) bool { return len(value) >= shortest }

// MaskReader masks a stream wherever its reads happen to end. It holds back only what may be part of a secret.
func (s *Set) MaskReader(from io.Reader) io.Reader {
	return &maskReader{set: s, from: from, chunk: make([]byte, 32<<10)}
}

type maskReader struct {
	set   *Set
	from  io.Reader
	chunk []byte
	// held is not masked yet, and ready is.
	held, ready string
	err         error
}

func (r *maskReader) Read(p []byte) (int, error) {
	for r.ready == "" && r.err == nil {
		var n int
		n, r.err = r.from.Read(r.chunk)
		r.held += string(r.chunk[:n])
		end := len(r.held)
		if r.err == nil {
			end = r.set.settled(r.held)
		}
		r.ready = r.set.replace(r.held[:end])
		r.held = r.held[end:]
	}
	if r.ready == "" {
		return 0, r.err
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}

// mostHeld bounds the wait for the end of a secret that repeats itself.
const mostHeld = 1 << 20

// settled returns how much of text can be masked without knowing what follows it.
func (s *Set) settled(text string) int {
	end := max(len(text)-piece+1, 0)
	continues := func(form Secret) bool { return strings.Contains(form.Value, text[end:]) }
	for end < len(text) && !slices.ContainsFunc(s.forms, continues) {
		end++
	}
	if len(text) > mostHeld {
		return end
	}
	for _, hit := range slices.Backward(s.find(text)) {
		if hit.start < end && end < hit.end {
			end = hit.start
		}
	}
	return end
}
