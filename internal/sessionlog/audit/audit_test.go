package audit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"chock/internal/chat"
	"chock/internal/sessionlog"
	"chock/internal/sessionlog/seal"
)

func spending(groups []*Group) (lines []string) {
	for _, g := range groups {
		lines = append(lines, fmt.Sprint(g.Name, " ", g.Unverified, " ", g.Sessions, " ", g.Spend.Cost))
	}
	return lines
}

func TestEachRequestIsCountedOnce(t *testing.T) {
	m := newMirror(t)
	parent := m.session("", by("ann"), paid(1))
	child := m.session(parent.ID, by("ann"), paid(2)).end("ann")
	parent.add(sessionlog.SubagentStart{Session: child.ID},
		sessionlog.SubagentEnd{Session: child.ID, Spent: sessionlog.Totals{Cost: 2, Turns: 1}}).end("ann")
	parent.copyTo("backup")
	overSSH := by("bob")
	overSSH.Remote = "git@Forge.example:team/app"
	m.session("", sessionlog.SessionForked{From: parent.ID},
		sessionlog.SessionConfig{PolicyRules: []string{"git.push=allow"}}, sessionlog.WorkspaceOpen{},
		overSSH, paid(4), paid(-4), paid(1e308)).end("bob")
	r := m.report()
	equal(t, "findings", r.Findings, nil)
	equal(t, "files", r.Logs, 4)
	equal(t, "people", spending(r.People), []string{"ann@example.com false 2 3", "bob@example.com false 1 4"})
	equal(t, "repositories", spending(r.Repositories), []string{"forge.example/team/app false 3 7"})
	equal(t, "bills that cannot be true", r.Spend.UnknownTurns, 2)
	equal(t, "rules that a fork only copied", r.People[1].Widened, nil)
}

func TestReachAndDeliveriesAreReported(t *testing.T) {
	m := newMirror(t)
	allowed := func(action, answer, by, who string) sessionlog.Body {
		return sessionlog.ApprovalAnswer{Action: action, Allowed: true, Answer: answer, By: by, Who: who}
	}
	m.session("", by("ann"),
		sessionlog.SessionConfig{PolicyRules: []string{"git.push=allow", "exec.path.curl=deny"}},
		sessionlog.ModelSetup{Setup: chat.Setup{Origin: paid(0).Origin, Address: "https://llm.example/v1"}}, paid(1),
		allowed("net.connect.example.api.443", "yes", "rule", "the rule net.connect.*=allow in chock.zon"),
		allowed("net.registry.npm", "yes", "rule", "the rule net.registry.*=allow in Chock's defaults"),
		allowed("net.fetch.4.3.2.10.80", "save", "terminal", "ann"),
		allowed("policy.widen", "yes", "terminal", "ann"),
		sessionlog.ApprovalAnswer{Action: "net.connect.example.refused.443", Answer: "no", By: "nobody"},
		sessionlog.MCPOpen{URL: "https://tools.example/mcp"},
		sessionlog.WorkspaceMove{Head: "a1", Branch: "main", To: "a2"},
		sessionlog.WorkspaceApply{Head: "a1", Branch: "main", Integrated: true, To: "a2"},
		sessionlog.RemotePushing{Remote: "origin", Branch: "fix", Head: "a0"},
		sessionlog.RemotePushing{Remote: "origin", Branch: "fix", Head: "a1"},
		sessionlog.RemotePush{Remote: "origin", Branch: "fix", Head: "a1", Commits: []string{"a3"}},
	).end("ann")
	g := m.report().People[0]
	equal(t, "providers", g.Providers, []Provider{{"p", "https://llm.example/v1", "m"}})
	equal(t, "hosts", g.Hosts, []string{"10.2.3.4:80", "api.example:443", "the registry of npm", "tools.example"})
	equal(t, "widened", g.Widened, []Widening{
		{"git.push=allow", "--policy-rule"},
		{"net.connect.*=allow", "chock.zon"},
		{"net.fetch.4.3.2.10.80=allow", "the person, saved"},
		{"policy.widen", "a yes to loosening a promise"},
	})
	const app = "forge.example/team/app"
	equal(t, "delivered", g.Delivered, []Destination{
		{Applied, app, "main", 1, "a2"}, {PushTried, app, "origin/fix", 1, "a0"}, {Pushed, app, "origin/fix", 1, "a3"},
	})
}

// team is a mirror that verifies: a session of two runs, whose second has a subagent, and a ticket with a session.
type team struct {
	*mirror
	main, child, loop, ticket *written
}

const firstRun = 4 // events

