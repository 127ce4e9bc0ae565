package sessionlog

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"

	"chock/internal/base/text"
)

// Last returns the newest event of one kind, or the zero value. It does not check the chain, so
// that it costs little beside the scan with which the session is then opened.
func Last[T Body](ref Ref) (last T, _ error) {
	f, _, err := text.Open(ref.Path)
	if err != nil {
		return last, err
	}
	defer f.Close()
	name := []byte(`"` + last.Event() + `"`)
	var candidates [][]byte
	lines := bufio.NewReaderSize(f, 64<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return last, err
		}
		if bytes.Contains(line, name) {
			candidates = append(candidates, line[:len(line)-1])
		}
	}
	for _, line := range slices.Backward(candidates) {
		e, _ := Decode(line) // the scan names a damaged line
		if body, ok := e.Body.(T); ok {
			return body, nil
		}
	}
	return last, nil
}
