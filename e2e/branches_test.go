package e2e

import (
	"regexp"
	"strings"
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

const allowRewrite = "--policy-rule=workspace.rewrite=allow"

// onFeature leaves the person on a branch with one commit, after which main has moved and got a tag.
func (w *world) onFeature() {
	w.sh(`git tag -a -m one v1; git switch -qc feature; echo feature >f.txt; git add .; git commit -qm "Add f"
git switch -q main; echo main >m.txt; git add .; git commit -qm "Add m"; git switch -q feature`)
}

func (w *world) subjects(branch string) string {
	return w.sh("git log --reverse --format=%s " + branch + " ^v1 | paste -sd,")
}

func TestGitAnswersInsideAsOutside(t *testing.T) {
	w := newWorld(t)
	w.onFeature()
	w.sh(`git clone -q --bare . ~/remote.git; git remote add origin ~/remote.git; git fetch -q
			git branch -qu origin/main`)
	const look = "git describe; git diff --stat main...HEAD; git status -sb; " +
		"git for-each-ref refs/heads refs/remotes refs/tags"
	w.run(fakemodel.Shell(look), fakemodel.Shell("git switch -q main")).want(0)
	w.has(w.results()[0], w.sh(look))
	same(w, "applies", len(logged[sessionlog.WorkspaceApply](w)), 0)
}

func TestARewriteReplacesTheBranch(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"an amend": {"git commit -q --amend -m 'Add f, amended'", "Add f, amended"},
		"a rebase": {"git rebase -q main", "Add m,Add f"},
		"a reset":  {"git reset -q --hard HEAD~", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.onFeature()
			old := w.sh("git rev-parse HEAD")
			w.run(fakemodel.Shell(c.script)).want(4) // workspace.apply alone does not allow it
			same(w, "the branch", w.sh("git rev-parse HEAD"), old)

			told := w.chock("workspace", "apply", approve, allowRewrite).want(0).output()
			same(w, "the commits", w.subjects("feature"), c.want)
			same(w, "the status", w.sh("git status --porcelain"), "")
			applies := logged[sessionlog.WorkspaceApply](w)
			same(w, "the old tip", w.sh("git rev-parse "+applies[len(applies)-1].Replaced), old)
			w.sh(regexp.MustCompile(`to undo: (.*)`).FindStringSubmatch(told)[1])
			same(w, "the branch after the undo", w.sh("git rev-parse HEAD"), old)
		})
	}
}

func TestARewriteIsOneQuestionThatWarnsOfPushedCommits(t *testing.T) {
	w := newWorld(t)
	w.onFeature()
	w.sh(`git clone -q --bare . ~/remote.git; git remote add origin ~/remote.git; git fetch -q`)
	w.model.Play(fakemodel.Shell("git rebase -q main"))
	w.onTerminal(binary(), "run", "rebase").answer("Rewrite the branch?", "y\n").end().
		want(0, "rewrite feature, replacing 1 commit", " = 1: ", "already pushed: 1")
	same(w, "questions", len(logged[sessionlog.ApprovalAsk](w)), 1)
	same(w, "the commits", w.subjects("feature"), "Add m,Add f")
}

func TestARewriteNeverDropsACommitThatTheAgentHasNotSeen(t *testing.T) {
	w := newWorld(t)
	w.onFeature()
	w.model.Play(fakemodel.Shell("git commit -q --amend -m Amended"), fakemodel.Say("Done."))
	s := w.fullScreen(approve, allowRewrite).says("amend", "Done.")
	w.commit("mine.txt", "mine\n")
	mine := w.sh("git log -1 --format=%s")
	s.says("/apply", "has changed since")
	same(w, "the commits", w.subjects("feature"), "Add f,"+mine)
	s.says("/sync", "brought in").says("/apply", "rewrote feature").keys(ctrlD).ends(0)
	same(w, "the commits", w.subjects("feature"), "Amended,"+mine)
}

