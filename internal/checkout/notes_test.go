package checkout

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"chock/internal/base/fault"
)

func (p *project) tree(revision string) string {
	return p.sh("git rev-parse '" + revision + "^{tree}'")
}

func (p *project) note(revision, line string) {
	p.Helper()
	if err := p.Notes().Add(p.tree(revision), line); err != nil {
		p.Fatal(err)
	}
}

func (p *project) wantNote(revision string, want ...string) {
	p.Helper()
	got, err := p.Notes().Read(p.tree(revision))
	slices.Sort(got)
	if err != nil || !slices.Equal(got, want) {
		p.Fatalf("the note on %s is %q, want %q: %v", revision, got, want, err)
	}
}

func (p *project) push(branch string) error {
	return p.Pusher().Push(p.Context(),
		Push{Remote: "origin", Ref: branchPrefix + branch, Commit: p.sh("git rev-parse " + branch), Notes: true})
}

// withRemote returns a project whose main is on a remote, and that remote.
func withRemote(t *testing.T) (local, remote *project) {
	local = newProject(t, "", "echo two >a")
	remote = &project{T: t}
	remote.Dir = t.TempDir()
	remote.sh("git init -q --bare -b main")
	local.sh("git remote add origin " + remote.Dir + "; git push -q origin main")
	return local, remote
}

func (p *project) clone(options string) *project {
	clone := &project{T: p.T}
	dir := p.TempDir()
	p.sh("git clone -q " + options + " file://" + p.Dir + " " + dir)
	var err error
	if clone.Checkout, err = Find(dir); err != nil {
		p.Fatal(err)
	}
	clone.sh("git config user.name Other; git config user.email other@example.com")
	return clone
}

func TestNotesAreGitsOwn(t *testing.T) {
	p := newProject(t, "", "echo two >a")
	p.sh("git notes --ref=chock add -m theirs main^{tree}")
	p.note("main", "ours")
	p.note("main", "ours")
	p.note("next", "other")
	p.want("git notes --ref=chock show main^{tree}", "theirs\nours")
	p.sh("git notes --ref=chock append -m more next^{tree}; git fsck --strict")
	p.wantNote("next", "more", "other")
}

func TestAPruneWhileANoteIsWrittenLeavesTheRepositoryWhole(t *testing.T) {
	p := newProject(t, "", "echo two >a")
	tree := p.tree("main")
	prune := sync.OnceFunc(func() { p.sh("git prune") })
	fault.Hook = func(step string) error {
		if step == "git mktree" {
			prune()
		}
		return nil
	}
	t.Cleanup(func() { fault.Hook = nil })
	if err := p.Notes().Add(tree, "first"); err == nil {
		t.Error("a note that was pruned counts as stored")
	}
	p.note("main", "second")
	p.sh("git fsck")
	p.wantNote("main", "second")
}

func TestNoWriterLosesItsNote(t *testing.T) {
	p := newProject(t, "", "echo two >a")
	trees := []string{p.tree("main"), p.tree("next")}
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			if err := p.Notes().Add(trees[i%2], fmt.Sprint(i)); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	p.wantNote("main", "0", "2", "4", "6")
	p.wantNote("next", "1", "3", "5", "7")
}

func TestAFullNoteKeepsItsNewestLines(t *testing.T) {
	p := newProject(t, "", "echo two >a")
	half := strings.Repeat("x", MaxNote/2-10)
	for _, first := range []string{"1", "2", "3"} {
		p.note("main", first+half)
	}
	if got, err := p.Notes().Read(p.tree("main")); err != nil || !slices.Equal(got, []string{"2" + half, "3" + half}) {
		t.Errorf("%d lines: %v", len(got), err)
	}
}

