package e2e

import (
	"regexp"
	"strings"
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

// waiting leaves a session whose two commits nobody approved.
func (w *world) waiting() {
	w.model.Play(change("a.txt", "four"), change("b.txt", "new"))
	w.chock("run", "the task").want(3)
}

func TestEachWayToIntegrate(t *testing.T) {
	for mode, want := range map[string]string{
		"merge":  "Merge Chock session",
		"rebase": "Add new\nAdd four\nby the user\nby the user\nfirst",
		"squash": "the task\nby the user\nby the user\nfirst",
	} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t)
			w.commit("chock.zon", ".{ .apply = .{ .mode = ."+mode+" } }")
			w.waiting()
			w.commit("c.txt", "meanwhile\n")
			w.write("c.txt", "not yet committed\n")
			before := w.sh("git rev-parse HEAD")
			out := w.chock("workspace", "apply", approve).want(0, "2 commits to "+mode+" into main").output()
			w.has(w.sh("git log --format=%s"), want)
			same(w, "the files", w.sh("cat a.txt b.txt c.txt; git status --short"),
				"one\ntwo\nthree\nfour\nnew\nnot yet committed\n M c.txt")

			w.model.Play(change("b.txt", "newer"))
			w.chock("run", "--continue", approve, "more").want(0, "1 commit to")
			w.has(w.lastRequest().Told(), "were integrated")

			w.sh(regexp.MustCompile(`to undo: (.*)`).FindStringSubmatch(out)[1] + "; git fsck --strict")
			same(w, "after the undo", w.sh("git rev-parse HEAD; cat c.txt"), before+"\nnot yet committed")
		})
	}
}

func TestAnObstacleLeavesTheWorkAtItsRef(t *testing.T) {
	for reason, script := range map[string]string{
		"conflicts with main in a.txt": "echo mine >>a.txt; git commit -qam mine",
		"detached HEAD":                "git checkout -q --detach",
		"unfinished merge": "git checkout -qb side; echo s >s; git add s; git commit -qm s; " +
			"git checkout -q main; git merge -q --no-ff --no-commit side",
		"local changes would be lost: a.txt": "echo mine >>a.txt",
		"local changes would be lost: b.txt": "echo mine >b.txt",
		"would be lost":                      "echo b.txt >.git/info/exclude; echo ignored >b.txt",
		"workspace.integrate=deny": `echo '.{ .policy = .{ .rules = .{ .{ .action = "workspace.integrate", ` +
			`.decision = .deny } } } }' >chock.zon`,
		"no way to integrate it was chosen": "echo '.{ .apply = .{ .mode = .ask } }' >chock.zon",
	} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld(t)
			w.waiting()
			w.sh("mkdir -p .git/info; " + script)
			const state = "git rev-parse HEAD; git status --short; cat *.txt"
			before := w.sh(state)
			ref := "refs/chock/" + w.newest().ID
			code := 4
			if reason == "workspace.integrate=deny" { // the person asked for this
				code = 0
			}
			w.chock("workspace", "apply", approve).want(code, reason, "git merge "+ref)
			same(w, "the project", w.sh(state), before)
			same(w, "the ref", w.sh("git show "+ref+":b.txt"), "new")

			w.model.Play(fakemodel.Run("cat", "b.txt"))
			w.chock("workspace", "clear", "--yes").want(0)
			w.chock("run", "--continue", approve, "more").want(code)
			w.has(w.results()[2], "new")
			if code == 0 {
				w.has(w.lastRequest().Told(), "wait at "+ref)
				return
			}
			same(w, "the reason", logged[sessionlog.SessionEnd](w)[2].Reason, sessionlog.NotApplied)

			w.sh("git checkout -qf main; git reset -q --hard $(git rev-list --max-parents=0 HEAD); git clean -qfx")
			w.chock("workspace", "apply", approve).applied()
			same(w, "the work", w.read("b.txt"), "new\n")
		})
	}
}

func TestUncommittedWorkIsLeftOutAndNamed(t *testing.T) {
	w := newWorld(t)
	w.write("draft.txt", "mine\n")
	w.run(fakemodel.Shell("sleep 0.3; ls")).want(0, "cannot see your uncommitted work (draft.txt)", "--allow-dirty")
	same(w, "the listing", w.results()[0], "Exit status 0.\na.txt\n")
	w.has(w.lastRequest().Told(), "cannot see: draft.txt")
}