func TestAnAppliedCommitCanBeAmended(t *testing.T) {
	for _, mode := range []string{"merge", "squash"} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t)
			w.onFeature()
			w.model.Play(fakemodel.Shell("echo b >b.txt; git add .; git commit -qm 'Add b'"), fakemodel.Say("Added."),
				fakemodel.Shell("git commit -q --amend -m Amended"), fakemodel.Say("Amended it."))
			w.fullScreen(approve, allowRewrite, "--apply", mode).says("add", "Added.").
				says("/apply", "applied to feature").
				says("amend", "Amended it.").says("/apply", "rewrote feature").keys(ctrlD).ends(0)
			same(w, "the commits", w.subjects("feature"), "Add f,Amended")
		})
	}
}

func TestWorkOnOtherBranchesLeavesTheCheckoutAlone(t *testing.T) {
	w := newWorld(t)
	w.onFeature()
	w.run(fakemodel.Shell(`git switch -qc one; echo 1 >1.txt; git add .; git commit -qm One
git switch -q main; echo 2 >2.txt; git add .; git commit -qm Two`)).want(0, "created one", "applied to main")
	same(w, "one", w.subjects("one"), "Add f,One")
	same(w, "main", w.subjects("main"), "Add m,Two")
	same(w, "the checkout", w.sh("git branch --show-current; ls | xargs"), "feature\na.txt f.txt")
	w.chock("sessions", "replay").want(0) // the branch exists by now, and must not in the replay

	w.model.Play(change("3.txt", "3"))
	w.chock("run", "--continue", approve, "more").want(0, "applied to main")
	same(w, "feature", w.subjects("feature"), "Add f")
}

func TestABranchThatIsCheckedOutElsewhereDoesNotMove(t *testing.T) {
	w := newWorld(t)
	w.onFeature()
	w.sh("git worktree add -q ~/other main")
	w.run(fakemodel.Shell("git switch -q main"), change("b.txt", "b")).want(4, "is checked out in")
	same(w, "main", w.subjects("main"), "Add m")
}

func TestBranchAndBaseFlags(t *testing.T) {
	w := newWorld(t)
	w.onFeature()
	w.model.Play(fakemodel.Shell("echo b >b.txt; git add .; git commit -qm Fix"))
	w.chock("run", approve, "--base", "v1", "--branch", "hotfix", "fix").want(0)
	same(w, "hotfix", w.subjects("hotfix"), "Fix")
	same(w, "feature", w.subjects("feature"), "Add f")
	w.chock("run", "--base", "nowhere", "fix").want(1, "names no commit")
	w.chock("run", "--branch", "a..b", "fix").want(1, "cannot be the name of a branch")

	w.sh("git switch -q --detach main")
	w.run(fakemodel.Shell("echo c >c.txt; git add .; git commit -qm CI")).want(4, "--branch")
	w.chock("workspace", "apply", approve, "--branch", "from-ci").want(0)
	same(w, "from-ci", w.subjects("from-ci"), "Add m,CI")
}

func TestFilesComeBackUncommitted(t *testing.T) {
	w := newWorld(t)
	w.commit("long.txt", "1\n2\n3\n4\n5\n6\n7\n")
	head := w.sh("git rev-parse HEAD")
	w.sh("sed -i s/1/mine/ long.txt")
	w.model.Play(change("b.txt", "b"), fakemodel.Shell("sed -i s/7/agents/ long.txt; rm a.txt"))
	w.chock("run", approve, "--apply", "files", "task").want(0)
	same(w, "the status", w.sh("git status --porcelain | xargs"), "D a.txt M long.txt ?? b.txt")
	same(w, "long.txt", w.sh("xargs <long.txt"), "mine 2 3 4 5 6 agents")
	same(w, "HEAD", w.sh("git rev-parse HEAD"), head)
	same(w, "the backup", w.sh("git show refs/chock-dirty/"+w.newest().ID+":long.txt | xargs"), "mine 2 3 4 5 6 7")
}

