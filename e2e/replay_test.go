package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"chock/internal/testutil/fakemodel"
)

const commitAll = "git add -A && git commit -qm work"

func TestReplayReproducesTheTreeOfToolsAndCommands(t *testing.T) {
	w := newWorld(t)
	w.commit("old.txt", "one\n")
	w.runWith([]string{"--policy-rule=workspace.apply=allow", "--policy-rule=call.write_file=deny"},
		fakemodel.Use("write_file", `{"path":"refused.txt","content":"a"}`), fakemodel.Use("read_file",
			`{"path":"old.txt"}`),
		fakemodel.Use("edit_file", `{"path":"old.txt","old_text":"one","new_text":"two"}`),
		fakemodel.Shell("true"), fakemodel.Shell("printf b >new.txt; mv old.txt moved.txt"),
		fakemodel.Shell(commitAll)).want(0)
	tree := strings.TrimSpace(w.sh("git rev-parse refs/chock/" + w.newest().ID + "^{tree}"))
	log := w.read(w.newest().Path)
	w.chock("sessions", "replay").want(0, "same: 4 calls gave the recorded tree "+tree)
	same(w, "the log", w.read(w.newest().Path), log)
	same(w, "what a replay leaves", w.sh("ls ~/.local/state/chock/workspaces; git for-each-ref refs/chock-base"), "")
	w.sh("echo nonsense >" + w.newest().Attachment("packs"))
	w.chock("sessions", "replay").want(2, "are damaged")
}

func TestReplayNamesTheFirstCallThatDiffers(t *testing.T) {
	w := newWorld(t)
	w.run(fakemodel.Shell("echo a >a"), fakemodel.Shell("date +%N >when"), fakemodel.Shell("date +%N >later")).want(2)
	w.chock("sessions", "replay").want(2, "turn 2, run_command", "in when")
	w.chock("sessions", "replay", "--json").want(2, `"recorded_tree"`)

	w.run(fakemodel.Shell("echo a >a")).want(2)
	w.chock("sessions", "replay").want(0)
	w.sh("echo mine >" + w.work("a"))
	w.runWith([]string{"--continue"}).want(2)
	w.chock("sessions", "replay").want(2, "an interrupted call or a person changed a")
}

func TestForkRestoresFilesAndConversation(t *testing.T) {
	eachWire(t, func(w *world) {
		w.commit("old.txt", "one\n")
		w.run(fakemodel.Shell("echo first >a; "+commitAll),
			fakemodel.Shell("echo second >>a; rm old.txt; echo loose >b"),
			fakemodel.Use("read_file", `{"path":"a"}`), fakemodel.Shell("echo regretted >a; rm b")).want(2)
		from := w.newest()
		w.chock("sessions", "show").want(0, "agent, turn 4")
		w.chock("sessions", "fork", from.ID, "--at=99").want(1, "there is no turn 99")
		for _, turn := range []string{"2", "3"} {
			w.chock("sessions", "fork", from.ID, "--at", turn).want(0, "chock run --session")
			w.chock("sessions", "verify").want(0)
			w.runWith([]string{"--session", w.newest().ID},
				fakemodel.Shell("cat a b; git status --short; git log -1 --format=%s; echo more >c")).want(2)
			results := w.results()
			w.has(results[len(results)-1], "first\nsecond\nloose\n M a\n D old.txt\n?? b\nwork")
			w.has(string(w.lastRequest().Body), "echo second")
			w.lacks(string(w.lastRequest().Body), "regretted")
		}
		// A fork needs nothing of the session that it came from.
		w.chock("sessions", "remove", from.ID, "--yes").want(0)
		w.chock("sessions", "replay").want(0, "same: 1 call")
		w.chock("sessions", "fork", w.newest().ID, "--at=1").want(1, "that turn was copied from an earlier session")
		w.chock("sessions", "fork", w.newest().ID, "--at=4").want(0)
		same(w, "the fork's fork", w.read(w.work("c")), "more\n")
	})
}

