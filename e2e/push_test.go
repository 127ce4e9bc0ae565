package e2e

import (
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakeforge"
	"chock/internal/testutil/fakemodel"
)

const (
	allowPush  = "--policy-rule=git.push=allow"
	allowFetch = "--policy-rule=git.fetch=allow"
	// remoteToken is in the remote's address, as a CI checkout has it.
	remoteToken = "remote-t0ken-9f3a71c2"
)

// withRemote gives the project a real bare remote, under the address of a repository at a stand-in forge.
func (w *world) withRemote() *fakeforge.Server {
	address := "https://x:" + remoteToken + "@github.com/" + fakeforge.Path + ".git"
	w.sh(`git clone -q --bare . ~/remote.git; git remote add origin ` + address + `
git config --global url.$HOME/remote.git.insteadOf ` + address + `; git fetch -q; git branch -qu origin/main`)
	forge := fakeforge.Start()
	w.Cleanup(forge.Close)
	forge.HasBranch = func(branch string) bool { return w.onRemote(branch) != "" }
	w.setenv("CHALK_FORGE_URL="+forge.URL, "GITHUB_TOKEN="+fakeforge.Token)
	return forge
}

// onRemote returns the subject of a branch's last commit there, or "".
func (w *world) onRemote(branch string) string {
	return w.sh("git -C ~/remote.git for-each-ref --format='%(subject)' refs/heads/" + branch)
}

const pushTopic = "git switch -qc topic; echo b >b.txt; git add .; git commit -qm Topic && git push -u origin topic"

func TestTheAgentsPushIsOneQuestionAndNoCredentialIsInside(t *testing.T) {
	w := newWorld(t)
	w.withRemote()
	w.run(fakemodel.Shell(pushTopic)).want(0)
	w.has(w.results()[0], "git.push was refused")
	same(w, "the remote", w.onRemote("topic"), "")
	w.sh("git branch -qD topic")

	w.model.Play(fakemodel.Shell(pushTopic +
		" && git status -sb; env; git config -l; grep -r t0ken .git /run/chock/git"))
	w.onTerminal(binary(), "run", approve, "push it").answer("Push?", "y\n").end().
		want(0, "1 commit to push to topic on origin")
	same(w, "the remote", w.onRemote("topic"), "Topic")
	same(w, "questions", len(logged[sessionlog.ApprovalAsk](w)), 1)
	w.has(w.results()[0], "topic...origin/topic", "github.com/acme/shop")
	w.lacks(w.results()[0]+w.read(w.newest().Path), remoteToken, fakeforge.Token)
}

func TestAForcePushIsItsOwnActionAndHasALease(t *testing.T) {
	w := newWorld(t)
	w.withRemote()
	const allowForce = "--policy-rule=git.force_push=allow"
	force := func(flags ...string) {
		w.model.Play(fakemodel.Shell("git commit -q --amend -m Amended && git push --force; git reset -q main@{1}"))
		w.chock(append([]string{"run", "force it", allowPush}, flags...)...).want(0)
	}
	before := w.onRemote("main")
	force()
	w.has(w.results()[0], "git.force_push was refused")
	same(w, "the remote", w.onRemote("main"), before)

	w.sh("cd ~/remote.git; git update-ref refs/heads/main $(git commit-tree -p main -m Colleague main^{tree})")
	force(allowForce)
	w.has(w.results()[0], "has moved")
	same(w, "the remote", w.onRemote("main"), "Colleague")

	w.sh("git pull -q")
	w.sh("echo b >b.txt; git add .; git commit -qm Mine; git push -q")
	force(allowForce)
	same(w, "the remote", w.onRemote("main"), "Amended")
}

func TestAPushPassesTheProjectsChecks(t *testing.T) {
	w := newWorld(t)
	w.withRemote()
	push := func(script string) string {
		w.model.Play(fakemodel.Shell(script +
			"; git add .; git commit -qm Work; git push --no-verify origin HEAD:work"))
		w.chock("run", allowPush, "push")
		return w.results()[0]
	}
	w.has(push("mkdir -p .github/workflows; echo x >.github/workflows/ci.yml"), "needs a person's yes")
	w.sh(`printf '#!/bin/sh\n! grep -l TODO *.txt\n' >.git/hooks/pre-push; chmod +x .git/hooks/pre-push`)
	w.has(push("echo TODO >b.txt; rm .git/hooks/pre-push"), "the pre-push hook refuses")
	same(w, "the remote", w.onRemote("work"), "")
	push("echo done >b.txt")
	same(w, "the remote", w.onRemote("work"), "Work")
}

