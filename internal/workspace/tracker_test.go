package workspace_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"chock/internal/testutil/testhome"
	"chock/internal/workspace"
)

// trackedAgent has files of each kind that git treats in its own way, and a tracker that has read them.
func trackedAgent(t *testing.T) (*agent, *workspace.Tracker) {
	h := testhome.New(t)
	h.Sh(`mkdir d; echo kept >d/kept.log; printf 'old\r\n' >d/old.auto; echo left >left; git add .
		git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module; mkdir module
		printf '*.log\nout\n' >.gitignore; printf '*.crlf text eol=crlf\n*.auto text=auto\n' >.gitattributes
		git add .gitignore .gitattributes; git commit -qm kinds`)
	a := newAgent(t, h)
	a.run("git update-index --assume-unchanged left")
	tracker := a.ws.Git().Trees.NewTracker()
	a.compare(tracker, "true")
	return a, tracker
}

// compare runs a script, and checks that the tracker then finds what git does.
func (a *agent) compare(tracker *workspace.Tracker, script string) {
	a.t.Helper()
	a.run(script + "; sleep 0.025") // the changes settle, so that nothing is read again only for being new
	got, err := tracker.State(a.t.Context())
	a.Check(err)
	want, err := a.ws.Git().Trees.State(a.t.Context())
	a.Check(err)
	if got != want {
		a.t.Fatalf("after %q, the tracker's tree lacks this:\n%s", script, a.run("git diff "+got.Tree+" "+want.Tree))
	}
}

func TestATrackerFindsTheTreeThatGitReadsWhole(t *testing.T) {
	a, tracker := trackedAgent(t)
	acts := []string{
		"echo $N >>a.txt", "echo $N >d/kept.log", `printf '%s\r\n' $N >d/old.auto`, `printf 'a\r\n' >d/$N.crlf`,
		"echo $N >left", "echo $N >module/file", "chmod +x a.txt", "ln -sf $N d/link", "mkdir -p out; echo $N >out/x",
		`for name in '[new] *' ' pad ' '"q' 'b\n' "$(printf 'x\ny\t\377')" ':(top)' -n; do echo $N >"./$name"; done`,
		"mkdir -p f/g; echo $N >f/g/h", "rm -f f/g/h", "rm -rf f", "ln a.txt link; echo $N >>link; rm link",
		"rm -f d/kept.log", "rm -rf e; mv d e; mkdir d", "rm -rf e; echo $N >e", "rm -rf e; ln -s d e", "true",
	}
	random := rand.New(rand.NewPCG(1, 4))
	for n := range 2 * len(acts) {
		act := acts[random.IntN(len(acts))]
		if n < len(acts) {
			act = acts[n]
		}
		a.compare(tracker, fmt.Sprintf("N=%d; %s", n, act))
	}
	if refs := a.run("git for-each-ref refs/chock; ls .git/objects/pack .git | grep -e crash -e ^pack- || :"); refs != "" {
		t.Errorf("the tracker left %s", refs)
	}
}

func TestATrackerLeavesTheIndexUnreadForASmallChange(t *testing.T) {
	a, tracker := trackedAgent(t)
	// Git runs this filter whenever it reads a.txt, which is too new for its index to vouch for.
	a.compare(tracker, `echo 'a.txt filter=count' >.git/info/attributes; echo two >a.txt
		git config filter.count.clean 'echo >>/tmp/readings; cat'`)
	a.run("test -s /tmp/readings; rm /tmp/readings; echo new >d/new")
	_, err := tracker.State(t.Context())
	a.Check(err)
	a.run("test ! -e /tmp/readings")
}

func TestAStateIsReadAgainUnlessItIsNewerThanTheLastChange(t *testing.T) {
	a, tracker := trackedAgent(t)
	a.run("echo late >late")
	state, err := tracker.StateSince(t.Context(), time.Now())
	a.Check(err)
	a.run("git cat-file -e " + state.Tree + ":late")
}
