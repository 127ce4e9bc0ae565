// Package sessionlog reads and writes the session log: one JSON event a line,
// each holding the SHA-256 of the line before. The log is the session; every
// other view of it is a fold over these events.
package sessionlog

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
)

// Event is one line of a log.
type Event struct {
	ID     int64
	TimeMS int64
	// Prev is the hash of the line before, and empty on the first.
	Prev string
	Body Body
	// Line is the event as stored, without its newline.
	Line []byte
}

// Hash is the SHA-256 of the event's line, which the next line's prev repeats.
func (e Event) Hash() string { return hashLine(e.Line) }

func hashLine(line []byte) string {
	sum := sha256.Sum256(line)
	return hex.EncodeToString(sum[:])
}

// encode fills in e.Line.
func (e *Event) encode() error {
	prev := "null"
	if e.Prev != "" {
		prev = `"` + e.Prev + `"`
	}
	var b bytes.Buffer
	fmt.Fprintf(&b, `{"id":%d,"time_ms":%d,"prev":%s,%q:`, e.ID, e.TimeMS, prev, e.Body.Event())
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(e.Body); err != nil {
		return err
	}
	e.Line = b.Bytes()
	e.Line[len(e.Line)-1] = '}' // in place of the encoder's newline
	return nil
}

// Decode reads one line, and checks nothing of its place in the chain.
func Decode(line []byte) (Event, error) {
	e := Event{Line: line}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(line, &fields); err != nil {
		return e, errors.New("it is not a JSON object")
	}
	err := errors.Join(json.Unmarshal(fields["id"], &e.ID),
		json.Unmarshal(fields["time_ms"], &e.TimeMS), json.Unmarshal(fields["prev"], &e.Prev))
	if err != nil || len(fields) != 4 {
		return e, errors.New("it does not hold exactly id, time_ms, prev and one event")
	}
	for name, raw := range fields {
		if read, known := decoders[name]; known {
			if e.Body, err = read(raw); err != nil {
				return e, fmt.Errorf("its %s is malformed: %w", name, err)
			}
		} else if name != "id" && name != "time_ms" && name != "prev" {
			e.Body = Unknown{name}
		}
	}
	return e, nil
}