func TestFilesCanBeTakenTwiceAndThenCommitted(t *testing.T) {
	w := newWorld(t)
	w.model.Play(fakemodel.Shell("echo one >b.txt; echo x >c.txt"), fakemodel.Say("First."),
		fakemodel.Shell("echo two >b.txt; rm c.txt"), fakemodel.Say("Second."),
		change("b.txt", "three"), fakemodel.Say("Third."))
	s := w.fullScreen(approve).says("go", "First.").says("/apply files", "uncommitted: 2 files changed, 2 insertions")
	s.says("again", "Second.").says("/apply files", "uncommitted: 2 files changed, 1 insertion")
	same(w, "the files", w.sh("ls | xargs; cat b.txt"), "a.txt b.txt\ntwo")
	s.says("commit", "Third.").says("/apply", "applied to main").keys(ctrlD).ends(0)
	same(w, "the status", w.sh("git status --porcelain; xargs <b.txt"), "two three")
}

func TestAConflictIsResolvedIntoThePersonsFiles(t *testing.T) {
	for _, operation := range []string{"merge", "rebase", "cherry-pick"} {
		t.Run(operation, func(t *testing.T) {
			w := newWorld(t)
			w.commit("notes.txt", "notes\n")
			w.sh(`git switch -qc feature; echo ours >a.txt; git commit -qam Ours; git switch -q main
echo theirs >a.txt; echo clean >c.txt; git add .; git commit -qm Theirs; git switch -q feature
git ` + operation + ` main || :; echo private >>notes.txt; echo private >untracked.txt`)
			told := w.run(fakemodel.Shell("cat *.txt; git status -s; git show :2:a.txt :3:a.txt; echo both >a.txt")).
				want(0).output()
			w.has(w.results()[0], "<<<<<<<", "clean", "UU a.txt")
			w.lacks(w.results()[0], "private")
			same(w, "the status", w.sh("git status -s a.txt; cat a.txt"), "UU a.txt\nboth")
			w.sh("git checkout -q notes.txt; export GIT_EDITOR=true; " +
				regexp.MustCompile(`project's root: (.*)`).FindStringSubmatch(told)[1])
			same(w, "the result", w.sh("git show feature:a.txt feature:c.txt | xargs"), "both clean")
		})
	}
}

func TestSyncRefreshesTheOtherRefs(t *testing.T) {
	w := newWorld(t)
	w.onFeature()
	w.model.Play(fakemodel.Say("Hello."))
	s := w.fullScreen().says("hi", "Hello.").says("!git tag", "v1")
	w.sh("git tag -d v1; git tag v2 $(git commit-tree -p main -m Later main^{tree}); git branch -f main v2")
	s.says("/sync", "brought up to date").says("!git log -1 --format=%s-%D main", "Later-tag: v2").keys(ctrlD).ends(0)
}

func TestThePageAppliesARewriteANewBranchAndFiles(t *testing.T) {
	w := newDaemonWorld(t)
	w.onFeature()
	page := w.servePage()
	apply := func(script, command, question string) {
		w.model.Play(fakemodel.Shell(script), fakemodel.Say("Done."), fakemodel.Say("Done."))
		w.chock("run", "task")
		page.ask(page.session("/message"), `{"text":"`+command+`"}`)
		w.await("the question", func() bool { return strings.Contains(w.chock("approve").output(), question) })
		w.chock("approve", "--yes").want(0)
		w.awaitEnd()
		same(w, "the state", w.newest().Summarize().State, string(sessionlog.Finished))
	}
	apply("git rebase -q main", "/apply", "Rewrite the branch?")
	apply("git switch -qc topic; git commit -q --allow-empty -m Topic", "/apply", "the new branch topic")
	apply("echo b >b.txt", "/apply files", "uncommitted")
	same(w, "topic", w.subjects("topic"), "Add m,Add f,Topic")
	same(w, "the status", w.sh("git status --porcelain"), "?? b.txt")
}
