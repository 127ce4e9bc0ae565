package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"slices"

	"chock/internal/base/text"
)

// Events yields the data of each server-sent event. A body of plain JSON, from
// a server that does not stream, counts as one event.
func Events(r io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		lines := bufio.NewReader(r)
		if head, _ := lines.Peek(len(text.BOM)); string(head) == text.BOM {
			_, _ = lines.Discard(len(text.BOM))
		}
		if head, _ := lines.Peek(1); string(head) == "{" || string(head) == "[" {
			yield(io.ReadAll(lines))
			return
		}
		var data []byte
		flush := func() bool {
			event := bytes.TrimSpace(data)
			data = nil
			return len(event) == 0 || yield(event, nil)
		}
		for {
			line, err := lines.ReadBytes('\n')
			if err != nil && !errors.Is(err, io.EOF) {
				yield(nil, err)
				return
			}
			value, isData := dataOf(bytes.TrimRight(line, "\r\n"))
			if isData && startsAnother(data, value) && !flush() {
				return
			}
			if isData {
				data = append(append(data, value...), '\n')
			}
			if (len(bytes.TrimSpace(line)) == 0 || err != nil) && !flush() || err != nil {
				return
			}
		}
	}
}

func dataOf(line []byte) ([]byte, bool) {
	if inner, ok := bytes.CutPrefix(line, []byte("error:")); ok { // as some llama.cpp versions send it
		return slices.Concat([]byte(`{"error":`), inner, []byte("}")), true
	}
	value, ok := bytes.CutPrefix(line, []byte("data:"))
	return bytes.TrimSpace(value), ok
}

// startsAnother spots servers that leave out the blank line between events.
// Within one JSON value, a closing brace is never followed by an opening one.
func startsAnother(data, value []byte) bool {
	return bytes.HasSuffix(data, []byte("}\n")) &&
		(bytes.HasPrefix(value, []byte("{")) || bytes.HasPrefix(value, []byte("[")))
}
