package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestVerifyTellsEachKindOfLogApart(t *testing.T) {
	w := newWorld(t)
	w.run(echo).want(0)
	path := w.newest().Path
	log := w.read(path)
	lines := strings.SplitAfter(log, "\n")
	w.chock("sessions", "verify", path).want(0, "sealed by your key")

	for content, words := range map[string]string{
		strings.Replace(log, "do the task", "do no task", 1):      "event 6 ",
		strings.Replace(log, `"finished"`, `"refused"`, 1):        "does not match the seal",
		strings.Join(lines[:len(lines)-3], ""):                    "cut short",
		strings.Join(lines[:3], "") + strings.Join(lines[4:], ""): "event 3 ",
	} {
		w.write(path, content)
		w.chock("sessions", "verify").want(2, words)
		w.chock("run", "--continue", "more").want(2, words)
		w.chock("sessions", "seal").want(2, "not sealed")
		same(w, "the log", w.read(path), content)
	}

	w.write(path, log+`{"id":`)
	w.chock("sessions", "verify", "--json").want(3, `"extended"`, `"torn": true`)
	w.write(path, log)
	w.sh("mv ~/.local/share/chock ~/old-keys")
	w.chock("sessions", "verify").want(3, "unknown key")
	w.check(os.Remove(must(filepath.Glob(filepath.Dir(path) + "/*.sig"))[0]))
	w.chock("sessions", "verify").want(3, "not sealed")
	w.chock("sessions", "seal").want(0, "SHA256:")
	w.chock("sessions", "verify").want(0)
}

// The script is the one that the manual gives.
func TestALogCanBeCheckedWithoutChock(t *testing.T) {
	w := newWorld(t)
	w.need("ssh-keygen")
	w.run(change("a.txt", `back\slash`)).want(0)
	_, script, _ := strings.Cut(string(must(os.ReadFile("../docs/log.md"))), "```sh\n# check-log")
	script, _, _ = strings.Cut(script, "```")
	w.write("../check-log", "#"+script)
	path := w.newest().Path
	w.has(w.sh("sh ~/check-log "+path), `Good "chock-seal" signature`)
	log := w.read(path)
	for _, word := range []string{"do the task", "finished"} {
		w.write(path, strings.Replace(log, word, "altered", 1))
		same(w, "the check", w.sh("sh ~/check-log "+path+" >/dev/null 2>&1 || echo failed"), "failed")
	}
}

func TestOneDamagedLogHidesNoOther(t *testing.T) {
	w := newWorld(t)
	w.chock("sessions").want(0, "no sessions")
	same(w, "an empty listing", w.chock("sessions", "--json").stdout.String(), "[]\n")
	w.run().want(0)
	damaged := w.newest()
	w.write(damaged.Path, "rubbish\n")
	w.run().want(0)
	rows := strings.Split(w.chock("sessions").want(0).stdout.String(), "\n")
	w.has(rows[1], damaged.ID, "damaged")
	w.has(rows[2], w.newest().ID, "finished")
	w.chock("sessions", "verify", "01").want(1, "fits several sessions")

	w.sh("git init -q ../other")
	w.dir = w.path("../other")
	w.lacks(w.chock("sessions").want(0, "--all").output(), damaged.ID)
	w.chock("sessions", "--all").want(0, damaged.ID)
	w.chock("run", "--session", w.newest().ID, "more").want(1, "belongs to the project "+w.project)
}
