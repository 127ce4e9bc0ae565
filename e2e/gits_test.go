package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chock/internal/testutil/fakemodel"
)

// useGit puts the git in the folder that a variable names first on the user's PATH.
func (w *world) useGit(variable string) {
	w.Helper()
	dir := os.Getenv(variable)
	if dir == "" {
		skip(w.T, variable+" does not name the folder of another git")
	}
	w.setenv("PATH=" + filepath.Dir(binary()) + ":" + dir + ":" + os.Getenv("PATH"))
	same(w, "the git in use", w.sh("command -v git"), dir+"/git")
}

func (w *world) useReftable() {
	w.useGit("CHOCK_TEST_NEW_GIT")
	w.sh("git config --global init.defaultRefFormat reftable; rm -rf .git; git init -q; " +
		"git add .; git commit -qm first")
	same(w, "the format", w.sh("git rev-parse --show-ref-format"), "reftable")
}

func TestReftable(t *testing.T) {
	t.Parallel()
	t.Run("another ref's lock", func(t *testing.T) {
		w := newWorld(t)
		w.useReftable()
		const lock = ".git/reftable/tables.list.lock"
		w.sh("touch " + lock + "; ! git branch other 2>/dev/null")
		w.start(w.command("sh", "-c", "sleep 1.5; rm "+lock))
		w.run(change("a.txt", "four")).applied()
	})
	for _, operation := range []string{"revert", "cherry-pick"} {
		t.Run(operation, func(t *testing.T) {
			w := newWorld(t)
			w.useReftable()
			w.commit("c.txt", "one\n")
			w.commit("c.txt", "two\n")
			w.commit("c.txt", "three\n")
			w.waiting()
			w.sh("! git " + operation + " --no-edit HEAD^; git add c.txt")
			before := w.checkoutState()
			w.chock("workspace", "apply", approve).want(4, "unfinished "+operation)
			same(w, "the checkout", w.checkoutState(), before)
			w.sh("git " + operation + " --abort")
			w.chock("workspace", "apply", approve).applied()
		})
	}
	t.Run("a ticket", func(t *testing.T) {
		w := newWorld(t)
		w.useReftable()
		s := w.school().newTicket("T-1", "a step")
		s.setenv("CHALK_FORGE=none")
		s.loops([]fakemodel.Step{fakemodel.Shell("echo half >work"), blocked("I need a key")})
		branch := s.detained(s.chalk("run"), 3, "agent reported a blocker", "a key")
		s.sh("git switch -q " + branch)
		s.script(nil)
		s.chalk("office-hours", "-m", "here is the key").want(0, "pushed")
		s.enter(s.main)
		s.chalk("cleanup").want(0, "deleted tutoring/T-1")
	})
}

func TestASparsePartialClone(t *testing.T) {
	t.Parallel()
	for _, variable := range []string{"CHOCK_TEST_OLD_GIT", "", "CHOCK_TEST_NEW_GIT"} {
		for mode, patterns := range map[string]string{"cone": "near", "no-cone": "'/near/' '/a.txt' '!/near/big'"} {
			t.Run(fmt.Sprint(strings.TrimPrefix(variable, "CHOCK_TEST_"), " ", mode), func(t *testing.T) {
				w := newWorld(t)
				if variable != "" {
					w.useGit(variable)
				}
				w.sh(`mkdir near far; for f in near/f near/big far/f top; do echo $f >$f; done; git add -A; git commit -qm more
					git config uploadpack.allowFilter true; git clone -q --sparse --filter=blob:none file://$PWD ../new; cd ../new
					git config --worktree core.sparseCheckoutCone ` + fmt.Sprint(mode == "cone") + `
					git sparse-checkout set ` + patterns + `; git remote set-url origin /gone`)
				w.project = w.inHome("new")
				w.dir = w.project
				w.has(w.sh("git rev-list --objects --missing=print HEAD"), "?")
				w.sparseSession()
			})
		}
	}
}

func (w *world) sparseSession() {
	w.write("a.txt", "brought in\n")
	w.model.Play(fakemodel.Shell("echo more >>near/f; git commit -qam near; git status --short; echo new >near/new"))
	w.lacks(w.chock("run", "--allow-dirty", "task").want(3).output(), "not recorded")
	same(w, "the commit", w.results()[0], "Exit status 0.\n(no output)")
	diff := w.chock("workspace", "diff").want(0, "+more", "+new").output()
	w.lacks(diff, "deleted file")

	w.sh("echo later >near/later; git add near/later; git commit -qm later near/later")
	w.model.Play(fakemodel.Shell(commitAll))
	w.chock("run", "--continue", approve).applied()
	same(w, "the checkout",
		w.sh("cat near/f near/new a.txt; git status --short; ls far 2>/dev/null || git ls-tree --name-only HEAD far"),
		"near/f\nmore\nnew\nbrought in\nfar")
	w.chock("sessions", "replay").want(0)

	s := w.fullScreen(approve)
	w.model.Play(fakemodel.Shell("echo agent >>near/f"), fakemodel.Say("Edited."))
	s.says("edit", "Edited.")
	w.write("near/new", "person\n")
	s.says("/sync", "brought in your changes to near/new").says("/diff", "+ agent")
	w.lacks(s.Text(), "far/f")
}
