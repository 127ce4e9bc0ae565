package e2e

import (
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
	"chock/internal/testutil/sshd"
)

// These tests are about the laptop's side of a session on another machine.

func TestTheClientNeedsNoUserNamespaceAndNoProc(t *testing.T) {
	l := newLaptop(t)
	l.need("unshare")
	likeAMac := func(args ...string) *process {
		const script = `echo 0 >/proc/sys/user/max_user_namespaces; mount -t tmpfs none /proc; exec "$@"`
		return l.start(l.command(append([]string{"unshare", "-Urm", "sh", "-ec", script, "-", binary()}, args...)...)).
			wait()
	}
	likeAMac("exec", "--", "true").want(2, "creating namespaces")
	l.write("a.txt", "edited\n")
	l.model.Play(fakemodel.Shell("cp a.txt b.txt; git add b.txt; git commit -qm Copy"))
	likeAMac("run", "--on", sshd.Host, "--send-key", "--allow-dirty", approve, "copy it").applied()
	same(l.world, "the checkout", l.sh("git show HEAD:b.txt; git status --short"), "edited\n M a.txt")
	for _, args := range [][]string{
		{"sessions", "verify"}, {"sessions", "show"}, {"usage"},
		{"trust"}, {"policy", "explain", "git.push"}, {"models"},
	} {
		likeAMac(args...).want(0)
	}
}

func TestAHostsSessionFetchesAndPushesThroughTheLaptop(t *testing.T) {
	l := newLaptop(t)
	forge := l.withRemote()
	l.sh(`git clone -q ~/remote.git ~/other; cd ~/other; git commit -q --allow-empty -m Upstream; git push -q`)
	l.sh(`git switch -qc feature; printf '#!/bin/sh\n! grep -l TODO *.txt\n' >.git/hooks/pre-push
		chmod +x .git/hooks/pre-push`)
	l.model.Play(fakemodel.Shell("git fetch -q && git log -1 --format=%s origin/main"),
		change("b.txt", "TODO"), fakemodel.Shell("git push origin HEAD:early"),
		fakemodel.Shell("echo b >b.txt; git commit -qam Done; git push origin HEAD:early"), fakemodel.Say("Ready."))
	const isOpen = "yes for the rest of this session"
	s := l.fullScreen("--on", sshd.Host, "--send-key", allowFetch, approve).
		keys("go\r").shows("1 commit to push", isOpen).keys("y")
	s.shows("2 commits to push", isOpen).keys("y").shows("Ready.", atRest)
	l.has(l.results()[0], "Upstream")
	l.has(l.results()[2], "the pre-push hook refuses")
	same(l.world, "the remote", l.onRemote("early"), "Done")

	s.keys("/pr Add a letter\r").shows("its title is", isOpen).keys("y").
		shows("opened its pull request", atRest).keys(ctrlD).ends(0)
	same(l.world, "the title", forge.Requests()[0].Title, "Add a letter")
	same(l.world, "the remote", l.sh("git -C ~/remote.git rev-parse feature"), l.sh("git rev-parse feature"))
	same(l.world, "the pushes in the log", len(logged[sessionlog.RemotePush](l.world)), 2)
	same(l.world, "the host has the remote's token", l.hostHas(remoteToken), false)
	l.verified()
}

func TestSubmodulesAndLargeFilesGoToAHostAndComeBack(t *testing.T) {
	l := newLaptop(t)
	l.need("git-lfs")
	l.sh(`git init -q ~/lib; echo inner >~/lib/file; git -C ~/lib add .; git -C ~/lib commit -qm Inner
		git -c protocol.file.allow=always submodule -q add ~/lib lib; git lfs install; git lfs track '*.bin'
		echo large >a.bin; git add .; git commit -qm Both`)
	l.model.Play(fakemodel.Shell(`cat a.bin lib/file >b.bin; echo more >>lib/file; git -C lib commit -qam More
		git add .; git commit -qm Work`))
	l.runOn(approve, "use both").applied()
	same(l.world, "the large file", l.sh("cat b.bin; git show HEAD:b.bin | head -c 7"), "large\ninner\nversion")
	same(l.world, "the submodule", l.sh("git -C lib show $(git rev-parse HEAD:lib):file"), "inner\nmore")
}

func TestAConflictGoesToAHostAndComesBackResolved(t *testing.T) {
	l := newLaptop(t)
	l.sh(`git switch -qc side; echo theirs >a.txt; git commit -qam Theirs; git switch -q main
		echo ours >a.txt; git commit -qam Ours; git rebase side >/dev/null 2>&1 || true; echo unshared-words >notes.txt`)
	l.model.Play(fakemodel.Shell("git show :2:a.txt :3:a.txt >both; mv both a.txt"))
	l.runOn(approve, "resolve it").want(0, "git rebase --continue")
	same(l.world, "the file", l.read("a.txt"), "theirs\nours\n")
	same(l.world, "the host has the other edit", l.hostHas("unshared-words"), false)
	l.sh("git add a.txt && GIT_EDITOR=true git rebase --continue")
}
