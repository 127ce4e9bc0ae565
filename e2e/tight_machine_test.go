package e2e

import (
	"fmt"
	"os"
	"testing"

	"chock/internal/testutil/fakemodel"
)

func TestARunWorksWithAReadOnlyCacheFolder(t *testing.T) {
	w := newWorld(t)
	w.sh("mkdir ~/.cache && chmod 555 ~/.cache")
	w.chock("doctor").want(0)
	w.run(fakemodel.Shell("echo built >~/.cache/object")).want(0)
	w.run(fakemodel.Shell("cat ~/.cache/object")).want(0)
	w.has(w.results()[0], "built")
	w.chock("cache", "--json").want(0, w.state("cache"))

	s := w.school().newTicket("T-1", "Say it")
	s.loops(loop("touch said && " + tick))
	s.chalk("run").want(0)
}

func TestDoctorFindsABuildCacheOfAnotherUsers(t *testing.T) {
	w := newWorld(t)
	if w.uid != ordinary {
		skip(t, "the tests were not started by root")
	}
	w.run().want(0)
	w.chock("doctor").want(0)
	w.check(os.Chown(w.sh("echo ~/.cache/chock/*"), 0, 0))
	w.chock("doctor").want(2, "build cache")
}

func TestARunWorksWithMoreDependencyFoldersThanDescriptors(t *testing.T) {
	w := newWorld(t)
	const packages = 230
	w.write(".gitignore", "node_modules\n")
	for i := range packages {
		w.write(fmt.Sprintf("p%d/package.json", i), "{}")
		w.write(fmt.Sprintf("p%d/node_modules/dep", i), "dep\n")
	}
	w.sh(commitAll)
	limited := func(argv ...string) *process {
		return w.start(w.command(append([]string{"sh", "-c", `ulimit -n 256 && exec "$@"`, "sh"}, argv...)...)).wait()
	}
	useAll := fmt.Sprintf(`for dep in p*/node_modules/dep; do echo more >>$dep; done
		test $(cat p*/node_modules/dep | wc -l) = %d && `, 2*packages)

	w.model.Play(fakemodel.Shell(useAll + "echo all are writable"))
	limited(binary(), "run", "task").want(0)
	w.has(w.results()[0], "all are writable")
	same(w, "the original", w.read("p0/node_modules/dep"), "dep\n")

	s := w.school().newTicket("T-1", "Say it")
	s.loops(loop(useAll + "touch said && " + tick))
	limited(chalkBinary(), "run").want(0)
}
