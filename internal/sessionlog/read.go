package sessionlog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"chock/internal/base/text"
)

// BrokenError names the first event at which a log is not as it was written.
type BrokenError struct {
	Event int64
	Why   string
}

func (e *BrokenError) Error() string {
	return fmt.Sprintf("event %d (line %d) %s", e.Event, e.Event+1, e.Why)
}

// Chain is what a scan found.
type Chain struct {
	// Head is the last whole event.
	Head Event
	// Size is the length of the whole lines.
	Size int64
	// Torn is a last line with no newline, which a crash can leave.
	Torn []byte
	// Stray is a line that does not follow from the head, if that ended the scan.
	Stray Event
}

// Scan checks the chain and passes each event to visit.
func Scan(r io.Reader, visit func(Event)) (Chain, error) {
	var chain Chain
	lines := bufio.NewReaderSize(r, 64<<10)
	prev := ""
	for id := int64(0); ; id++ {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			chain.Torn = line
			if id == 0 {
				return chain, &BrokenError{0, "is missing: this is not a session log"}
			}
			return chain, nil
		} else if err != nil {
			return chain, err
		}
		e, err := Decode(line[:len(line)-1])
		switch {
		case id == 0 && (bytes.HasSuffix(line, []byte("\r\n")) || bytes.HasPrefix(line, []byte(text.BOM))):
			return chain, &BrokenError{
				id, "was altered: an editor changed the line endings or encoding; use a byte-for-byte copy",
			}
		case err != nil:
			return chain, &BrokenError{id, "was altered: " + err.Error()}
		case e.ID != id:
			return chain, &BrokenError{id, fmt.Sprintf("is missing or out of place: event %d stands there", e.ID)}
		case e.Prev != prev:
			chain.Stray = e
			return chain, &BrokenError{locateDamage(e, lines), "was altered: the chain of hashes breaks there"}
		case id == 0:
			if err := checkStart(e); err != nil {
				if strays(e, lines) { // then it is no other format
					err = &BrokenError{0, "was altered: the chain of hashes breaks there"}
				}
				return chain, err
			}
		}
		visit(e)
		prev = hashLine(e.Line)
		chain.Head = e
		chain.Size += int64(len(line))
	}
}

// locateDamage finds the altered event when e does not follow from the line before:
// that line, unless the next one shows that e itself changed.
func locateDamage(e Event, rest *bufio.Reader) int64 {
	if e.ID == 0 || strays(e, rest) {
		return e.ID
	}
	return e.ID - 1
}

// strays reports whether the next line is an event that does not follow from e.
func strays(e Event, rest *bufio.Reader) bool {
	line, _ := rest.ReadBytes('\n')
	next, err := Decode(line)
	return err == nil && next.Prev != e.Hash()
}

func checkStart(e Event) error {
	var format int
	switch start := e.Body.(type) {
	case SessionStart:
		format = start.Format
	case TicketStart:
		format = start.Format
	default:
		return &BrokenError{0, "is not session.start"}
	}
	if format != Format {
		return fmt.Errorf("the log has format %d and this Chock reads format %d; upgrade Chock", format, Format)
	}
	return nil
}

// ScanFile is Scan for the log at path.
func ScanFile(path string, visit func(Event)) (Chain, error) {
	f, _, err := text.Open(path)
	if err != nil {
		return Chain{}, err
	}
	defer f.Close()
	return Scan(f, visit)
}
