package testreport

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"chock/internal/base/text"
)

var (
	goResult  = lazy(`--- (PASS|FAIL|SKIP): (\S+) \(`)
	goPackage = lazy(`^(?:ok  |FAIL)\t(\S+)`)
)

var statuses = map[string]Status{
	"pass": Passed, "passed": Passed, "ok": Passed, "xpass": Passed,
	"fail": Failed, "failed": Failed, "error": Failed,
}

// statusOf takes any word that is neither a pass nor a failure for a skip.
func statusOf(word string) Status { return cmp.Or(statuses[strings.ToLower(word)], Skipped) }

func (o *Output) goLine(line string) bool {
	if args := strings.Fields(line); len(args) == 3 && args[0] == "===" &&
		slices.Contains([]string{"RUN", "CONT", "NAME", "PAUSE"}, args[1]) {
		o.Listed = true
		o.listens(args[2])
		return true
	}
	if m := goResult().FindStringSubmatch(line); m != nil {
		o.add("", m[2], statusOf(m[1]))
		o.listens(m[2]) // without -v, its messages follow
		return true
	}
	if m := goPackage().FindStringSubmatch(line); m != nil {
		for ; o.placed < len(o.Tests); o.placed++ {
			o.Tests[o.placed].Suite = cmp.Or(o.Tests[o.placed].Suite, m[1])
		}
		o.speaker = ""
		return true
	}
	return line == "FAIL" || line == "PASS" || strings.HasPrefix(line, "exit status ")
}

// goEvent reads a line of `go test -json`.
func (o *Output) goEvent(line string) bool {
	var e struct{ Action, Package, Test, Output string }
	if json.Unmarshal([]byte(line), &e) != nil || e.Action == "" {
		return false
	}
	switch message := text.Head(strings.TrimRight(e.Output, "\r\n"), 4*longestLine); {
	case e.Test != "" && (e.Action == "pass" || e.Action == "fail" || e.Action == "skip"):
		o.list(e.Package, e.Test, statusOf(e.Action))
	case message == "" || strings.HasPrefix(message, "=== "):
	case goResult().MatchString(message) || goPackage().MatchString(message) || message == "FAIL":
		o.keep(message)
	default:
		o.keep(message)
		o.say(steadyName(e.Test), message)
		o.notice(message)
	}
	return true
}
