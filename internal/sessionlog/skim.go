package sessionlog

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"strconv"

	"chock/internal/base/text"
)

// Skim checks the chain at the speed of hashing, in constant memory. It decodes only the first
// event, the last, and those that are wanted, and passes them to visit.
func Skim(path string, wanted []int64, visit func(Event)) (Chain, error) {
	f, _, err := text.Open(path)
	if err != nil {
		return Chain{}, err
	}
	defer f.Close()
	spans, size, ok := skim(f, wanted)
	events := make([]Event, len(spans))
	for i := 0; ok && i < len(spans); i++ {
		line := make([]byte, spans[i].length-1)
		if _, err = f.ReadAt(line, spans[i].start); err == nil {
			events[i], err = Decode(line)
		}
		ok = err == nil && events[i].ID == spans[i].id
	}
	if !ok || checkStart(events[0]) != nil || bytes.HasSuffix(events[0].Line, []byte("\r")) {
		return ScanFile(path, visit) // it can say what is wrong, and reads any other layout
	}
	for _, e := range events {
		visit(e)
	}
	return Chain{Head: events[len(events)-1], Size: size}, nil
}

type span struct{ id, start, length int64 }

// skim is ok if every line is whole, and starts just as the writer would start it.
func skim(r io.Reader, wanted []int64) (spans []span, size int64, ok bool) {
	lines := bufio.NewReaderSize(r, 256<<10)
	sum := sha256.New()
	prev := []byte(`,"prev":null,`)
	start := []byte{}
	digest := []byte{}
	var last span
	for id := int64(0); ; id++ {
		chunk, err := lines.ReadSlice('\n')
		if len(chunk) == 0 && errors.Is(err, io.EOF) && id > 0 {
			if spans[len(spans)-1] != last {
				spans = append(spans, last)
			}
			return spans, size, true
		}
		start = append(strconv.AppendInt(append(start[:0], `{"id":`...), id, 10), `,"time_ms":`...)
		if rest, found := bytes.CutPrefix(chunk, start); !found ||
			!bytes.HasPrefix(bytes.TrimLeft(rest, "0123456789"), prev) {
			return nil, 0, false
		}
		last = span{id: id, start: size}
		for sum.Reset(); errors.Is(err, bufio.ErrBufferFull); chunk, err = lines.ReadSlice('\n') {
			sum.Write(chunk)
			size += int64(len(chunk))
		}
		if err != nil {
			return nil, 0, false
		}
		sum.Write(chunk[:len(chunk)-1])
		size += int64(len(chunk))
		digest = sum.Sum(digest[:0])
		prev = append(hex.AppendEncode(append(prev[:0], `,"prev":"`...), digest), `",`...)
		last.length = size - last.start
		if id == 0 || slices.Contains(wanted, id) {
			spans = append(spans, last)
		}
	}
}
