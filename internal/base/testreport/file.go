package testreport

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"chock/internal/base/text"
)

// ErrEmpty means that no report was written.
var ErrEmpty = errors.New("it is missing or empty")

// Read takes a report file: JUnit XML, jest's JSON, or the lines of `go test -json`.
func Read(r io.Reader) (Report, error) {
	data, err := text.ReadAll(r, "it", MaxSize)
	if err != nil {
		return Report{}, err
	}
	var c collector
	switch content := strings.TrimSpace(text.Clean(data)); {
	case content == "":
		return Report{}, ErrEmpty
	case content[0] == '<':
		err = c.junit(content)
	case strings.Count(content, "{") > mostParts:
		err = errTooManyParts
	case c.jest([]byte(content)) != nil:
		var o Output
		_, _ = io.WriteString(&o, content) // it cannot fail
		if report := o.End(); report.Listed {
			return report, nil
		}
		err = errors.New("it is not JUnit XML, jest's JSON or the output of go test -json")
	}
	return c.finish(nil), err
}

// The bounds on a report's shape. Without them, a file of tiny parts takes many times its size in memory.
const (
	mostParts = 5_000_000
	deepest   = 64
)

var errTooManyParts = errors.New("it has more than the limit of 5 million elements or objects")

type boundedXML struct {
	raw          *xml.Decoder
	depth, parts int
}

func (b *boundedXML) Token() (xml.Token, error) {
	token, err := b.raw.RawToken()
	switch token.(type) {
	case xml.StartElement:
		b.depth++
		b.parts++
		if b.depth > deepest {
			return nil, fmt.Errorf("its nesting is deeper than the limit of %d", deepest)
		} else if b.parts > mostParts {
			return nil, errTooManyParts
		}
	case xml.EndElement:
		b.depth--
	}
	return token, err
}

func (c *collector) junit(content string) error {
	type fault struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
	raw := xml.NewDecoder(strings.NewReader(content))
	raw.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // Clean has decoded it
	d := xml.NewTokenDecoder(&boundedXML{raw: raw})
	for c.Listed = true; ; {
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		start, ok := token.(xml.StartElement)
		if !ok || start.Name.Local != "testcase" {
			continue
		}
		var t struct {
			Suite    string  `xml:"classname,attr"`
			Name     string  `xml:"name,attr"`
			Failures []fault `xml:"failure"`
			Errors   []fault `xml:"error"`
			Skipped  *fault  `xml:"skipped"`
		}
		if err := d.DecodeElement(&t, &start); err != nil {
			return err
		}
		switch problems := slices.Concat(t.Failures, t.Errors); {
		case len(problems) > 0 && problems[0].Message == "collection failure": // pytest's entry for a file, and no test
			c.add(t.Name, unloadable, Failed)
			c.say(unloadable, strings.ReplaceAll(problems[0].Text, "\nE   ", "\n"))
		case len(problems) > 0:
			c.add(t.Suite, t.Name, Failed)
			if len(problems[0].Message) < len("test failure") { // some runners give every failure one word
				problems[0].Message += "\n" + problems[0].Text
			}
			c.say(steadyName(t.Name), problems[0].Message)
		case t.Skipped != nil:
			c.add(t.Suite, t.Name, Skipped)
		default:
			c.add(t.Suite, t.Name, Passed)
		}
	}
}
