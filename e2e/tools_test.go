package e2e

import (
	"regexp"
	"strings"
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

// calls makes each call in one session, and checks what each result holds.
type calls []struct {
	step fakemodel.Step
	want string
}

func (c calls) check(w *world) {
	w.Helper()
	var steps []fakemodel.Step
	for _, call := range c {
		steps = append(steps, call.step)
	}
	w.run(steps...).want(0)
	for i, result := range w.results() {
		w.has(result, c[i].want)
	}
	same(w, "results", len(w.results()), len(c))
}

func TestACallThatCannotBeReadNeverRuns(t *testing.T) {
	eachWire(t, func(w *world) {
		cut := fakemodel.Use("write_file", `{"path":"b","content":"half"}`)
		cut.Stop = "length"
		calls{
			{fakemodel.Use("write_file", `{"path":"b","content":`), "not valid JSON"},
			{fakemodel.Use("write_file", `["b"]`), "not a JSON object"},
			{fakemodel.Use("write_file", `{"path":"b"}`), `"content" is missing`},
			{fakemodel.Use("edit_file", `{"path":"a.txt","find":"one","new_text":""}`),
				"It takes: edits, new_text, old_text"},
			{fakemodel.Use("run_command", `{"argv":{"touch":"b"}}`), "a list of strings"},
			{fakemodel.Use("run_command", `{"argv":[]}`), "a program's name"},
			{fakemodel.Use("run_command", `{"argv":["touch","b"],"timeout_s":-1}`), "timeout_s"},
			{fakemodel.Use("bash", `{}`), "The tools are: read_file"},
			{cut, "cut off at the output limit"},
			{fakemodel.Use("list_directory", ``), "a.txt"},
		}.check(w)
	})
}

func TestCommands(t *testing.T) {
	calls{
		{fakemodel.Run("true"), "Exit status 0.\n(no output)"},
		{fakemodel.Shell("echo out; echo err >&2; echo out; exit 3"), "Exit status 3.\nout\nerr\nout\n"},
		{fakemodel.Shell("kill -SEGV $$"), "signal 11 (SIGSEGV)"},
		{fakemodel.Run("no-such-program"), `"no-such-program" was not found`},
		{fakemodel.Run("ls -l"), "argv has no shell"},
		{fakemodel.Run("echo", "$HOME", "*", ";"), "$HOME * ;"},
		{fakemodel.Run("cat"), "(no output)"},
		{fakemodel.Use("run_command", `{"argv":["cat"],"stdin":"given"}`), "given"},
		{fakemodel.Use("run_command", `{"argv":["pwd"],"cwd":".git"}`), "/project/.git"},
		{fakemodel.Use("run_command", `{"argv":["pwd"],"cwd":"nowhere"}`), "cannot be entered"},
		{fakemodel.Run("printf", `a\377b`), "a\ufffdb"},
		{fakemodel.Shell("git log; git commit --allow-empty"), "empty commit message"},
		{fakemodel.Shell("echo 1 >~/h; echo 2 >/tmp/t; echo 3 >/dev/shm/s"), "Exit status 0"},
		{fakemodel.Shell("cat ~/h /tmp/t; id -un"), "1\n2\n"},
	}.check(newWorld(t))
}

func TestLongOutputKeepsItsEndsAndIsSpooled(t *testing.T) {
	w := newWorld(t)
	w.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
		switch results := r.Texts(fakemodel.Result); len(results) {
		case 0:
			return fakemodel.Run("seq", "100000")
		case 1:
			path := regexp.MustCompile(`/run/chock/\S+\.txt`).FindString(results[0])
			return fakemodel.Use("read_file", `{"path":%s,"offset":50000,"limit":1}`, path)
		case 2:
			return fakemodel.Shell("head -c 70000000 /dev/zero | tr '\\0' '\\377'; echo end")
		}
		return fakemodel.Say("Done.")
	})
	w.chock("run", "task").want(0)
	results := logged[sessionlog.ToolResult](w)
	w.has(results[0].Text, "\n1\n2\n", "bytes left out", "99999\n100000\n")
	w.has(results[1].Text, "50000\t50000")
	w.has(results[2].Text, "The first 64 MiB", "end\n")
	for _, r := range results {
		same(w, "a result is within its limit", len(r.Text) <= 32<<10, true)
	}
}

func TestEditingChangesOnlyWhatWasAsked(t *testing.T) {
	w := newWorld(t)
	w.write("odd.txt", "\ufeffcaf\xe9\r\nold\r\nlast")
	w.sh("chmod 755 odd.txt; ln -s odd.txt link; git add -A; git commit -qm odd")
	calls{
		{fakemodel.Use("read_file", `{"path":%s}`, w.path("link")), "UTF-8"},
		{fakemodel.Use("edit_file", `{"path":"link","old_text":"old\nlast","new_text":"new\nnewer\nlast"}`), "Edited"},
		{fakemodel.Use("read_file", `{"path":"a.txt"}`), "2\ttwo"},
		{fakemodel.Shell("echo changed >>a.txt; mkfifo /tmp/f; ln -s /tmp/f fifo"), "Exit status 0"},
		{fakemodel.Use("write_file", `{"path":"./a.txt","content":"lost"}`), "changed since you last read it"},
		{fakemodel.Use("read_file", `{"path":"fifo"}`), "not a regular file"},
		{fakemodel.Use("write_file", `{"path":"new/dir/b.txt","content":"made"}`), "Created"},
		{fakemodel.Use("glob", `{"pattern":"**/b.*"}`), "new/dir/b.txt"},
		{fakemodel.Use("grep", `{"pattern":"MADE","ignore_case":true}`), "new/dir/b.txt:1:made"},
		{fakemodel.Shell("rm fifo; git add -A; git commit -qm edits"), "Exit status 0"},
	}.check(w)
	same(w, "the file", w.read("odd.txt"), "\ufeffcaf\xe9\r\nnew\r\nnewer\r\nlast")
	same(w, "its mode and link", strings.Fields(w.sh("test -x odd.txt; readlink link"))[0], "odd.txt")
}
