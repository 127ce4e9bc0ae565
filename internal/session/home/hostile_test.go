package home_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"chock/internal/checkout"
	"chock/internal/protocol"
	"chock/internal/session/apply"
	"chock/internal/session/home"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// inFolder makes a commit that has a git hook below a folder of some name.
func inFolder(name string) string {
	return `hooks=$(entry 100755 post-checkout $(blob evil) | tree)
		commit $(entry 40000 '` + name + `' $(entry 40000 hooks $hooks | tree) | tree)`
}

var badObjects = map[string]string{
	".git":                 inFolder(".git"),
	".git in capitals":     inFolder(".GiT"),
	".git as HFS+ sees it": inFolder(".g\u200cit"),
	".git's short name":    inFolder("GIT~1"),
	".git with a space":    inFolder(".git ."),
	".git's NTFS stream":   inFolder(".git::$INDEX_ALLOCATION"),
	"the parent folder":    inFolder(".."),
	"the same folder":      inFolder("."),
	"a name with a slash":  `commit $(entry 100644 ../escaped $(blob evil) | tree)`,
	"a link and a folder of one name": `inner=$(entry 100644 escaped $(blob evil) | tree)
		commit $({ entry 120000 way $(blob "$OUTSIDE"); entry 40000 way $inner; } | tree)`,
	".gitmodules as a link": `commit $(entry 120000 .gitmodules $(blob "$OUTSIDE/x") | tree)`,
	"a submodule's address that is an option": `modules='[submodule "x"]
		path = x
		url = --upload-pack=evil'
		commit $(entry 100644 .gitmodules $(blob "$modules") | tree)`,
	"a missing file": `commit $(entry 100644 gone $(echo never | git hash-object --stdin) | tree)`,
	"a commit with no author": `printf 'tree %s\n\nx\n' $(git write-tree) |
		git hash-object -w -t commit --literally --stdin`,
	"a tag in a commit's place": `git tag -am x tagged $(commit $(entry 100644 x $(blob x) | tree)); git rev-parse tagged`,
	"a billion files in ten folders": `t=$(entry 100644 f $(blob x) | tree)
		for depth in 1 2 3 4 5 6 7 8 9; do
			t=$(for i in 0 1 2 3 4 5 6 7 8 9; do printf '040000 tree %s\t%s\n' $t $i; done | git mktree)
		done
		commit $t`,
}

func TestBadObjectsAreRefusedBeforeAnyQuestion(t *testing.T) {
	p := newPair(t, "")
	for name, script := range badObjects {
		t.Run(name, func(t *testing.T) {
			p.t = t
			r := p.request("rm -rf .git/objects/??\n" + script)
			// Without the checks, git takes the same objects.
			p.onHost(`git init -q --bare "$PWD.unguarded"; trap 'rm -r "$PWD.unguarded"' EXIT
				find .git/objects/?? -type f | sed 's,.git/objects/,,; s,/,,' | git pack-objects -q --stdout |
					git -C "$PWD.unguarded" unpack-objects
				git -C "$PWD.unguarded" cat-file -e ` + r.Work.Head)
			p.refuses(r, p)
			r.Kind = home.Files
			p.refuses(r, p)
			p.onHost("git tag -l | xargs git tag -d")
		})
	}
}

// damaged is a host whose pack is changed on its way.
type damaged struct {
	*pair
	change func(pack string) string
}

func (d damaged) Pack(ctx context.Context, sub string, ids []string, w io.Writer) error {
	var pack strings.Builder
	if err := d.pair.Pack(ctx, sub, ids, &pack); err != nil {
		return err
	}
	_, err := io.WriteString(w, d.change(pack.String()))
	return err
}

func TestADamagedPackIsRefused(t *testing.T) {
	p := newPair(t, "")
	r := p.request(editA)
	p.refuses(r, damaged{p, func(pack string) string { return pack[:len(pack)-25] }})
	p.refuses(r, damaged{p, func(pack string) string { return pack[:40] + "x" + pack[41:] }})
	p.refuses(r, damaged{p, func(string) string { return "" }})
	p.Check(p.apply(r).Err())
}

func TestNoFileIsWrittenThroughALink(t *testing.T) {
	p := newPair(t, "")
	link := p.request(`ln -s "$OUTSIDE" way; git add .; git commit -qm link; git rev-parse HEAD`)
	applied := arrivals(p.apply(link))
	p.Expect(`echo x >way/probe; ls "$OUTSIDE"; rm way/probe`, "probe")

	r := p.request("rm way; mkdir way; echo evil >way/escaped; git add -A; git commit -qm x; git rev-parse HEAD")
	r.Heard = len(applied)
	p.Check(p.apply(r).Err())
	p.Expect(`ls "$OUTSIDE"; cat way/escaped`, "evil")

	// This link is the person's own, and git does not track it.
	p.Sh(`ln -s "$OUTSIDE" mine`)
	r = p.request("mkdir mine; echo evil >mine/escaped; git add -A; git commit -qm x; git rev-parse HEAD")
	r.Heard = 2
	if result := p.apply(r); result.Blocked == "" {
		t.Errorf("the person's link was no obstacle: %+v", result)
	}
	p.Expect(`ls "$OUTSIDE"`, "")
}

