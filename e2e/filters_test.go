package e2e

import (
	"strings"
	"testing"

	"chock/internal/testutil/fakemodel"
)

const (
	// unencrypted is the marker that a filter must keep out of git's objects.
	unencrypted = "PLAIN-TEXT-MARKER"
	// everyObject prints all that a repository holds, whether or not a ref reaches it.
	everyObject = "cat-file --batch-all-objects --batch"
	ranNotebook = `{"cells":[{"cell_type":"code","id":"0","execution_count":1,"metadata":{},"source":["keptSource"],` +
		`"outputs":[{"name":"stdout","output_type":"stream","text":["` + unencrypted + `"]}]}],` +
		`"metadata":{},"nbformat":4,"nbformat_minor":5}`
)

func (w *world) useGitCrypt() {
	w.need("git-crypt")
	w.sh("git-crypt init")
	w.write("secrets/a", "the first secret\n")
	w.commit(".gitattributes", "secrets/** filter=git-crypt diff=git-crypt\n")
}

func TestAppliedCommitsPassThePersonsFilters(t *testing.T) {
	w := newWorld(t)
	w.need("nbstripout")
	w.useGitCrypt()
	w.sh("nbstripout --install") // this writes its attributes to .git/info, which the workspace lacks
	work := fakemodel.Shell(`echo ` + unencrypted + ` >secrets/gone; git add -A; git commit -qm 'Add a secret'
		git rm -q secrets/gone; echo ` + unencrypted + ` too >secrets/b; git mv secrets/a secrets/moved
		echo '` + ranNotebook + `' >n.ipynb; git add -A; git commit -qm 'Add another'
		git ` + everyObject + ` | grep -ac ` + unencrypted)
	w.model.Play(work)
	w.chock("run", approve, "--policy-rule=workspace.integrate=deny", "task").want(0)
	w.has(w.results()[0], "3\n") // without Chock, the agent's commits hold all three
	w.lacks(w.sh("git "+everyObject), unencrypted)
	w.has(w.sh("git show refs/chock/"+w.newest().ID+":n.ipynb"), "keptSource")

	w.model.Play(fakemodel.Say("Nothing more."))
	w.chock("run", "--continue", approve, "--policy-rule=workspace.integrate=allow", "go on").applied()
	same(w, "the history", w.sh("git log -2 --format=%s"), "Add another\nAdd a secret")
	same(w, "the new secret", w.read("secrets/b"), unencrypted+" too\n")
	same(w, "the renamed secret", w.read("secrets/moved"), "the first secret\n")
	same(w, "the status", w.sh("git status --short"), "")
	w.lacks(w.sh("git "+everyObject), unencrypted)
}

func TestWorkThatCannotPassAFilterIsRefusedByName(t *testing.T) {
	t.Parallel()
	const addSecret = "echo " + unencrypted + " >secrets/b"
	for _, c := range []struct{ name, person, agent, refusal string }{
		{"locked", "git-crypt lock", addSecret, "secrets/b has the filter git-crypt, which is not set up"},
		{"failing", "git config filter.git-crypt.required false; rm -r .git/git-crypt", addSecret,
			"secrets/b did not pass your filter git-crypt"},
		{"rule removed", ":", ": >.gitattributes; " + addSecret, "secrets/a would lose its filter"},
		{"rule overridden", ":", "echo 'b -filter' >secrets/.gitattributes; " + addSecret,
			"secrets/b would lose its filter"},
		{"rule added", ":", "echo 'c filter=git-crypt' >>.gitattributes; echo " + unencrypted + " >c",
			"c would get the filter"},
		{"ciphertext edited", ":", "echo " + unencrypted + " >>secrets/a",
			"secrets/a was edited as the filter git-crypt stores it"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t)
			w.useGitCrypt()
			w.sh(c.person)
			before := w.sh("git rev-parse HEAD")
			w.run(fakemodel.Shell(c.agent+"; git add -A; git commit -qm work")).want(4, c.refusal)
			same(w, "the branch", w.sh("git rev-parse HEAD"), before)
			w.lacks(w.sh("git "+everyObject), unencrypted)
		})
	}
}

func TestATicketWorksUnderGitCrypt(t *testing.T) {
	s := newSchool(t)
	s.useGitCrypt()
	s.sh("git push -q origin main")
	s.newTicket("T-1", "add a secret", "change it")
	same(s.world, "the secret in the worktree", s.read("secrets/a"), "the first secret\n")
	s.loops(
		loop("echo "+unencrypted+" stashed >secrets/c; git stash -qu; echo "+unencrypted+" >secrets/b; "+tick),
		loop("echo more >>secrets/b; echo "+unencrypted+" >>secrets/a; "+tick),
		loop("git checkout HEAD secrets/a"),
	)
	s.opened(s.chalk("run"))
	s.has(s.tasks("report_loop")[2], "secrets/a was edited as the filter git-crypt stores it")
	same(s.world, "the new secret", s.read("secrets/b"), unencrypted+"\nmore\n")
	same(s.world, "the status", s.sh("git status --short"), "")
	s.has(s.sh("git for-each-ref refs/chock-kept"), "/stash")
	s.lacks(s.sh("git "+everyObject+"; git -C "+s.remote+" "+everyObject), unencrypted)

	// An earlier release made commits like this one.
	s.sh("echo " + unencrypted + " >secrets/d; git update-index --add --cacheinfo " +
		"100644,$(git hash-object -w --no-filters secrets/d),secrets/d; rm secrets/d; " +
		"git commit -qm plain; git commit -qam gone")
	s.chalk("submit").want(4, "secrets/d without your filter git-crypt")
	s.lacks(s.sh("git -C "+s.remote+" "+everyObject), unencrypted)
}

func TestAFilterThatFailsInANewWorktreeLeavesNothing(t *testing.T) {
	s := newSchool(t)
	s.sh(`touch .git/key; git config filter.keyed.required true; git config filter.keyed.clean cat
		git config filter.keyed.smudge 'cat "$(git rev-parse --git-dir)/key" -'`)
	s.commit(".gitattributes", "a.txt filter=keyed\n")
	s.chalk("new", "T-1", "A title").want(4, "a git filter fails in a new worktree", "--git-common-dir")
	same(s.world, "the branches", s.sh("git branch --format='%(refname:short)'"), "main")
	same(s.world, "the worktrees", strings.Count(s.sh("git worktree list"), "\n"), 0)
	same(s.world, "the folder", s.exists(s.main+".worktrees"), false)
	s.lacks(s.chalk("status").want(0).output(), "T-1")
}
