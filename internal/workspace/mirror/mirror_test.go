package mirror

import (
	"bytes"
	"encoding/binary"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"chock/internal/checkout"
	"chock/internal/config"
	"chock/internal/workspace"
)

// ends is a laptop's checkout and its mirror.
type ends struct {
	*testing.T
	laptop string
	dirs   config.Dirs
	mirror *Mirror
	// sent is all that the last send wrote.
	sent string
}

func newEnds(t *testing.T, script string) *ends {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	e := &ends{T: t, laptop: t.TempDir(), dirs: config.Dirs{Data: t.TempDir() + "/chock"}}
	e.sh(e.laptop, `git config --global user.name Tester; git config --global user.email t@example.com
		git config --global init.defaultBranch main; `+script)
	return e
}

func (e *ends) check(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

func (e *ends) sh(dir, script string) string {
	e.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		e.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// send brings the mirror up to date, and returns how many objects that took.
func (e *ends) send(withEdits bool) int {
	e.Helper()
	project, err := workspace.FindProject(e.laptop)
	e.check(err)
	e.check(project.Survey())
	name, err := NameOf(project, "laptop")
	e.check(err)
	e.mirror, err = At(e.dirs, name)
	e.check(err)
	has, err := e.mirror.Holdings()
	e.check(err)
	head, branch, err := project.Head()
	e.check(err)
	var snapshot string
	if withEdits {
		snapshot, err = project.Snapshot(head)
		e.check(err)
	}
	state, err := Describe(project, "ID", head, branch, snapshot)
	e.check(err)
	state.Conflict, err = project.Conflict()
	e.check(err)
	var pack bytes.Buffer
	e.check(Pack(project, state, has, &pack))
	e.sent = pack.String()
	objects := binary.BigEndian.Uint32(pack.Bytes()[strings.Index(e.sent, "PACK")+8:])
	e.check(e.mirror.Receive(&pack))
	e.check(e.mirror.Set(state))
	return int(objects)
}

func (e *ends) agree(script string) {
	e.Helper()
	if here, there := e.sh(e.laptop, script), e.sh(e.mirror.Root, script); here != there {
		e.Fatalf("%s\non the laptop:\n%s\non the host:\n%s", script, here, there)
	}
}

const everything = `git for-each-ref refs/heads refs/tags; git symbolic-ref -q HEAD || git rev-parse HEAD
	git status --porcelain; git diff; git diff --cached; git fsck --no-dangling 2>&1 | grep -v notice || true`

func TestTheMirrorFollowsEachChange(t *testing.T) {
	e := newEnds(t, "git init -q")
	for _, change := range []string{
		"true",
		"echo early >early",
		"mkdir d; echo one >d/a; echo two >b; git add .; git commit -qm first; git tag -am v1 v1; git branch topic",
		"echo edit >>b; echo staged >s; git add s; echo more >>s; echo new >new; rm early",
		"git add -A; git commit -qm second; echo other >other",
		"rm other; git branch -D topic; git branch topic/below; git branch \"$(printf 'caf\\351')\"",
		"git rm -rq d; echo file >d; git add d; git commit -q --amend -m rewritten",
		"git checkout -q --detach v1",
		"git checkout -q --orphan fresh; git rm -rfq .",
	} {
		e.sh(e.laptop, change)
		e.send(true)
		e.agree(everything)
	}
}

func TestOnlyWhatIsMissingAndSharedTravels(t *testing.T) {
	e := newEnds(t, `git init -q; seq 1000 >a; echo .env >.gitignore; git add .; git commit -qm first
		echo private-stash >>a; git stash -q; echo private-env >.env; echo private-edit >>a
		echo '.{}' >chock.zon; mkdir .claude
		echo '{"env":{"KEY":"private-key"},"permissions":{"deny":["Bash(rm)"]}}' >.claude/settings.local.json`)
	e.send(false)
	const all = "git cat-file --batch-all-objects --batch; find . -name .git -prune -o -type f -exec cat {} +"
	if there := e.sh(e.mirror.Root, all); strings.Contains(there, "private-") || !strings.Contains(there, "Bash(rm)") {
		t.Fatalf("the host has:\n%s", there)
	}
	e.agree("cat chock.zon")
	if again := e.send(false); again != 0 {
		t.Fatalf("%d objects were sent again", again)
	}
	e.sh(e.mirror.Root, "echo installed >.env")
	e.sh(e.laptop, "rm chock.zon; git commit -qam second")
	if sent := e.send(false); sent != 3 {
		t.Fatalf("a commit of one file took %d objects", sent)
	}
	if got := e.sh(e.mirror.Root, "cat .env; test ! -e chock.zon"); got != "installed\n" {
		t.Fatalf("the host's own ignored file has %q", got)
	}
}

func TestAShallowCloneAndItsDeepening(t *testing.T) {
	e := newEnds(t, `git init -q --object-format=sha256 ../origin; cd ../origin
		for n in 1 2 3; do echo $n >a; git add a; git commit -qm $n; done; cd -
		git clone -q --depth=1 "file://$PWD/../origin" .`)
	e.send(false)
	e.agree(everything + "; git log --oneline")
	e.sh(e.laptop, "git fetch -q --unshallow")
	e.send(false)
	e.agree(everything + "; git log --oneline")
}

func TestANameCannotLeaveTheMirrors(t *testing.T) {
	dirs := config.Dirs{Data: t.TempDir() + "/chock"}
	for _, name := range []Name{
		{Key: "..", Folder: "x"}, {Key: "k", Folder: "a/b"}, {Key: "k"}, {Key: "k", Folder: "."},
	} {
		if _, err := At(dirs, name); err == nil {
			t.Errorf("%+v was taken", name)
		}
	}
	if _, err := os.Stat(dirs.Mirrors()); err == nil {
		t.Error("a folder was made")
	}
}

func TestRemotesTravelWithoutTheirLogins(t *testing.T) {
	e := newEnds(t, `git init -q; git commit -q --allow-empty -m first
		git remote add origin https://me:private-token@example.com/a.git; git remote add other ../other
		git update-ref refs/remotes/origin/main HEAD; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main
		git branch -qu origin/main; git config branch.side.remote https://private-token@example.com/b.git`)
	const remotes = "git remote; git symbolic-ref -q refs/remotes/origin/HEAD || :; git config branch.main.merge || :"
	e.send(false)
	e.agree(remotes)
	if config := e.sh(e.mirror.Root, "cat .git/config"); strings.Contains(config, "private-") {
		t.Fatalf("the host has:\n%s", config)
	}
	e.sh(e.laptop, "git remote remove origin")
	e.send(false)
	e.agree(remotes)
}

func TestSubmodulesTravelAtAnyDepth(t *testing.T) {
	e := newEnds(t, `git config --global protocol.file.allow always
		for name in inner outer; do git init -q ../$name; echo $name >../$name/file; git -C ../$name add .; done
		git -C ../inner commit -qm inner; git -C ../outer submodule -q add "$PWD/../inner" deep/inner
		git -C ../outer commit -qm outer; git init -q; git submodule -q add "$PWD/../outer" 'lib/a b'
		git submodule -q update --init --recursive; git commit -qm first`)
	const files = "git status --porcelain; find . -name .git -prune -o -type f -print | sort | xargs -d '\\n' cat"
	for _, change := range []string{
		"true",
		"cd lib/a*; echo more >>file; git commit -qam more; cd -; git commit -qam moved",
		"git submodule -q deinit --all -f",
		"git submodule -q update --init --recursive",
		"git rm -qf lib/a*; git commit -qm gone",
	} {
		e.sh(e.laptop, change)
		e.send(false)
		e.agree(files)
	}
}

func TestLargeFilesTravelOnce(t *testing.T) {
	if !hasGitLFS() && os.Getenv("CHOCK_TEST_ALL") == "" {
		t.Skip("git-lfs is not installed")
	}
	e := newEnds(t, `git init -q; git lfs install >/dev/null; git lfs track '*.bin' >/dev/null
		echo old-large >a.bin; git add .; git commit -qm old; echo new-large >a.bin; git commit -qam new`)
	e.send(false)
	if got := e.sh(e.mirror.Root, "git status --porcelain; cat .git/lfs/objects/*/*/*"); got != "new-large\n" {
		t.Fatalf("the host has %q", got)
	}
	e.send(false)
	if strings.Contains(e.sent, "new-large") {
		t.Fatal("the file was sent again")
	}
}

func TestAParcelThatIsCutShortIsAnError(t *testing.T) {
	e := newEnds(t, "git init -q; git commit -q --allow-empty -m first")
	e.send(false)
	for _, size := range []int{0, 10, 70, len(e.sent) / 2, len(e.sent) - 70, len(e.sent) - 10} {
		if err := e.mirror.Receive(strings.NewReader(e.sent[:size])); err == nil {
			t.Errorf("%d of %d bytes passed for all", size, len(e.sent))
		}
	}
}

func TestAConflictTravelsAndEnds(t *testing.T) {
	e := newEnds(t, `git init -q; echo base >a; git add a; git commit -qm base; git switch -qc side
		echo theirs >a; git commit -qam theirs; git switch -q main; echo ours >a; git commit -qam ours`)
	conflictIn := func(dir string) *checkout.Conflict {
		project, err := workspace.FindProject(dir)
		e.check(err)
		found, err := project.Conflict()
		e.check(err)
		return found
	}
	for _, command := range []string{"merge side", "rebase side", "cherry-pick side", "revert side"} {
		e.sh(e.laptop, "! git "+command)
		e.send(true)
		here := conflictIn(e.laptop)
		if there := conflictIn(e.mirror.Root); here == nil || !reflect.DeepEqual(here, there) {
			t.Errorf("git %s left %+v, and the host has %+v", command, here, there)
		}
		e.agree("cat a; git show :2:a :3:a")
		e.sh(e.laptop, "git "+strings.Fields(command)[0]+" --abort")
	}
	e.send(true)
	e.agree(everything + "; git status")
}