func TestAllowDirty(t *testing.T) {
	const dirty = "echo staged >s.txt; git add s.txt; echo unstaged >>a.txt; echo untracked >u.txt"
	t.Run("committed", func(t *testing.T) {
		w := newWorld(t)
		w.sh(dirty)
		w.model.Play(fakemodel.Run("git", "status", "--short"), change("a.txt", "four"))
		w.chock("run", "--allow-dirty", approve, "task").want(0, "applied to main", "refs/chock-dirty/")
		same(w, "the status inside", w.results()[0], "Exit status 0.\n M a.txt\nA  s.txt\n?? u.txt\n")
		same(w, "the project", w.sh("git status --short; tail -qn2 *.txt"), "unstaged\nfour\nstaged\nuntracked")
		same(w, "allow_dirty", logged[sessionlog.SessionConfig](w)[0].AllowDirty, true)
	})
	t.Run("left alone", func(t *testing.T) {
		w := newWorld(t)
		before := w.sh(dirty + "; git status --short")
		w.model.Play(fakemodel.Shell("echo new >b.txt; git add b.txt; git commit -qm b b.txt"))
		w.chock("run", "--allow-dirty", approve, "task").applied()
		same(w, "the status", w.sh("test -e b.txt; git status --short"), before)
	})
	t.Run("changed since", func(t *testing.T) {
		w := newWorld(t)
		w.sh(dirty)
		w.model.Play(change("a.txt", "four"))
		w.chock("run", "--allow-dirty", "task").want(3)
		before := w.sh("echo later >>u.txt; git status --short; cat *.txt")
		w.chock("workspace", "apply", approve).want(4, "would be lost: u.txt")
		same(w, "the project", w.sh("git status --short; cat *.txt"), before)
	})
}

func TestCommitsComeBackBesideLeftoverFiles(t *testing.T) {
	w := newWorld(t)
	w.commit("chock.zon", ".{ .apply = .{ .mode = .squash } }")
	w.run(change("a.txt", "four"), fakemodel.Shell("echo rest >rest.txt")).want(2, "applied to main",
		"never committed", "rest.txt")
	same(w, "reminders", strings.Count(w.lastRequest().Told(), "You have uncommitted changes"), 1)
	w.model.Play(change("a.txt", "five"))
	w.chock("run", "--continue", approve).want(0, "1 commit to squash")
	same(w, "the files", w.sh("tail -qn2 a.txt rest.txt"), "four\nfive\nrest")
}

func TestContinueSaysWhatMoved(t *testing.T) {
	w := newWorld(t)
	w.run(change("a.txt", "four")).want(0)
	w.commit("later.txt", "later\n")
	w.model.Play(fakemodel.Run("cat", "later.txt"))
	w.chock("run", "--session", w.newest().ID[:14], "more").want(0, "resumed")
	w.has(w.results()[1], "later")
	w.has(w.lastRequest().Told(), "Files changed: later.txt", "by the user")
	runs := logged[sessionlog.SessionConfig](w)
	same(w, "the hash of one reach", runs[1].SandboxHash, runs[0].SandboxHash)
	same(w, "inherited rules", len(runs[1].PolicyRules), 0)

	w.commit("chock.zon", ".{}")
	w.chock("run", "--continue", "again").want(0)
	runs = logged[sessionlog.SessionConfig](w)
	same(w, "the hash of another reach is the same", runs[2].SandboxHash == runs[0].SandboxHash, false)
	same(w, "config_hash", *runs[2].ConfigHash, w.sh("sha256sum chock.zon")[:64])
}

func TestGarbageCollectionCannotBreakAWorkspace(t *testing.T) {
	w := newWorld(t)
	w.waiting()
	w.sh("git commit -q --amend -m rewritten; git reflog expire --expire=now --all; git gc -q --prune=now")
	w.model.Play(fakemodel.Shell("git fsck && git log --format=%s"))
	w.chock("run", "--continue", "look").want(3)
	w.has(w.results()[2], "Exit status 0", "Add four\nfirst")
}

func TestKeptWorkspacesAreListedAndCleared(t *testing.T) {
	w := newWorld(t)
	w.model.Play(fakemodel.Shell("mkdir -p locked/in; touch locked/in/f; chmod 0 locked/in; chmod 555 locked"),
		fakemodel.Step{Stop: "refusal"})
	w.chock("run", "the task").want(11)
	id := w.newest().ID
	w.chock("workspace").want(0, id, "model refused", "the task", "B ")
	w.chock("workspace", "--json").want(0, `"bytes":`)
	w.chock("workspace", "clear").want(3, id, "--yes")
	w.onTerminal(binary(), "workspace", "clear").answer("Remove 1 workspace?", "\n").end().want(3)
	w.chock("workspace", "clear", "--yes").want(0, "removed "+id)
	same(w, "what is left", w.sh("ls "+w.state("workspaces")+"; git for-each-ref refs/chock-base"), "")
	w.chock("workspace", "apply", id).want(1, "has no workspace")
	w.chock("run", "--continue").want(0, "workspace was removed")
	w.has(w.lastRequest().Told(), "Your last copy was removed")
}
