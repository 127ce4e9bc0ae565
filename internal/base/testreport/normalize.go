package testreport

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"chock/internal/base/text"
)

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// varying lists the patterns that differ between two runs of the same failure, each with its placeholder.
var varying = []struct {
	pattern func() *regexp.Regexp
	with    string
}{
	{lazy(`(/private)?(/var)?/(tmp|folders)/[^\s'":,)\]]*(:\d+){0,2}`), "<tmp>"},
	{
		lazy(`\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d(:\d\d([.,]\d+)?)?( ?(Z|[+-]\d\d:?\d\d))?( [A-Z]{3,4}\b)?( ` +
			`m=[+-][\d.]+)?|\b\d\d:\d\d:\d\d([.,]\d+)?`), "<time>",
	},
	{lazy(`datetime\(\d{4}(, \d+){4,6}|\b1[6-9]\d{8}(\d{3}){0,3}(\.\d+)?\b`), "<time>"},
	{lazy(`\b(\d+[hm])*\d+(\.\d+)?(e-\d+)? ?(ns|[µμu]s|ms|s|secs?|seconds?)\b`), "<time>"},
	{lazy(`\b0x[0-9a-fA-F]{6,}\b|\+0x[0-9a-f]+|@[0-9a-f]{6,8}\b|\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`),
		"<address>"},
	{lazy(`(localhost|127\.0\.0\.1|\[?::1\]?):\d{5}\b`), "$1:<port>"},
	{lazy(`(\.[a-zA-Z]\w{0,5})(:\d+){1,2}\b`), "$1"},
	{lazy(`(\.[a-zA-Z]\w{0,5})[(:]\[?\d+,\d+[)\]]`), "$1"},
	{lazy(`(?i)\b(line|goroutine|pid)[ =]\d+`), "$1"},
	{lazy(`(\.sh|^(ba)?sh): \d+:`), "$1:"},
	{lazy(`' \(\d+\) panicked`), "' panicked"},
}

// Normalize removes times, addresses, temporary paths and line numbers.
func Normalize(line string) string {
	if strings.ContainsAny(line, "0123456789/") {
		for _, v := range varying {
			line = v.pattern().ReplaceAllString(line, v.with)
		}
	}
	return strings.Join(strings.Fields(text.Valid(line)), " ")
}

// steadyName spares the common name, a single word, the patterns' cost.
func steadyName(name string) string {
	name = text.Head(name, longestLine)
	if !strings.ContainsAny(name, " :") && !strings.Contains(name, "0x") && !strings.Contains(name, "/tmp/") {
		return strings.Clone(text.Valid(name))
	}
	return Normalize(name)
}

var (
	// The first of these to match a line says where the error starts.
	errorSigns = [...]func(string) bool{isError, hintsAtError}
	errorStart = lazy(`^((\w+\.)*\w*(Error|Exception)\b[: ]|error(\[\w+\])?:|panic:|\S+\.\w+:\d+:\d+: )`)
	errorWords = strings.Split("error,fail,panic,fatal,exception,assert,expect,want,got ,not found,no "+
		"such,cannot,denied,refused,undefined,missing", ",")
	noError = lazy(`(?i)^> |^warning|\b(0|no) (errors?|fail)|\bfail(ed|ures)?:? ` +
		`0\b|^(Compiling|Downloading|Downloaded|Checking) `)
	// trace matches stacks and quoted source, which move with every edit.
	trace = lazy(`^(at |>? ?\d* *\||-->|note: run with|stack backtrace|goroutine \d|Error Trace:|Traceback|File ` +
		`"|\^+$|[-=_]{5,}|(duration_ms|location|stack):|---$)`)
	colour = lazy(`\x1b\[[0-9;?]*[A-Za-z]`)
)

func isError(line string) bool {
	return strings.Contains(line, "panicked at") || errorStart().MatchString(line)
}

// hintsAtError sees every line of a run, so it uses no pattern.
func hintsAtError(line string) bool {
	line = strings.ToLower(line)
	return slices.ContainsFunc(errorWords, func(word string) bool { return strings.Contains(line, word) })
}

// summaryLine picks the error out of what a test said.
func summaryLine(lines []string) string {
	const most = 4
	lines = slices.DeleteFunc(slices.Clone(lines), trace().MatchString)
	for _, sign := range errorSigns {
		if i := slices.IndexFunc(lines, sign); i >= 0 {
			lines = lines[i:]
			break
		}
	}
	return Normalize(strings.Join(lines[:min(len(lines), most)], " "))
}
