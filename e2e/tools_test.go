package e2e

import (
	"regexp"
	"strings"
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/standin"
)

// calls makes each call in one session, and checks what each result holds.
type calls []struct {
	step standin.Step
	want string
}

func (c calls) check(w *world) {
	w.Helper()
	var steps []standin.Step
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
		cut := standin.Use("write_file", `{"path":"b","content":"half"}`)
		cut.Stop = "length"
		calls{
			{standin.Use("write_file", `{"path":"b","content":`), "not valid JSON"},
			{standin.Use("write_file", `["b"]`), "not a JSON object"},
			{standin.Use("write_file", `{"path":"b"}`), `"content" is missing`},
			{standin.Use("edit_file", `{"path":"a.txt","old_string":"one","new_text":""}`), "It takes: new_text, old_text"},
			{standin.Use("run_command", `{"argv":"touch b"}`), "a list of strings"},
			{standin.Use("run_command", `{"argv":[]}`), "a program's name"},
			{standin.Use("run_command", `{"argv":["touch","b"],"timeout_s":-1}`), "timeout_s"},
			{standin.Use("bash", `{}`), "The tools are: read_file"},
			{cut, "cut off at the output limit"},
			{standin.Use("list_directory", ``), "a.txt"},
		}.check(w)
	})
}

func TestCommands(t *testing.T) {
	calls{
		{standin.Run("true"), "Exit status 0.\n(no output)"},
		{standin.Shell("echo out; echo err >&2; echo out; exit 3"), "Exit status 3.\nout\nerr\nout\n"},
		{standin.Shell("kill -SEGV $$"), "signal 11 (SIGSEGV)"},
		{standin.Run("no-such-program"), `"no-such-program" was not found`},
		{standin.Run("ls -l"), "There is no shell"},
		{standin.Run("echo", "$HOME", "*", ";"), "$HOME * ;"},
		{standin.Run("cat"), "(no output)"},
		{standin.Use("run_command", `{"argv":["cat"],"stdin":"given"}`), "given"},
		{standin.Use("run_command", `{"argv":["pwd"],"cwd":".git"}`), "/project/.git"},
		{standin.Use("run_command", `{"argv":["pwd"],"cwd":"nowhere"}`), "cannot be entered"},
		{standin.Run("printf", `a\377b`), "a\ufffdb"},
		{standin.Shell("git log; git commit --allow-empty"), "empty commit message"},
		{standin.Shell("echo 1 >~/h; echo 2 >/tmp/t; echo 3 >/dev/shm/s"), "Exit status 0"},
		{standin.Shell("cat ~/h /tmp/t; id -un"), "1\n2\n"},
	}.check(newWorld(t))
}

func TestLongOutputKeepsItsEndsAndIsSpooled(t *testing.T) {
	w := newWorld(t)
	w.model.Answer(func(r *standin.Request) standin.Step {
		switch results := r.Texts(standin.Result); len(results) {
		case 0:
			return standin.Run("seq", "100000")
		case 1:
			path := regexp.MustCompile(`/run/chock/\S+\.txt`).FindString(results[0])
			return standin.Use("read_file", `{"path":%s,"offset":50000,"limit":1}`, path)
		case 2:
			return standin.Shell("head -c 70000000 /dev/zero | tr '\\0' '\\377'; echo end")
		}
		return standin.Say("Done.")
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
		{standin.Use("read_file", `{"path":%s}`, w.path("link")), "UTF-8"},
		{standin.Use("edit_file", `{"path":"link","old_text":"old\nlast","new_text":"new\nnewer\nlast"}`), "Edited"},
		{standin.Use("read_file", `{"path":"a.txt"}`), "2\ttwo"},
		{standin.Shell("echo changed >>a.txt; mkfifo /tmp/f; ln -s /tmp/f fifo"), "Exit status 0"},
		{standin.Use("write_file", `{"path":"./a.txt","content":"lost"}`), "changed since you last read it"},
		{standin.Use("read_file", `{"path":"fifo"}`), "not a regular file"},
		{standin.Use("write_file", `{"path":"new/dir/b.txt","content":"made"}`), "Created"},
		{standin.Use("glob", `{"pattern":"**/b.*"}`), "new/dir/b.txt"},
		{standin.Use("grep", `{"pattern":"MADE","ignore_case":true}`), "new/dir/b.txt:1:made"},
		{standin.Shell("rm fifo; git add -A; git commit -qm edits"), "Exit status 0"},
	}.check(w)
	same(w, "the file", w.read("odd.txt"), "\ufeffcaf\xe9\r\nnew\r\nnewer\r\nlast")
	same(w, "its mode and link", strings.Fields(w.sh("test -x odd.txt; readlink link"))[0], "odd.txt")
}