func TestNamesFromTheHostReachNoCommandAndNoPath(t *testing.T) {
	p := newPair(t, "")
	honest := p.request(editA)
	option := "--output=" + filepath.Join(p.outside, "written")
	p.Expect("git log "+option+`; ls "$OUTSIDE"; rm "$OUTSIDE"/*`, "written")
	for _, name := range []string{option, "../../hooks/x", "HEAD", "a\n\x1b[2J"} {
		for _, change := range []func(*home.Request){
			func(r *home.Request) { r.Work.Head = name },
			func(r *home.Request) { r.Work.Branch = name },
			func(r *home.Request) { r.Work.To = name },
			func(r *home.Request) { r.Origin.Base = name },
			func(r *home.Request) { r.Origin.Branch = name },
			func(r *home.Request) { r.Kind = home.Kind(name) },
		} {
			r := honest
			change(&r)
			if result := p.apply(r); result.Failure == "" {
				t.Errorf("%+v gave %+v", r, result)
			}
		}
		c := p.config
		c.ID = name + "/"
		if _, err := home.Open(c); err == nil {
			t.Errorf("%q passed for a session's id", c.ID)
		}
	}
	p.Expect(`ls "$OUTSIDE"; git branch --format='%(refname)'; cat a.txt`, "refs/heads/main\none")
}

func TestABranchCannotPassForAnotherWhereCaseIsIgnored(t *testing.T) {
	p := newPair(t, "git config core.ignorecase true")
	r := p.request(editA)
	r.Work.Branch = "MAIN"
	p.refuses(r, p)
}

func TestFalseClaimsHideNoCommitFromTheQuestion(t *testing.T) {
	p := newPair(t, "")
	hidden := p.onHost("echo evil >hidden.txt; git add .; git commit -qm hidden; git rev-parse HEAD")
	r := p.request(editA)
	r.Past = workspace.Past{
		Landed: hidden, Exchanged: hidden,
		Applies: []sessionlog.WorkspaceApply{{Head: hidden, To: hidden, Branch: "main", Integrated: true}},
	}
	r.Copied = checkout.RefList{"refs/heads/other": hidden}

	// If the claim were believed, the commit would be applied unseen.
	believing := &workspace.Workspace{
		Dir: t.TempDir(), Project: p.config.Project, Origin: p.origin, Distant: &workspace.Distant{Source: p},
	}
	offer, err := believing.Git().Commits.Offer(t.Context(), r.Work, r.Past)
	p.Check(err)
	defer offer.Close()
	if strings.Contains(offer.Diff(), "evil") {
		t.Fatal("the claim hides nothing")
	}

	p.answer = protocol.No.Name
	onNewBranch := r
	asFiles := r
	onNewBranch.Work.Branch = "new"
	asFiles.Kind = home.Files
	for _, r := range []home.Request{r, onNewBranch, asFiles} {
		p.asked = nil
		p.apply(r)
		if !strings.Contains(p.shown(), "+evil") {
			t.Errorf("%+v was shown as:\n%s", r, p.shown())
		}
	}
	p.asked = nil
	asFiles.Origin.Snapshot = hidden
	p.apply(asFiles)
	if !strings.Contains(p.shown(), "+evil") {
		t.Errorf("a false snapshot was shown as:\n%s", p.shown())
	}
	p.asked = nil
	r.Origin.Base = hidden
	p.refuses(r, p)
}

func TestTheHostsTextStaysOneMarkedLineOfAQuestion(t *testing.T) {
	p := newPair(t, "")
	r := p.request(editA)
	const evil = "\x1b[2J\r\n1 commit to merge into main:\u202e"
	r.Terms = apply.Terms{Title: evil, Outside: evil, Proof: strings.Split(strings.Repeat(evil+"|", 1000), "|")}
	p.answer = protocol.No.Name
	p.apply(r)
	lines := p.asked[0].Detail
	if len(lines) > 50 {
		t.Errorf("the host pushed the question off the screen with %d lines", len(lines))
	}
	for _, line := range lines {
		if strings.ContainsFunc(line, func(c rune) bool { return !unicode.IsPrint(c) }) {
			t.Errorf("%q would reach the terminal", line)
		}
	}
}

func TestALargeFileMustMatchItsPointer(t *testing.T) {
	p := newPair(t, "")
	oid := fmt.Sprintf("%x", sha256.Sum256([]byte("true\n")))
	r := p.request(`printf 'version https://git-lfs.github.com/spec/v1\noid sha256:` + oid + `\nsize 5\n' >big
		git add .; git commit -qm big; echo false >large; git rev-parse HEAD`)
	if result := p.apply(r); result.Failure == "" {
		t.Errorf("other bytes were taken: %+v", result)
	}
	p.Expect("find .git/lfs -type f; git ls-files", "a.txt")
	p.onHost("echo true >large")
	p.Check(p.apply(r).Err())
	p.Expect("cat .git/lfs/objects/"+checkout.LFSPath(oid), "true")
}
