package e2e

import (
	"fmt"
	"strings"
	"testing"

	"chock/internal/testutil/fakemodel"
)

func TestEachKindOfRepository(t *testing.T) {
	const two = "git commit -q --allow-empty -m second; "
	t.Parallel()
	for _, c := range []struct{ name, setUp, dir, words string }{
		{"no commits", "git init -q ../new", "new", "applied to main"},
		{"detached", "git checkout -q --detach", "project", "detached HEAD"},
		{"shallow", two + "git clone -q --depth 1 file://$PWD ../new", "new", "applied to main"},
		{"worktree", "git worktree add -q ../new", "new", "applied to new"},
		{"borrowing", "git clone -q --shared . ../new", "new", "applied to main"},
		{"SHA-256", "git init -q --object-format=sha256 ../new; cd ../new; " + two, "new", "applied to main"},
		{"signing", `ssh-keygen -q -t ed25519 -N '' -f ~/key; git config gpg.format ssh; git config user.signingkey ~/key
			git config commit.gpgsign true; git config merge.verifySignatures true; ` + two, "project",
			"applied to main"},
		{"odd characters", `d=$(printf '../a b:c,d"\\é\n$x'); git clone -q . "$d"; cd "$d"; mkdir node_modules; ` +
			`echo x >"$(printf -- '-\377 *\t')"; git add -A; ` + two,
			"a b:c,d\"\\é\n$x", "applied to main"},
		{"sparse and partial",
			`mkdir far; echo far >far/f; git add -A; git commit -qm far; git config uploadpack.allowFilter true
			git clone -q --sparse --filter=blob:none file://$PWD ../new; git -C ../new remote set-url origin /gone`,
			"new", "applied to main"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t)
			w.sh(c.setUp)
			w.dir = w.inHome(c.dir)
			code := 0
			if c.name == "detached" {
				code = 4
			}
			w.run(change("b.txt", "work"), fakemodel.Run("sh", "-ec", "echo x >>b.txt; git stash -q; "+
				"git stash pop -q; git diff --stat; git checkout -q b.txt; git log --oneline")).want(code, c.words)
			w.has(w.results()[1], "Exit status 0", "b.txt | 1 +", "Add work")
			same(w, "the work", w.sh("git show refs/chock/"+w.newest().ID+
				":b.txt; git status --short | grep -v node_modules || true; git fsck --no-dangling"), "work")
		})
	}
}

func TestSubmodules(t *testing.T) {
	w := newWorld(t)
	w.sh(`git config --global protocol.file.allow always
		for name in inner lib; do git init -q ~/$name; echo $name >~/$name/file; done
		cd ~/inner; git add -A; git commit -qm inner
		cd ~/lib; git submodule -q add ~/inner; git add -A; git commit -qm lib
		cd ~/project; git submodule -q add ~/lib deps/lib; git submodule -q add ~/inner unused; git commit -qm submodules
		git submodule -q update --init --recursive; git submodule -q deinit unused
		git -C deps/lib remote set-url origin https://user:planted@example.com/x`)
	w.run(fakemodel.Run("sh", "-ec", "cat deps/lib/file deps/lib/inner/file; git status --short; "+
		"git submodule update deps/lib; ! grep -r planted .git"), change("a.txt", "four")).want(0, "applied")
	same(w, "the result", w.results()[0], "Exit status 0.\nlib\ninner\n")

	w.run(fakemodel.Shell("echo more >>deps/lib/inner/file")).want(2, "never committed", "deps/lib")
	w.model.Play(fakemodel.Shell("for dir in deps/lib/inner deps/lib .; " +
		"do git -C $dir commit -qam \"Change $dir\"; done"))
	w.chock("run", "--continue", approve).want(0, "Change deps/lib/inner (in inner) (in deps/lib)",
		"run: git submodule update")
	w.sh("git submodule update --recursive --no-fetch deps/lib")
	same(w, "the work in the submodule", w.read("deps/lib/inner/file"), "inner\nmore\n")
	same(w, "pins", w.sh("git submodule -q foreach --recursive git for-each-ref refs/chock-base"), "")

	w.run(fakemodel.Shell("git init -q own; git -C own commit -q --allow-empty -m x; git add own; git commit -qm own")).
		want(2, "the repository in own")
}

func TestLargeFileStorage(t *testing.T) {
	w := newWorld(t)
	w.need("git-lfs")
	w.sh("git lfs install; git lfs track '*.bin'; seq 5000 >old.bin; seq 9 >kept.bin; git add -A; git commit -qm large")
	w.run(fakemodel.Run("sh", "-ec",
		"tail -1 old.bin; git status --short; rm kept.bin; git checkout -q kept.bin; tail -1 kept.bin"),
		fakemodel.Shell("seq 6000 >old.bin; seq 7000 >new.bin; git add -A; git commit -qm larger")).applied()
	same(w, "the result", w.results()[0], "Exit status 0.\n5000\n9\n")
	same(w, "the project", w.sh("tail -qn1 old.bin new.bin; git status --short; git show HEAD:new.bin | head -c7; "+
		"echo; git lfs fsck"), "6000\n7000\nversion\nGit LFS fsck OK")
	w.run(fakemodel.Shell("seq 3 >new.bin; git commit -qam smaller")).applied()
	same(w, "the file", w.read("new.bin"), "1\n2\n3\n")
}

func TestManySessionsAtOnce(t *testing.T) {
	const sessions = 8
	w := newWorld(t)
	w.write("node_modules/a/index.js", "")
	w.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
		if len(r.Texts(fakemodel.Result)) > 0 {
			return fakemodel.Say("Done.")
		}
		return fakemodel.Shell("name=$(mktemp -up . file-XXXXXX); touch $name ~/.cache/$name node_modules/a/$name; " +
			"git add -A; git commit -qm $name")
	})
	var all []*process
	for i := range sessions {
		all = append(all, w.launch("run", approve, fmt.Sprint("task ", i)))
	}
	w.sh("git gc -q --prune=2.weeks.ago || true")
	applied := 0
	for _, p := range all {
		if strings.Contains(p.wait().want(0).output(), "applied to main") {
			applied++
		}
	}
	same(w, "refs", w.sh("git for-each-ref refs/chock | wc -l"), fmt.Sprint(sessions))
	same(w, "sessions applied", applied, sessions)
	same(w, "the project", w.sh("ls file-* | wc -l; git status --short --untracked-files=no; git fsck --no-dangling"),
		fmt.Sprint(sessions))
}
