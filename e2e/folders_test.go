package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"chock/internal/testutil/fakemodel"
)

// besideTheProject makes a second repository, with secrets lying about in it.
func (w *world) besideTheProject() {
	w.sh(`git init -q ../lib; cd ../lib; mkdir doc; echo 'lib words' >doc/guide.txt; echo '*.log' >.gitignore
		echo hidden-1 >.env; echo hidden-2 >doc/.npmrc; git config my.token hidden-3; touch x.log`)
}

func TestAnAddedFolderIsReadOnlyAndFiltered(t *testing.T) {
	eachUser(t, func(w *world) {
		w.besideTheProject()
		const search = "grep -r hidden- ../lib"
		w.has(w.sh(search), "hidden-1", "hidden-2", "hidden-3")
		steps := []fakemodel.Step{
			fakemodel.Use("read_file", `{"path":"../lib/doc/guide.txt"}`),
			fakemodel.Use("grep", `{"pattern":"words|hidden-","path":"../lib"}`),
			fakemodel.Use("glob", `{"pattern":"../lib/**/*.txt"}`),
			fakemodel.Use("write_file", `{"path":"../lib/new","content":"x"}`),
			fakemodel.Shell(search),
		}
		w.run(steps[0]).want(0)
		w.lacks(w.results()[0], "lib words")

		w.runWith([]string{"--add-dir", "../lib"}, steps...).want(0, "read-only")
		results := w.results()
		w.has(results[0], "lib words")
		w.has(results[1], "guide.txt", "lib words")
		w.has(results[2], "lib/doc/guide.txt")
		w.has(results[3], "read-only")
		w.lacks(results[1]+results[4], "hidden-")
		same(w, "a new file there", w.exists("../lib/new"), false)
		w.chock("sessions", "replay").want(0, "same")
	})
}

func TestAProjectInSharedMemoryWorksAndShowsNothingBesideIt(t *testing.T) {
	eachUser(t, func(w *world) {
		dir, err := os.MkdirTemp("/dev/shm", "chock-test-")
		w.check(err)
		w.Cleanup(func() { _ = os.RemoveAll(dir) })
		w.own(dir)
		w.sh(fmt.Sprintf("cp -a . %s/project; echo private-mark >%[1]s/beside", dir))
		w.dir = dir + "/project"
		w.has(w.sh("cat ../beside"), "private-mark")

		w.run(change("new.txt", "one"), fakemodel.Shell("cat ../beside; touch /dev/shm/own && ls /dev/shm"),
			fakemodel.Shell("ls /dev/shm")).want(0)
		same(w, "the project's file", w.sh("cat new.txt"), "one")
		w.lacks(w.results()[1], "private-mark")
		w.has(w.results()[1], "\nown\n")
		w.lacks(w.results()[2], "\nown\n")
	})
}

func TestAFolderThatCannotBeAddedIsRefused(t *testing.T) {
	w := newWorld(t)
	w.sh("mkdir ~/.ssh sub; ln -s ~/.ssh ~/link; touch ~/file")
	for dir, phrase := range map[string]string{
		"~/": "too wide", "/": "too wide", "/proc/self": "too wide", "~/.ssh": "keys", "~/link": "keys",
		w.path(configDir): "keys", "sub": "in the project", "~/file": "not a folder", "../none": "does not exist",
	} {
		w.chock("run", "--add-dir", dir, "go").want(1, phrase)
	}
}

func TestAFolderCanBeAddedInMidConversation(t *testing.T) {
	w := newWorld(t)
	w.besideTheProject()
	look := fakemodel.Shell("echo 1 >>count; echo 1 >>/tmp/count; cat count /tmp/count | wc -l; cat ../lib/doc/*")
	w.model.Play(look, fakemodel.Say("Before."), look, fakemodel.Shell("git add count; git commit -qm Count"),
		fakemodel.Say("After."))
	s := w.fullScreen(approve).says("look", "Before.")
	w.lacks(w.results()[0], "lib words")
	s.says("/add-dir ../none", "does not exist").says("/add-dir ../lib", "can read").says("again", "After.")
	w.has(w.results()[1], "4\nlib words")
	s.says("/apply", "applied to main").says("/quit").ends(0)
	same(w, "the count", w.read("count"), "1\n1\n")
}

func TestFileToolsReachWhatACommandDoes(t *testing.T) {
	w := newWorld(t)
	w.sh("echo private-words >~/notes")
	w.run(fakemodel.Use("write_file", `{"path":"/tmp/try/a.py","content":"one\n"}`),
		fakemodel.Use("edit_file", `{"path":"/tmp/try/a.py","old_text":"one","new_text":"two"}`),
		fakemodel.Use("write_file", `{"path":"~/notes","content":"mine\n"}`),
		fakemodel.Shell("cat /tmp/try/a.py ~/notes"),
		fakemodel.Use("list_directory", `{"path":"/usr"}`),
		fakemodel.Use("read_file", `{"path":"/etc/shadow"}`)).want(0)
	results := w.results()
	w.has(results[0], "stays in the sandbox")
	w.has(results[3], "two\nmine\n")
	w.has(results[4], "bin/")
	w.lacks(results[5], "root:")
	same(w, "the person's own file", w.read(w.inHome("notes")), "private-words\n")
}

func TestAllowChangesARuleForTheRestOfTheRun(t *testing.T) {
	w := newWorld(t)
	w.need("curl")
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(rw, "from the host")
	}))
	defer server.Close()
	port := server.Listener.Addr().(*net.TCPAddr).Port
	w.addToOperator(`.policy = .{ .rules = .{ .{ .action = "git.push", .decision = .deny } } }`)
	fetch := fakemodel.Shell(fmt.Sprint("curl -sS http://localhost:", port))
	w.model.Play(fetch, fakemodel.Say("Before."), fetch, fakemodel.Say("After."))
	w.fullScreen("--policy-rule=exec.path.curl=deny").keys("try\r").
		shows("Allow net.connect.localhost.").keys("n").shows("Before.", atRest).
		says("/allow git.push", "config.zon").says("/allow env.HOME", "--continue").
		says("/allow exec.path.curl", "curl is allowed").
		says(fmt.Sprint("/allow net.connect.localhost.", port), fmt.Sprint(port, " is allowed")).
		says("again", "After.").says("/quit").ends(0)
	w.lacks(w.results()[0], "from the host")
	w.has(w.results()[1], "from the host")

	w.model.Play(fetch, fakemodel.Say("Done."))
	w.chock("run", "--continue", "once more").want(0)
	w.lacks(w.results()[2], "from the host")
}