func newTeam(t *testing.T) team {
	m := newMirror(t)
	main := m.session("", by("ann"), paid(1)).end("ann")
	child := m.session(main.ID, by("ann"), paid(2)).end("ann")
	main.add(by("ann"), sessionlog.SubagentStart{Session: child.ID}).end("ann")
	ticket := m.ticket(by("bob")).end("bob")
	loop := m.session("", by("bob"), sessionlog.WorkspaceOpen{Path: "/w/T-1-agent/work"}, paid(4)).end("bob")
	ticket.add(sessionlog.TicketSession{Session: loop.ID, Head: loop.head.Hash()}).end("bob")
	return team{m, main, child, loop, ticket}
}

func TestEachFaultIsNamedWhateverItsDate(t *testing.T) {
	for name, c := range map[string]struct {
		want Kind
		// plant returns the id that the finding must name.
		plant func(team) string
	}{
		"edited": {Broken, func(m team) string {
			m.main.rewrite(func(s string) string { return strings.Replace(s, `"cost":1`, `"cost":0`, 1) })
			return m.main.ID
		}},
		"saved with CRLF": {Broken, func(m team) string {
			m.loop.rewrite(func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") })
			return m.loop.ID
		}},
		"emptied": {Broken, func(m team) string {
			m.child.cutTo(0, true)
			return m.child.ID
		}},
		"with a damaged seal": {Broken, func(m team) string {
			m.must(os.WriteFile(seal.Files(m.child.Path)[0], []byte("junk"), 0o600))
			return m.child.ID
		}},
		"shortened": {Shortened, func(m team) string {
			m.main.cutTo(firstRun, false)
			return m.main.ID
		}},
		"cut back to before a subagent": {Shortened, func(m team) string {
			m.main.cutTo(firstRun, true)
			return m.main.ID
		}},
		"cut back beside a whole copy": {Shortened, func(m team) string {
			m.ticket.copyTo("collected")
			m.ticket.cutTo(3, true)
			return m.ticket.ID
		}},
		"a ticket's log cut back to before a session": {Missing, func(m team) string {
			m.ticket.cutTo(3, true)
			return m.loop.ID
		}},
		"rewritten by its owner, after its ticket recorded it": {Conflict, func(m team) string {
			m.loop.remove()
			again := &written{Ref: m.loop.Ref, m: m.mirror}
			again.add(sessionlog.SessionStart{Format: 1, Session: m.loop.ID}, by("bob")).end("bob")
			return m.loop.ID
		}},
		"two logs with one id": {Conflict, func(m team) string {
			other := m.child.copyTo("other")
			other.add(paid(1), paid(1)).end("ann")
			m.child.add(paid(2)).end("ann")
			return m.child.ID
		}},
		"unsealed": {Unsealed, func(m team) string { return m.session("", by("ann")).ID }},
		"extended": {Unsealed, func(m team) string { return m.child.add(paid(1)).ID }},
		"sealed by a stranger": {UnknownKey, func(m team) string {
			return m.session("", by("ann")).end("stranger").ID
		}},
		"claiming another's name": {FalseClaim, func(m team) string { return m.session("", by("ann")).end("bob").ID }},
		"claiming it in an earlier run": {FalseClaim, func(m team) string {
			return m.session("", by("ann"), by("bob")).end("bob").ID
		}},
		"going on under another's name": {FalseClaim, func(m team) string {
			return m.child.add(paid(9)).end("bob").ID
		}},
		"without a subagent": {Missing, func(m team) string {
			m.child.remove()
			return m.child.ID
		}},
		"without a parent": {Missing, func(m team) string {
			m.main.remove()
			return m.main.ID
		}},
		"without a ticket's session": {Missing, func(m team) string {
			m.loop.remove()
			return m.loop.ID
		}},
		"a seal without its log": {Missing, func(m team) string {
			lone := m.session("", by("ann")).end("ann")
			m.must(os.Remove(lone.Path))
			return lone.ID
		}},
		"replaced by another log": {Missing, func(m team) string {
			victim := m.session("", by("ann"))
			victim.remove()
			for _, path := range append(seal.Files(m.child.Path), m.child.Path) {
				m.must(os.Link(path, strings.Replace(path, m.child.ID, victim.ID, 1)))
			}
			return victim.ID
		}},
		"no file": {Unreadable, func(m team) string {
			m.must(os.Mkdir(filepath.Join(m.Folder, "x.jsonl"), 0o700))
			return "x"
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newTeam(t)
			equal(t, "findings before", m.report().Findings, nil)
			id := c.plant(m)
			for _, m.Since = range []time.Time{{}, m.now.Add(time.Hour)} {
				r := m.report()
				if len(r.Findings) != 1 || r.Verified || r.Findings[0].Kind != c.want || r.Findings[0].ID != id {
					t.Errorf("since %v, want %s of %s: %+v", m.Since, c.want, id, r.Findings)
				}
			}
		})
	}
}

func TestOnlyASealSaysWhoseALogIs(t *testing.T) {
	m := newMirror(t)
	m.enrol("laptop", "Ann@example.com")
	m.enrol("ci", "ci,*@example.com")
	m.session("", by("ann"), paid(1)).end("laptop").seal("bob")
	m.session("", by("ann"), paid(2)).end("ann").add(by("bob")).end("bob")
	m.session("", by("nobody"), paid(4)).end("bob")
	onBehalf := by("ann")
	onBehalf.Login = "runner"
	m.session("", onBehalf, paid(8)).end("ci")
	m.session("", sessionlog.SubagentStart{Session: "never"}, by("ann"),
		sessionlog.SubagentEnd{Session: "never", Outcome: sessionlog.Fault.Outcome()}).end("ann")
	equal(t, "findings", m.report().Findings, nil)
	m.session("", by("ann"), paid(16)).end("stranger")
	r := m.report()
	equal(t, "people", spending(r.People), []string{
		"ann@example.com false 2 1", "ann@example.com true 1 16", "bob@example.com false 2 6", "ci false 1 8",
	})
	equal(t, "unknown keys", len(r.People[1].UnknownKeys), 1)
}

func TestSinceCountsOnlyWhatCameAfter(t *testing.T) {
	m := newMirror(t)
	m.session("", by("bob"), paid(1)).end("bob")
	resumed := m.session("", by("ann"), paid(2)).end("ann")
	m.now = m.now.AddDate(0, 1, 0)
	resumed.add(by("ann"), paid(4)).end("ann")
	m.Since = m.now
	equal(t, "people", spending(m.report().People), []string{"ann@example.com false 1 4"})
}

func TestACommitLeadsToItsSessions(t *testing.T) {
	m := newTeam(t)
	fork := m.session("", sessionlog.SessionForked{From: m.main.ID}, sessionlog.WorkspaceOpen{Base: "ba5e"}, by("ann"),
		sessionlog.WorkspaceTree{CallID: "1", Head: "ba5e"}, sessionlog.WorkspaceTree{CallID: "2", Head: "dead"},
		sessionlog.WorkspaceApply{Head: "aa02", Integrated: true, From: "ba5e", To: "aa03", Commits: []string{"aa01"}},
		sessionlog.WorkspaceMove{Head: "cc01", To: "cc02"}).end("ann")
	push := func(tip, made string) sessionlog.Body {
		return sessionlog.TicketPush{
			Ref: "refs/heads/t", Commit: tip,
			Commits: []sessionlog.TicketCommit{{Commit: made, Sessions: []string{m.loop.ID}}},
		}
	}
	m.ticket.add(push("bb02", "bb01"), sessionlog.TicketPushed{Ref: "refs/heads/t"}, push("bb04", "bb03")).end("bob")
	names := map[string]string{
		fork.ID: "fork", m.main.ID: "main", m.child.ID: "child", m.loop.ID: "loop", m.ticket.ID: "T",
	}
	m.Since = m.now.Add(time.Hour)
	for commit, want := range map[string]map[string]Act{
		"aa01": {"fork": Applied, "main": Preceded, "child": Helped},
		"dea":  {"fork": Held, "main": Preceded, "child": Helped},
		"cc02": {"fork": Stored, "main": Preceded, "child": Helped},
		"bb01": {"loop": Made, "T": Pushed},
		"bb03": {"loop": Made, "T": PushTried},
		"ba5e": {},
	} {
		m.Commit = commit
		trace, err := m.read().Trace()
		m.must(err)
		got := map[string]Act{}
		for _, part := range append(trace.Sessions, trace.Tickets...) {
			got[names[part.ID]] = part.Steps[0].Act
		}
		equal(t, commit, got, want)
	}
	m.Commit = "bb0"
	if _, err := m.read().Trace(); err == nil {
		t.Error("a prefix of several commits was traced")
	}
}

func TestALogOfFormat1VerifiesWithThePersonUnknown(t *testing.T) {
	const released = "../seal/testdata/format1"
	m := newMirror(t)
	if _, err := Read(t.Context(), m.Options); !errors.Is(err, ErrNoLogs) {
		t.Errorf("an empty folder gave %v", err)
	}
	signers, err := seal.ReadSigners(released+"/allowed_signers", seal.Namespace)
	m.must(err)
	m.Options = Options{Folder: released, Signers: signers}
	r := m.report()
	equal(t, "findings", r.Findings, nil)
	equal(t, "people", spending(r.People), []string{"unknown false 1 0"})
	equal(t, "signer", r.Sessions[0].Signer, signers[0].Principals)
	equal(t, "turns", r.Spend.Turns, 6)
	wanted := sessionlog.Wanted{Names: foldedEvents(true)}
	_, err = sessionlog.Skim(r.Sessions[0].Path, wanted, func(e sessionlog.Event) {
		if _, isResult := e.Body.(sessionlog.ToolResult); isResult {
			t.Error("the log was too odd to skim, so it was read the slow way")
		}
	})
	m.must(err)
	equal(t, "delivered", r.Sessions[0].Deliveries[0].Act, Applied)
}