func TestAPushSendsTheNotesOfItsCommitsAlone(t *testing.T) {
	p, remote := withRemote(t)
	p.sh("git config --add remote.origin.fetch '+refs/notes/*:refs/notes/*'")
	p.sh("git switch -qc private; echo secret >b; git add b; git commit -qm private")
	p.note("private", "unpublished")
	p.note("next", "published")
	remote.sh("git -c user.name=A -c user.email=a@example.com notes --ref=chock add -m theirs main^{tree}")
	theirs := remote.sh("git rev-parse " + NotesRef)
	if err := p.push("next"); err != nil {
		t.Fatal(err)
	}
	remote.wantNote("next", "published")
	remote.wantNote("main", "theirs")
	remote.want("git rev-parse "+NotesRef+"^", theirs)
	everything := "git cat-file --batch-all-objects --batch | grep -ac -e unpublished -e " + p.tree("private")[2:]
	remote.want(everything+" || true", "0")
	p.wantNote("private", "unpublished")

	// Git's own push of the notes does publish it.
	p.sh("git push -qf origin " + NotesRef)
	remote.sh(everything)
}

func TestARefusedBranchPublishesNoNote(t *testing.T) {
	p, remote := withRemote(t)
	p.note("next", "proof")
	remote.sh(`printf '#!/bin/sh\ntest "$1" != refs/heads/next\n' >hooks/update; chmod +x hooks/update`)
	err := p.push("next")
	if _, onlyNotes := errors.AsType[*NotesError](err); err == nil || onlyNotes {
		t.Fatal(err)
	}
	remote.want("git for-each-ref refs/notes", "")
}

func TestRefusedNotesDoNotHoldUpTheBranch(t *testing.T) {
	p, remote := withRemote(t)
	p.note("next", "proof")
	remote.sh(`printf '#!/bin/sh\ntest "$1" != refs/notes/chock\n' >hooks/update; chmod +x hooks/update`)
	if _, onlyNotes := errors.AsType[*NotesError](p.push("next")); !onlyNotes {
		t.Fatal("the refusal of the notes was not reported")
	}
	remote.wantNote("next")

	remote.sh("rm hooks/update")
	p.sh("git switch -q next; echo three >a; git commit -qam unpushed")
	p.note("next", "unpublished")
	if trees, err := p.Notes().Publish(t.Context(), "origin", p.sh("git rev-parse next")); trees != 1 || err != nil {
		t.Fatal(trees, err)
	}
	remote.wantNote("next", "proof")
	remote.want("git ls-tree -r "+NotesRef+" | wc -l", "1")
}

func TestNotesReachARemoteWithoutAtomicPushes(t *testing.T) {
	p, remote := withRemote(t)
	remote.sh("git config receive.advertiseAtomic false")
	p.note("next", "proof")
	if err := p.push("next"); err != nil {
		t.Fatal(err)
	}
	remote.wantNote("next", "proof")
}

func TestTheNotesOfTheFetchAddressStayThere(t *testing.T) {
	p, upstream := withRemote(t)
	upstream.sh("git -c user.name=A -c user.email=a@example.com notes --ref=chock add -m internal main^{tree}")
	_, fork := withRemote(t)
	p.sh("git remote set-url --push origin " + fork.Dir)
	p.note("next", "proof")
	if err := p.push("next"); err != nil {
		t.Fatal(err)
	}
	fork.wantNote("next", "proof")
	fork.wantNote("next^")
}

func TestClonesPushTheirNotesAtOnce(t *testing.T) {
	_, remote := withRemote(t)
	remote.sh("git config uploadpack.allowFilter true")
	var clones []*project
	for i, options := range []string{"", "--depth=1", "--filter=blob:none"} {
		clone := remote.clone(options)
		clone.sh(fmt.Sprintf("git switch -qc work%d; echo %d >a; git commit -qam work", i, i))
		clone.note("HEAD", fmt.Sprint("proof ", i))
		clones = append(clones, clone)
	}
	var pushes sync.WaitGroup
	for i, clone := range clones {
		pushes.Go(func() {
			if err := clone.push(fmt.Sprint("work", i)); err != nil {
				t.Error(err)
			}
		})
	}
	pushes.Wait()
	for _, clone := range clones {
		clone.sh("git fetch -q origin 'refs/heads/*:refs/remotes/origin/*'")
		if found, err := clone.Notes().Fetch(t.Context(), "origin"); !found || err != nil {
			t.Fatal(found, err)
		}
		for i := range clones {
			clone.wantNote(fmt.Sprint("origin/work", i), fmt.Sprint("proof ", i))
		}
	}
}
