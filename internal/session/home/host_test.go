package home_test

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/protocol"
	"chock/internal/runenv"
	"chock/internal/session/home"
	"chock/internal/testutil/testhome"
	"chock/internal/workspace"
)

const sessionID = "01TESTSESSION0000000000000"

// pair is a person's checkout, and a stand-in for a host: a clone in which the test makes any objects that it likes.
type pair struct {
	*testhome.Home
	t      *testing.T
	config home.Config
	origin workspace.Origin
	// host is the clone's folder, and outside a folder that no apply may write.
	host, outside string
	// answer is what the person says, and asked what they were asked.
	answer string
	asked  []protocol.Question
	// whileAsked, if set, runs once before an answer.
	whileAsked func()
	// logged holds the events that the host got in the middle of a request, and sinkErr is its answer to them.
	logged  []home.Event
	sinkErr error
}

// newPair runs a script in the project, and then sends the project to the host.
func newPair(t *testing.T, setUp string) *pair {
	t.Helper()
	p := &pair{Home: testhome.New(t), t: t, answer: protocol.Yes.Name, host: t.TempDir(), outside: t.TempDir()}
	t.Setenv("OUTSIDE", p.outside)
	p.Sh(setUp + "\ngit clone -q --no-local . " + p.host)
	project := p.Project()
	p.Check(runenv.Survey(p.Dirs, p.Operator, project, config.Project{}))
	p.config = home.Config{
		Dir: t.TempDir(), ID: sessionID, Project: project, Mode: config.Merge, Screen: p, Approver: p,
	}
	var err error
	p.origin.Base, p.origin.Branch, err = project.Head()
	p.Check(err)
	refs, err := project.Refs().List()
	p.Check(err)
	p.Check(p.open().Sent(p.origin, refs))
	return p
}

// open stands for a new process on the laptop.
func (p *pair) open() *home.Home {
	p.t.Helper()
	h, err := home.Open(p.config)
	p.Check(err)
	return h
}

// rawObjects has shell functions that write objects which git's own commands would refuse to make.
const rawObjects = `blob() { printf %s "$1" | git hash-object -w --stdin; }
entry() { printf "$1 $2\\0"; printf %s "$3" | perl -ne 'print pack "H*", $_'; }
tree() { git hash-object -w -t tree --literally --stdin; }
commit() { git commit-tree -p HEAD -m work "$1"; }
`

// onHost runs a script in the host's clone.
func (p *pair) onHost(script string) string {
	p.t.Helper()
	return p.Sh("cd " + p.host + "\n" + rawObjects + script)
}

// request offers the commit that a script on the host prints, as an honest host would.
func (p *pair) request(script string) home.Request {
	p.t.Helper()
	work := workspace.Work{Head: p.onHost(script), Branch: p.origin.Branch}
	return home.Request{Kind: home.Commits, Work: work, Origin: p.origin}
}

func (p *pair) apply(r home.Request) home.Result {
	p.t.Helper()
	result, err := p.open().Apply(p.t.Context(), r, p)
	p.Check(err)
	return result
}

// state describes all that an apply could change.
func (p *pair) state() string {
	p.t.Helper()
	return p.Sh(`git for-each-ref; git count-objects; git status --porcelain --ignored; git ls-files -s
		cat .git/config .git/HEAD; ls -A .git/hooks .. "$OUTSIDE"`)
}

// refuses checks that a request fails before anyone is asked, and leaves no trace.
func (p *pair) refuses(r home.Request, host home.Host) {
	p.t.Helper()
	before := p.state()
	result, err := p.open().Apply(p.t.Context(), r, host)
	p.Check(err)
	if result.Failure+result.Blocked == "" || len(p.asked) > 0 {
		p.t.Errorf("the result is %+v, after %d questions", result, len(p.asked))
	}
	if after := p.state(); after != before {
		p.t.Errorf("the checkout was:\n%s\nand is:\n%s", before, after)
	}
	if left, _ := os.ReadDir(filepath.Join(p.config.Dir, sessionID)); len(left) > 0 {
		p.t.Errorf("%s was left behind", left[0].Name())
	}
}

func (p *pair) rule(action string, decision policy.Decision) {
	rule := policy.Rule{Action: policy.Pattern(action), Decision: decision}
	p.config.Policy.Flags = append(p.config.Policy.Flags, rule)
}

// shown returns all that the person has had before them.
func (p *pair) shown() (all string) {
	for _, q := range p.asked {
		all += strings.Join(q.Detail, "\n") + "\n" + q.Diff
	}
	return all
}

// Pack sends every object that the host has made, so that it need not read the bad ones.
func (p *pair) Pack(ctx context.Context, _ string, _ []string, w io.Writer) error {
	const script = `find .git/objects/?? -type f | sed 's,.git/objects/,,; s,/,,' | git pack-objects -q --stdout`
	cmd := exec.CommandContext(ctx, "sh", "-c", script)
	cmd.Dir = p.host
	cmd.Stdout = w
	return cmd.Run()
}

// LFS sends the host's file "large", whatever is asked for.
func (p *pair) LFS(_ context.Context, _, _ string, w io.Writer) error {
	content, _ := os.ReadFile(filepath.Join(p.host, "large"))
	_, err := w.Write(content)
	return err
}

// Call notes the events, and fails if the audit sink is down.
func (p *pair) Call(_ context.Context, call home.Call) (string, error) {
	p.logged = append(p.logged, call.Events...)
	return "", p.sinkErr
}

func (*pair) Activity(string) {}
func (*pair) Info(string)     {}
func (*pair) Warn(string)     {}
func (*pair) Show([]string)   {}
func (*pair) Present() bool   { return true }

func (p *pair) Ask(_ context.Context, q protocol.Question) (protocol.Answer, error) {
	p.asked = append(p.asked, q)
	if meanwhile := p.whileAsked; meanwhile != nil {
		p.whileAsked = nil
		meanwhile()
	}
	return protocol.Answer{Name: p.answer, By: "terminal"}, nil
}
