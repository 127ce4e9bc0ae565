package sessionlog

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"math"
	"os"
	"reflect"
	"slices"
	"strconv"
	"sync"

	"github.com/segmentio/encoding/json"

	"chock/internal/base/text"
)

// Names holds some kinds of event, by name.
type Names map[string]reflect.Type

// NamesOf returns the kinds of some events. A type with only some of an event's fields may stand in for it.
func NamesOf(bodies ...Body) Names {
	names := Names{}
	for _, body := range bodies {
		names[body.Event()] = reflect.TypeOf(body)
	}
	return names
}

// Wanted chooses events by their number or by their kind.
type Wanted struct {
	IDs   []int64
	Names Names
}

// Skim checks the chain at the speed of hashing. It decodes only the first event, the last, and those that are wanted,
// and passes them to visit, each once and in order. An event's Line is valid only during that call.
// In a log that is damaged, or laid out in another way than the writer's, visit gets the other events too.
func Skim(path string, wanted Wanted, visit func(Event)) (Chain, error) {
	f, _, err := text.Open(path)
	if err != nil {
		return Chain{}, err
	}
	defer f.Close()
	lines := skimBuffers.Get().(*bufio.Reader)
	defer skimBuffers.Put(lines)
	lines.Reset(f)
	s := skimmer{file: f, lines: lines, sum: sha256.New(), wanted: wanted, visit: visit, visited: -1}
	s.scratch = map[reflect.Type]reflect.Value{}
	if s.skim() {
		return s.chain, nil
	}
	return Scan(io.NewSectionReader(f, 0, math.MaxInt64), func(e Event) { // it can say what is wrong
		if e.ID > s.visited {
			visit(e)
		}
	})
}

// skimBuffers saves a buffer for each log when many are checked.
var skimBuffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 256<<10) }}

type skimmer struct {
	file   *os.File
	lines  *bufio.Reader
	sum    hash.Hash
	wanted Wanted
	visit  func(Event)
	// visited is the newest event that visit was given.
	visited int64
	chain   Chain
	// scratch holds a value of each kind to decode into. Visit gets a copy.
	scratch map[reflect.Type]reflect.Value
}

// skim reports whether every line is whole, and starts just as the writer would start it.
func (s *skimmer) skim() bool {
	prev := []byte(`,"prev":null,"`)
	var start, digest []byte
	var lastAt int64
	for id := int64(0); ; id++ {
		chunk, err := s.lines.ReadSlice('\n')
		if len(chunk) == 0 && errors.Is(err, io.EOF) && id > 0 {
			return s.finish(id-1, lastAt)
		}
		start = append(strconv.AppendInt(append(start[:0], `{"id":`...), id, 10), `,"time_ms":`...)
		h, ok := splitHeader(chunk, start, prev)
		if !ok {
			return false
		}
		whole := id == 0 || slices.Contains(s.wanted.IDs, id)
		kind := s.wanted.Names[string(h.name)]
		lastAt = s.chain.Size
		line, ok := s.hashLine(chunk, err, whole || kind != nil)
		if ok && (whole || kind != nil && len(line) > longestQuickLine) {
			ok = s.visitWhole(id, bytes.Clone(line))
		} else if ok && kind != nil {
			ok = s.visitBody(Event{ID: id, TimeMS: h.timeMS, Line: line}, line[h.bodyAt:], kind)
		}
		if !ok {
			return false
		}
		digest = s.sum.Sum(digest[:0])
		prev = append(hex.AppendEncode(append(prev[:0], `,"prev":"`...), digest), `","`...)
	}
}

// header is what a line holds before its event's body.
type header struct {
	timeMS int64
	name   []byte
	// bodyAt is an offset in the line.
	bodyAt int
}

// splitHeader reads a line that has start before its time, and prev between that and its event's name.
func splitHeader(line, start, prev []byte) (h header, ok bool) {
	rest, ok := bytes.CutPrefix(line, start)
	if !ok {
		return h, false
	}
	for len(rest) > 0 && '0' <= rest[0] && rest[0] <= '9' && h.timeMS < math.MaxInt64/100 {
		h.timeMS = 10*h.timeMS + int64(rest[0]-'0')
		rest = rest[1:]
	}
	rest, ok = bytes.CutPrefix(rest, prev)
	if !ok {
		return h, false
	}
	length := bytes.IndexByte(rest, '"')
	// An escape would hide an event's kind from this reader, and not from others.
	if length < 0 || bytes.IndexByte(rest[:length], '\\') >= 0 || !bytes.HasPrefix(rest[length:], []byte(`":`)) {
		return h, false
	}
	h.name = rest[:length]
	h.bodyAt = len(line) - len(rest) + length + len(`":`)
	return h, true
}

// hashLine hashes the line that begins with chunk, which was read with err. It returns the line only if keep is set.
func (s *skimmer) hashLine(chunk []byte, err error, keep bool) (line []byte, ok bool) {
	for s.sum.Reset(); errors.Is(err, bufio.ErrBufferFull); chunk, err = s.lines.ReadSlice('\n') {
		s.sum.Write(chunk)
		s.chain.Size += int64(len(chunk))
		if keep {
			line = append(line, chunk...)
		}
	}
	if err != nil {
		return nil, false
	}
	s.chain.Size += int64(len(chunk))
	chunk = chunk[:len(chunk)-1]
	s.sum.Write(chunk)
	if line == nil {
		return chunk, true
	}
	return append(line, chunk...), true
}

// visitWhole decodes all of a line, which may turn out to be the head.
func (s *skimmer) visitWhole(id int64, line []byte) bool {
	e, err := Decode(line)
	if err != nil || e.ID != id || id == 0 && (checkStart(e) != nil || bytes.HasSuffix(line, []byte("\r"))) {
		return false
	}
	s.chain.Head = e
	if id > s.visited {
		s.visited = id
		s.visit(e)
	}
	return true
}

// longestQuickLine bounds what visitBody is given, because its decoder sets no limit on nesting.
const longestQuickLine = 64 << 10

// visitBody decodes only the rest of a line, as its start was checked byte by byte. This decoder is several times
// faster than Decode's, which is what keeps an audit near the speed of hashing.
func (s *skimmer) visitBody(e Event, rest []byte, kind reflect.Type) bool {
	raw, closed := bytes.CutSuffix(rest, []byte("}"))
	body, found := s.scratch[kind]
	if !found {
		body = reflect.New(kind)
		s.scratch[kind] = body
	}
	body.Elem().SetZero()
	if !closed || json.Unmarshal(raw, body.Interface()) != nil {
		return false
	}
	e.Body, _ = reflect.TypeAssert[Body](body.Elem()) // NamesOf took the type from a Body
	s.visited = e.ID
	s.visit(e)
	return true
}

// finish makes the last line, which starts at an offset, the chain's head.
func (s *skimmer) finish(id, at int64) bool {
	if s.chain.Head.ID == id {
		return true
	}
	line := make([]byte, s.chain.Size-at-1)
	_, err := s.file.ReadAt(line, at)
	return err == nil && s.visitWhole(id, line)
}
