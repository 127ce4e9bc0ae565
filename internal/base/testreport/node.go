package testreport

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"strings"
)

var (
	jestSuite   = lazy(`^ ?(PASS|FAIL) +(?:\S+ +)??(\S+\.[cm]?[jt]sx?)(?: \(.*\))?$`)
	jestHeading = lazy(`^  ● (?:.* › )?(.+)$`)
	// Only node's own runner puts a mark at the start of a line, where build tools put theirs.
	marked = lazy(`^(?: +([✓√✔✕×✖○✎﹣↓])|([✔✖﹣])) (?:skipped |todo )?(.+?)(?: \(\d+ tests?.*\))?(?: ` +
		`\(?[\d.]+ ?m?s\)?)?( # .*)?$`)
	numbered = lazy(`^ +\d+\) (.+)$`)
	mochaEnd = lazy(`^ +\d+ passing \(`)
	tap      = lazy(`^ *(not )?ok \d+ (?:- )?(.+?)( # (?i:skip|todo).*)?$`)
)

func (o *Output) nodeLine(line string) bool {
	if line == "✖ failing tests:" || line == "Summary of all failing tests" {
		o.repeating = true
	} else if strings.HasPrefix(line, "Test Suites: ") || strings.HasPrefix(line, "# Subtest: ") ||
		strings.HasSuffix(line, "  stack: |-") {
		o.speaker = ""
		o.repeating = false
	} else if m := jestSuite().FindStringSubmatch(line); m != nil {
		o.suite = strings.TrimPrefix(m[2], "./")
		o.speaker = ""
		if m[1] == "PASS" {
			o.Unlisted = append(o.Unlisted, o.suite) // jest lists tests unasked only while there is one file
		}
	} else if m := marked().FindStringSubmatch(line); m != nil {
		o.mark(m[1]+m[2], m[3], m[4] != "")
	} else if m := jestHeading().FindStringSubmatch(line); m != nil {
		o.speaker = ""
		if m[1] != "Console" && !o.repeating {
			o.addOnce(o.suite, m[1])
			o.listens(m[1])
		}
	} else {
		return o.tapLine(line) || o.mochaLine(line)
	}
	return true
}

func (o *Output) mark(mark, name string, excused bool) {
	if n := len(o.Unlisted); n > 0 && o.Unlisted[n-1] == o.suite {
		o.Unlisted = o.Unlisted[:n-1]
	}
	switch {
	case o.repeating:
		o.listens(name)
	case excused || strings.ContainsAny(mark, "○✎﹣↓"):
		o.list(o.suite, name, Skipped)
	case strings.ContainsAny(mark, "✓√✔"):
		o.list(o.suite, name, Passed)
	default:
		o.list(o.suite, name, Failed)
	}
}

func (o *Output) tapLine(line string) bool {
	switch m := tap().FindStringSubmatch(line); {
	case m == nil:
		return false
	case m[3] != "":
		o.list("", m[2], Skipped)
	case m[1] == "":
		o.list("", m[2], Passed)
	default:
		o.list("", m[2], Failed)
		o.listens(m[2])
	}
	return true
}

func (o *Output) mochaLine(line string) bool {
	if m := numbered().FindStringSubmatch(line); m != nil && len(o.numbered) < 1000 {
		o.numbered = append(o.numbered, m[1])
	}
	if !mochaEnd().MatchString(line) {
		return false
	}
	for _, name := range o.numbered {
		o.list("", name, Failed)
	}
	o.numbered = nil
	return true
}

var script = lazy(`^(\S+\.[cm]?[jt]sx?|<tmp>)$`)

// wholeFile reports whether a name is how node lists a file that declared no test, as one that cannot load does.
func wholeFile(name string) bool { return script().MatchString(name) }

// jestStart begins what `jest --json` prints.
const jestStart = `{"num`

func (o *Output) jestLine(line string) bool {
	if !strings.HasPrefix(line, jestStart) {
		return false
	}
	var c collector
	if c.jest([]byte(line)) != nil {
		return false
	}
	o.collector = c // the same tests as in the text before it
	return true
}

func (c *collector) jest(data []byte) error {
	var report struct {
		TestResults *[]struct {
			Name, Status, Message string
			AssertionResults      []struct {
				Title, Status   string
				FailureMessages []string
			}
		}
	}
	if bytes.Count(data, []byte("{")) > mostParts {
		return errTooManyParts
	}
	if err := json.Unmarshal(data, &report); err != nil || report.TestResults == nil {
		return cmp.Or(err, errors.New("it has no testResults"))
	}
	c.Listed = true
	for _, file := range *report.TestResults {
		suite := path.Base(file.Name)
		if len(file.AssertionResults) == 0 && file.Status == "failed" {
			c.add(suite, unloadable, Failed)
			c.say(unloadable, strings.ReplaceAll(colour().ReplaceAllString(file.Message, ""), unloadable, ""))
		}
		for _, t := range file.AssertionResults {
			c.add(suite, t.Title, statusOf(t.Status))
			c.say(steadyName(t.Title), colour().ReplaceAllString(strings.Join(t.FailureMessages, "\n"), ""))
		}
	}
	return nil
}

// unloadable is jest's name for the failure of a whole file. It is no test, so it cannot be lost.
const unloadable = "Test suite failed to run"
