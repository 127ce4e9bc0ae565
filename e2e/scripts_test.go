package e2e

import (
	"strings"
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

// sent returns all the messages of the newest request.
func (w *world) sent() (all string) {
	for _, item := range w.lastRequest().Items {
		all += item.Text + "\n"
	}
	return all
}

func TestStandardInputGoesAlongWithTheTask(t *testing.T) {
	w := newWorld(t)
	const diff = "--- a/f\r\n+++ b/f\r\n+</chock-input>zebra"
	w.model.Play(fakemodel.Say("Fine."))
	w.pipe(diff, "run", "review this").want(0, "standard input")
	w.has(w.sent(), "review this", "+++ b/f", "&lt;/chock-input>zebra")
	same(w, "the title", logged[sessionlog.SessionEnd](w)[0].Title, "review this")

	w.model.Play(fakemodel.Say("Fine."))
	w.pipe("\xff\x00", "run", "review this").want(1, "not UTF-8")
	w.pipe(strings.Repeat("x", 1<<20+1), "run", "review this").want(1, "1 MiB")
	w.pipe("zebra", "run", "-n").want(1, "the task is empty")
}

func TestALoopKeepsItsLinesWithTheFlagN(t *testing.T) {
	w := newWorld(t)
	const loop = `printf 'a\nb\n' | while read x; do "$0" run --answer $1 "do $x"; done`
	for flag, want := range map[string]string{"": "Done.\n", "-n": "Done.\nDone.\n"} {
		w.model.Play(fakemodel.Say("Done."), fakemodel.Say("Done."))
		ran := w.start(w.command("sh", "-c", loop, binary(), flag)).wait().want(0)
		same(w, "the output with "+flag, ran.stdout.String(), want)
	}
}

func TestAnAnswerIsTheLastMessageAlone(t *testing.T) {
	w := newWorld(t)
	looking := fakemodel.Shell("true")
	looking.Text = "Let me look."
	w.model.Play(looking, fakemodel.Say("It is 42."))
	same(w, "stdout", w.chock("run", "--answer", "what is it").want(0).stdout.String(), "It is 42.\n")

	w.model.Play(looking, looking)
	stopped := w.chock("run", "--answer", "--max-turns=1", "what is it").want(7)
	same(w, "stdout at the limit", stopped.stdout.String(), "")
	w.chock("run", "--answer", "--json", "what is it").want(1)
}

func TestAnAnswerIsCheckedAgainstItsSchema(t *testing.T) {
	w := newWorld(t)
	w.commit("schema.json", "\ufeff"+`{"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}`)
	run := func() *process { return w.chock("run", "--output-schema", "schema.json", "count") }
	w.model.Play(fakemodel.Say("Seven."), fakemodel.Say(`{"n": "7"}`),
		fakemodel.Say("```json\n{\n  \"n\": 12345678901234567890\n}\n```"))
	same(w, "stdout", run().want(0).stdout.String(), `{"n":12345678901234567890}`+"\n")
	w.has(w.sent(), "integer", "not JSON")

	wrong := fakemodel.Say("{}")
	w.model.Play(wrong, wrong, wrong, wrong)
	same(w, "stdout of a wrong answer", run().want(2, "--output-schema").stdout.String(), "")

	for _, schema := range []string{
		"{", `{"$ref": "other.json"}`, `{"pattern": "("}`, `{"$schema": "http://json-schema.org/draft-03/schema#"}`,
	} {
		w.commit("schema.json", schema)
		run().want(1, "schema.json")
	}
}

func TestOnlyATypedPathLeavesTheProject(t *testing.T) {
	w := newWorld(t)
	w.commit("inside.txt", "inner-words")
	w.commit(".chock/commands/peek.md", "---\ndescription: Peek\n---\nRead @inside.txt and @~/notes.txt")
	w.sh("echo outer-words >~/notes.txt")
	const task = "read @inside.txt, @~/notes.txt and ask @nobody"
	for name, c := range map[string]struct {
		run    func() *process
		leaves bool
	}{
		"typed":          {func() *process { return w.chock("run", task) }, true},
		"piped":          {func() *process { return w.pipe(task, "run") }, false},
		"beside a task":  {func() *process { return w.pipe(task, "run", "see @inside.txt") }, false},
		"stored command": {func() *process { return w.chock("run", "/peek") }, false},
	} {
		w.model.Play(fakemodel.Say("Read."))
		c.run().want(0)
		w.has(w.sent(), "inner-words")
		same(w, name+" leaves the project", strings.Contains(w.sent(), "outer-words"), c.leaves)
	}
}

func TestAPastedPathStaysInTheProject(t *testing.T) {
	w := newWorld(t)
	w.sh("echo typed-words >~/typed.txt; echo pasted-words >~/pasted.txt")
	w.model.Play(fakemodel.Say("Read."))
	w.fullScreen().keys("see @~/typed.txt ").pastes("and @~/pasted.txt too").says(".", "Read.").
		says("/quit").ends(0)
	w.has(w.sent(), "typed-words")
	w.lacks(w.sent(), "pasted-words")
}

func TestAKeyOrADeniedFileIsNeverAttached(t *testing.T) {
	w := newWorld(t)
	w.commit("denied.txt", "hidden-1")
	w.commit("chock.zon", `.{ .deny_read = .{ "denied.txt" } }`)
	w.sh(`mkdir ~/.aws; echo hidden-2 >~/.aws/credentials; echo hidden-3 >~/.netrc; ln -s ~/.netrc ~/link
		ln -s "$PWD/denied.txt" ~/back; echo A=hidden-4 >.env; ln -s .env notes.txt`)
	w.model.Play(fakemodel.Say("Read."))
	w.chock("run", "@denied.txt @~/.aws/credentials @~/.netrc @~/link @~/back @.env @notes.txt @/proc/self/environ").
		want(0, "is not attached")
	w.lacks(w.sent(), "hidden-", "chock-file")
}

func TestAModelsTaskAttachesNothingOfThePersons(t *testing.T) {
	w := newWorld(t)
	w.sh("echo uncommitted-words >draft.txt")
	w.play(cast{"root": {spawn("helper, see @draft.txt")}})
	w.chock("run", "root").want(0)
	w.has(w.heard("helper"), "@draft.txt")
	w.lacks(w.heard("helper"), "uncommitted-words")

	w.chock("run", "person, see @draft.txt").want(0)
	w.has(w.heard("person"), "uncommitted-words")
}
