package e2e

import (
	"strings"
	"testing"

	"chock/internal/testutil/fakemodel"
)

func TestAProjectThatIsNotInGit(t *testing.T) {
	eachUser(t, func(w *world) {
		w.need("python3")
		w.sh("rm -rf .git; mkdir -p old/deep moved node_modules/a; echo 1 >old/deep/x; echo 2 >moved/y; " +
			"echo 3 >gone; echo 4 >same; echo secret >.env")
		w.write("chock.zon", `.{ .deny_read = .{ ".env" } }`)
		before := w.sh(treeSum)
		w.run(fakemodel.Shell("cat a.txt .env; touch same; echo x >node_modules/a/new")).want(0, "not in git",
			"no files were changed")
		same(w, "what it read", w.results()[0], "Exit status 0.\none\ntwo\nthree\n")
		same(w, "the workspace is left", w.exists(w.work("..")), false)

		w.run(fakemodel.Use("edit_file", `{"path":"a.txt","old_text":"two","new_text":"2"}`), fakemodel.Run("sh", "-ec",
			`rm -r gone old; mkdir old; echo new >old/z; PATH=/usr/bin python3 -c 'import os; os.rename("moved", "there")'
			echo odd >"$(printf 'a\nb')"; rm "$(printf 'a\nb')"; mkfifo pipe; ln -s /etc/passwd link; printf '#!/bin/sh' >run; chmod 4755 run`)).want(4, "chock workspace adopt")
		w.has(w.results()[1], "Exit status 0")
		w.model.Play(fakemodel.Run("cat", "there/y", "old/z"))
		w.chock("run", "--continue", "more").want(4)
		w.has(w.results()[2], "2\nnew\n")
		same(w, "the project", w.sh(treeSum), before)
		w.chock("workspace", "diff").want(0, "-two\n+2\n", "--- a/gone")
		w.chock("workspace", "apply").want(1, "chock workspace adopt")

		dir := ".chock-adopted/" + w.newest().ID
		w.chock("workspace", "adopt", w.newest().ID).want(0, "copied 4 files and listed 3 deletions",
			"2 changes could not be carried")
		same(w, "the files", w.sh("cd "+dir+"/files; find . -type f -printf '%p %m\n' | sort; cat a.txt"),
			"./a.txt 644\n./old/z 644\n./run 755\n./there/y 644\none\n2\nthree")
		same(w, "the deletions", w.read(dir+"/deleted"), "gone\nmoved/y\nold/deep/x\n")
		w.has(w.read(dir+"/skipped"), "link: a link to /etc/passwd", "pipe: a socket, pipe or device")
		w.write(dir+"/files/a.txt", "mine")
		w.chock("workspace", "adopt").want(1, dir+" is in the way")
		same(w, "what the person changed", w.read(dir+"/files/a.txt"), "mine")
		w.sh("rm -r .chock-adopted; ln -s ~/tmp .chock-adopted")
		w.chock("workspace", "adopt").want(1, ".chock-adopted is in the way")
		w.sh("rm .chock-adopted")
		same(w, "the project", w.sh(treeSum), before)
		w.chock("workspace", "clear", "--yes").want(0, "removed")
	})
}

func TestTheHomeFolderIsNoProject(t *testing.T) {
	w := newWorld(t)
	w.dir = w.home
	w.run().want(1, "would see your keys")
	w.dir = w.project
	w.model.Play(change("a.txt", "four"))
	w.chock("run", "task").want(3)
	same(w, "adopting commits",
		strings.Contains(w.chock("workspace", "adopt").want(1).output(), "chock workspace apply"), true)
}