func TestAForkKeepsACompaction(t *testing.T) {
	w := newWorld(t)
	w.run(fakemodel.Shell("seq 3000"), fakemodel.Shell("seq 2000"), fakemodel.Shell("echo kept >a"),
		fakemodel.Fail(400, "invalid_request_error", "prompt is too long"),
		fakemodel.Shell("echo b >b")).want(2, "compacted")
	w.runWith([]string{"--continue"}).want(2)
	before := w.results()
	w.chock("sessions", "fork", w.newest().ID, "--at=5").want(0)
	w.runWith([]string{"--continue"}).want(2)
	same(w, "the results in context", strings.Join(w.results(), "|"), strings.Join(before, "|"))
}

func TestFilesThatCannotBeRecordedAreSaidToBe(t *testing.T) {
	w := newWorld(t)
	w.run(fakemodel.Shell("git init -q empty"), fakemodel.Shell("rm -r empty; echo a >a")).want(2,
		"were not recorded at this point")
	id := w.newest().ID
	w.chock("sessions", "fork", id, "--at=1").want(1, "its files were not recorded")
	w.chock("sessions", "replay").want(0, "same: 2 calls")
	w.chock("sessions", "fork", id, "--at=2").want(0)
}

func TestReplaySaysWhatAKillLeftUnchecked(t *testing.T) {
	w := newWorld(t)
	w.model.Play(fakemodel.Shell("echo a >a"), fakemodel.Shell("date +%N >when"), fakemodel.Step{Delay: time.Hour})
	run := w.launch("run", "task")
	w.await("the third request", func() bool { return len(w.model.Requests()) == 3 })
	w.check(run.cmd.Process.Kill())
	run.wait()
	w.lacks(w.chock("sessions", "replay").want(3, "1 call compared, 1 not", "run_command, went unchecked").output(),
		"same")
	w.chock("sessions", "replay", "--json").want(3, `"same": false`)
	w.chock("sessions", "fork", w.newest().ID, "--at=2").want(1, "choose an earlier turn")
	w.chock("sessions", "fork", w.newest().ID, "--at=1").want(0)
	same(w, "the fork's file", w.read(w.work("a")), "a\n")
}

func TestReplayOfAKillInMidCallProvesNothingUntilALaterRecord(t *testing.T) {
	w := newWorld(t)
	w.model.Play(fakemodel.Shell("echo a >a"), gated)
	run := w.launch("run", "task")
	w.awaitGate()
	w.check(run.cmd.Process.Kill())
	run.wait()
	w.chock("sessions", "replay", "--json").want(3, `"same": false`, `"unchecked"`)
	w.runWith([]string{"--continue", approve}, change("b.txt", "b")).want(0)
	w.chock("sessions", "replay", "--json").want(0, `"same": true`)
}

// A session records each tree from the files that changed, and a replay has git read them all.
func TestTreesRecordedFromChangesAreThoseThatGitReadsWhole(t *testing.T) {
	w := newWorld(t)
	w.commit("d/kept.log", "tracked, though ignored\n")
	w.commit(".gitignore", "*.log\nout\n")
	w.commit(".gitattributes", "*.crlf text eol=crlf\n")
	acts := []string{
		"echo $N >>a.txt", "echo $N >d/kept.log", "rm -f d/kept.log", "rm -rf d; mkdir d", "echo $N >'d/[new] *'",
		"mkdir -p out; echo $N >out/x",
		"printf 'a\\r\\n' >d/$N.crlf", "chmod +x a.txt", "ln a.txt link; echo $N >>link; rm link",
		"rm -rf e; mv d e; mkdir d", "rm -rf e; echo $N >e",
		"rm -rf e; ln -s d e", "mkdir -p f/g; echo $N >f/g/h", "echo h >f/.gitignore", "rm -rf f", "git add -f out",
		"git update-index --assume-unchanged a.txt", "true",
	}
	random := rand.New(rand.NewPCG(1, 4))
	var steps []fakemodel.Step
	for n := range 45 {
		// The pause lets each change settle, so that nothing is read again only for being new.
		steps = append(steps, fakemodel.Shell(fmt.Sprintf("N=%d; %s; sleep 0.03", n, acts[random.IntN(len(acts))])))
	}
	w.run(steps...)
	w.chock("sessions", "replay", "--json").want(0, `"same": true`, `"calls": 45`)
}
