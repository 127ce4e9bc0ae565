package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"chock/internal/testutil/fakemodel"
)

// goList asks the go command of this machine, in this module.
func goList(args ...string) string {
	return strings.TrimSpace(string(must(exec.Command("go", args...).Output())))
}

// useCobra makes the project a copy of a dependency, with what that needs in the user's module cache.
func (w *world) useCobra() {
	w.check(os.CopyFS(w.project, os.DirFS(goList("list", "-m", "-f", "{{.Dir}}", "github.com/spf13/cobra"))))
	fetch := exec.Command("go", "list", "-buildvcs=false", "-deps", "-test", ".")
	fetch.Dir = w.project
	fetch.Env = append(os.Environ(), "GOSUMDB=off", "GOMODCACHE="+filepath.Join(w.home, "go/pkg/mod"),
		"GOPROXY=file://"+goList("env", "GOMODCACHE")+"/cache/download,"+goList("env", "GOPROXY"))
	if out, err := fetch.CombinedOutput(); err != nil {
		w.Fatalf("%v: %s", err, out)
	}
	w.own(w.home)
	w.sh("git add -A && git commit -qm cobra")
}

// unoptimised shortens a build from an empty cache, which is mostly Go's own library.
const unoptimised = "-gcflags=all=-N -l -dwarf=false"

const treeSum = "find . -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum"

func TestPlantedBugInARealModuleIsFixedAndMerged(t *testing.T) {
	const good, bad = "if len(args) < n {", "if len(args) >= n {"
	goTest := fakemodel.Run("go", "test", "-vet=off", unoptimised, "-run", "Args", ".")
	eachUser(t, func(w *world) {
		w.useCobra()
		original := w.read("args.go")
		modules := w.sh("cd ~/go; " + treeSum)
		for _, wire := range fakemodel.Wires {
			w.speak(wire)
			w.commit("args.go", strings.Replace(original, good, bad, 1))
			look := fakemodel.Use("grep", `{"pattern":"func MinimumNArgs","glob":"*.go","context":3}`)
			look.Text = "Looking for it."
			look.Reasoning = "The failures all name MinimumNArgs."
			look.Calls = append(look.Calls, fakemodel.Use("read_file", `{"path":"args.go"}`).Calls...)
			w.run(goTest, look, fakemodel.Use("edit_file", `{"path":"args.go","old_text":%s,"new_text":%s}`, bad, good),
				goTest, fakemodel.Run("git", "commit", "-am", "Fix MinimumNArgs"), fakemodel.Say("Fixed."),
			).want(0, "Looking for it.", "Fixed.", "1 file changed", "to undo", "sealed")

			results := w.results()
			w.has(results[0], "Exit status 1", "--- FAIL: TestMinimumNArgs")
			w.has(results[1], "args.go", bad)
			w.has(results[4], "Exit status 0", "ok  \tgithub.com/spf13/cobra")
			same(w, "the file", w.read("args.go"), original)
			same(w, "the commit", w.sh("git log -1 --format='%an %s'; git status --short"), "Tester Fix MinimumNArgs")
			same(w, "reasoning sent back", len(w.lastRequest().Texts(fakemodel.Thought)), 1)
			same(w, "the workspace is left", w.exists(w.work("")), false)
			requests := w.model.Requests()
			for i := 1; i < len(requests); i++ {
				same(w, "a request repeats the one before", requests[i].Repeats(requests[i-1]), true)
			}
			w.chock("sessions", "verify").want(0)
		}
		same(w, "the module cache", w.sh("cd ~/go; "+treeSum), modules)
		same(w, "entries in the build cache", w.sh("ls ~/.cache/chock/*/go-build/00 | head -1 | wc -l"), "1")
	})
}