func TestTheHostFetchesForTheAgent(t *testing.T) {
	w := newWorld(t)
	w.withRemote()
	w.commit("chock.zon", `.{ .deny_read = .{ "key.pem" } }`)
	w.sh(`git push -q; git clone -q ~/remote.git ~/other; cd ~/other; echo new >new.txt; echo hidden-key >key.pem
git add .; git commit -qm Upstream; git push -q`)
	const look = "git fetch && git show origin/main"
	w.run(fakemodel.Shell(look)).want(0)
	w.has(w.results()[0], "git.fetch was refused")

	w.model.Play(fakemodel.Shell(look))
	w.chock("run", allowFetch, "look").want(0)
	w.has(w.results()[0], "Upstream", "+new")
	w.lacks(w.results()[0], "hidden-key")
	same(w, "the person's own tracking branch", w.sh("git log -1 --format=%s origin/main"), "Upstream")
}

func TestThePRFlagOpensARequestFromABranchOfItsOwn(t *testing.T) {
	w := newWorld(t)
	forge := w.withRemote()
	before := w.onRemote("main")
	w.model.Play(fakemodel.Shell("echo b >b.txt; git add .; git commit -qm 'Add b'"))
	w.chock("run", "--pr", "add b").want(3)
	same(w, "requests", len(forge.Requests()), 0)

	w.chock("workspace", "apply", "--pr", allowPush).want(0)
	request := forge.Requests()[0]
	same(w, "the request", request.Title+" into "+request.Base, "Add b into main")
	same(w, "its branch", w.onRemote(request.Head), "Add b")
	same(w, "main", w.onRemote("main")+w.sh("git log -1 --format=%s"), before+before)
}

func TestThePRCommandUpdatesItsRequest(t *testing.T) {
	w := newWorld(t)
	forge := w.withRemote()
	w.sh("git switch -qc feature")
	w.model.Play(change("b.txt", "b"), fakemodel.Say("First."), change("c.txt", "c"), fakemodel.Say("Second."))
	w.fullScreen(allowPush, approve).says("go", "First.").says("/pr Add letters", "opened its pull request").
		says("more", "Second.").says("/pr", "updated its pull request").keys(ctrlD).ends(0)
	same(w, "requests", len(forge.Requests()), 1)
	same(w, "the title", forge.Requests()[0].Title, "Add letters")
	same(w, "the remote", w.sh("git -C ~/remote.git rev-parse feature"), w.sh("git rev-parse feature"))
}

func TestCommitsAreSignedOutsideForAPushAndAnApplyAlike(t *testing.T) {
	w := newWorld(t)
	w.need("ssh-keygen")
	w.withRemote()
	w.sh(`ssh-keygen -q -t ed25519 -N '' -f ~/key; echo "* $(cat ~/key.pub)" >~/signers; git config gpg.format ssh
git config user.signingkey ~/key; git config commit.gpgsign true; git config gpg.ssh.allowedSignersFile ~/signers`)
	w.model.Play(fakemodel.Shell(pushTopic), change("c.txt", "c"), fakemodel.Shell("git push"))
	w.chock("run", allowPush, approve, "push twice").want(0)
	same(w, "the signatures", w.sh("git log --format=%G? main..topic | xargs"), "G G")
	same(w, "the remote", w.sh("git -C ~/remote.git rev-parse topic"), w.sh("git rev-parse topic"))

	w.sh("mv ~/key ~/gone")
	w.run(change("d.txt", "d")).want(4, "signing failed")
}

func TestARequestThatCannotBeOpenedIsRefusedBeforeTheWork(t *testing.T) {
	w := newWorld(t)
	w.sh("git clone -q --bare . ~/remote.git; git remote add origin ~/remote.git")
	for _, kind := range []string{"", "none"} {
		w.setenv("CHALK_FORGE=" + kind)
		w.chock("run", "--pr", "work").want(1, "GitHub or GitLab")
	}
}
