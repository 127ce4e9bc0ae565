package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"chock/internal/base/text"
	"chock/internal/testutil/fakemodel"
	"chock/internal/workspace"
)

// The caps on each process, and on each trial.
const (
	capMiB     = 2048
	capSeconds = 60
	mib        = 1 << 20
)

// trial is one input, in a project and a home of its own.
type trial struct {
	dir, home string
	model     *fakemodel.Server
	stdin     string
}

// limit is one reader and one shape of input. Try makes the input at a size, and returns the command that reads it.
type limit struct {
	name string
	size int
	try  func(t *trial, size int) []string
	// taken is in the output, or in what the model is told, if an input within the limit was read.
	taken string
}

func limits(r *report) {
	const spec, nested, rest = "specs/T-1.md", "nesting|nests|nested", 4096
	explain := []string{"chock", "policy", "explain", "call.grep"}
	gate := []string{"chalk", "gate", "T-1"}
	plan := []string{"chalk", "fleet", "E", "--plan=plan.json"}
	imports := []string{"chock", "run", "--import=../old.jsonl", task}
	for _, l := range []limit{
		{"ZON, of rules", mib, file("chock.zon", ".{.policy=.{.rules=.{", `.{.action="call.a%d",.decision=.deny},`,
			"}}}", explain...), "allow"},
		{"ZON, of nesting", mib, file("chock.zon", "", ".{", "", explain...), nested},
		{"`.chalk/config`", mib, file(".chalk/config", "CHALK_TEST_CMD=true\n", "K%d=1\n", "", gate...), "open"},
		{"A spec, of checkpoints", mib, file(spec, "## Checkpoints\n", "- [ ] step %d\n", "", gate...), "open"},
		{"A spec, of nesting", mib, file(spec, "## Checkpoints\n", "> - ", "[ ] a\n", gate...), nested},
		{"A spec, of brackets", mib, file(spec, "## Checkpoints\n- [ ] ", "[a](*<", "\n", gate...), "open"},
		{"A plan, of checkpoints", mib, file("plan.json", `{"workstreams":[{"ticket":"A","title":"A","checkpoints":[`,
			`"step %d",`, `"end"]}]}`, plan...), "its spec"},
		{"A plan, of nesting", mib, file("plan.json", `{"workstreams":`, "[", "", plan...), "must be a list"},
		{"A task", mib, func(t *trial, size int) []string {
			t.stdin = fill(size, "", "word ", "")
			return []string{"chock", "run"}
		}, "Done"},
		{"A reply", 16 * mib, func(t *trial, size int) []string {
			return t.play(fakemodel.Say(fill(size-rest, "", "word ", "end")))
		}, "word end"},
		{"A page, of words", 16 * mib, page("<p>word %d</p>"), "word 1"},
		{"A page, of nesting", 16 * mib, page("<ul><li><b>"), "word 1"},
		{"An MCP result, on stdio", 16 * mib, mcpLine, "word word"},
		{"An MCP result, over HTTP", 16 * mib,
			func(t *trial, size int) []string { return t.mcpResult(size - rest) }, "word word"},
		{"`edit_file`", 64 * mib, edit("last"), "Edited|Replaced"},
		{"`edit_file`, with no match", 64 * mib, edit(`a\na\na\nlost`), "nearest|not found|no match"},
		{
			"A transcript, of turns", 256 * mib, file("../old.jsonl", "",
				`{"type":"response_item","payload":{"type":"message","role":"user","content":"turn %d`+
					strings.Repeat(" word", 200)+`"}}`+"\n", "", imports...), "imported",
		},
		{"A transcript, of empty records", 256 * mib,
			file("../old.jsonl", "", "{}\n", "", imports...), "million lines"},
		{"A test report, of tests", 256 * mib, testReport("<testsuite>",
			`<testcase classname="pkg.Suite" name="test%d" time="0.001"/>`, "</testsuite>"), "green|passes"},
		{"A test report, of nesting", 256 * mib, testReport("", "<testsuite>", ""), nested},
		{"A test report, of empty tests", 256 * mib, testReport(`{"testResults":[`, "{},", "{}]}"), "5 million"},
	} {
		if chosen(l.name) {
			r.capped(l.name+", at "+text.Size(int64(l.size)), l, l.size, l.taken)
			r.capped("  at twice that", l, 2*l.size, regexp.QuoteMeta(text.Size(int64(l.size))))
		}
	}
	// These two stream, so they have no limit. Their results are cut.
	for tool, args := range map[string]string{
		"read_file": `{"path":"big"}`,
		"grep":      `{"pattern":"word","path":"big"}`,
	} {
		for shape, piece := range map[string]string{"lines": "word word\n", "one line": "word "} {
			if name := fmt.Sprintf("`%s` on 3 GiB, of %s", tool, shape); chosen(name) {
				r.capped(name, limit{try: func(t *trial, _ int) []string {
					return t.play(fakemodel.Shell(fmt.Sprintf("yes '%s' | %s head -c 3G >big",
						strings.TrimSuffix(piece, "\n"), map[string]string{"one line": `tr -d '\n' |`}[shape])),
						fakemodel.Use(tool, args), fakemodel.Run("rm", "big"))
				}}, 0, "word word")
			}
		}
	}
}

// capped runs one trial under the caps. It passes if the program ended by itself, and said what is wanted.
func (r *report) capped(name string, l limit, size int, wanted string) {
	top := must(os.MkdirTemp(scratch, "limit"))
	t := &trial{dir: top + "/project", home: top + "/home", model: fakemodel.Start()}
	defer func() { check(workspace.RemoveAll(top)) }()
	defer t.model.Close()
	t.model.Play()
	write(t.dir+"/specs/T-1.md", "## Checkpoints\n- [ ] a step\n")
	write(t.dir+"/.chalk/config", "CHALK_TEST_CMD=true\n")
	write(t.dir+"/.gitignore", "big\n")
	t.commit()
	write(t.home+"/.config/chock/config.zon", fmt.Sprintf(`.{ .providers = .{ .{ .name = "p", .kind = "anthropic", `+
		`.base_url = %q, .context_tokens = 1_000_000 } }, .defaults = .{ .model = "scripted" } }`, t.model.URL))
	argv := l.try(t, size)
	cmd := command(t.dir, append([]string{"timeout", "--signal=KILL", fmt.Sprint(capSeconds), "prlimit",
		fmt.Sprint("--data=", capMiB*mib),
		filepath.Join(filepath.Dir(*chockPath), argv[0])}, argv[1:]...)...)
	cmd.Env = []string{"HOME=" + t.home, "PATH=" + os.Getenv("PATH")}
	cmd.Stdin = strings.NewReader(t.stdin)
	m := meter(cmd)
	met := m.code < 128
	if requests := t.model.Requests(); len(requests) > 0 {
		for _, result := range requests[len(requests)-1].Texts(fakemodel.Result) {
			m.said += result
			met = met && len(result) < 33<<10
		}
	}
	met = met && regexp.MustCompile(wanted).MatchString(m.said) && !strings.Contains(m.said, "out of memory")
	if !met {
		log.Printf("%s: exit code %d: %s", name, m.code, text.Cut(m.said, 1200))
	}
	r.row(name, fmt.Sprintf("%.0f ms, %.0f MiB", m.ms, m.memory()), "",
		fmt.Sprint("exit ", m.code), fmt.Sprintf("≤ %d s, %d MiB", capSeconds, capMiB), met)
}

func (t *trial) commit() {
	runIn(t.dir, "sh", "-ec",
		"git init -q; git add .; git -c user.name=bench -c user.email=bench@localhost commit -qm files")
}
