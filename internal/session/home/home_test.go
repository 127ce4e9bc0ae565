package home_test

import (
	"errors"
	"strings"
	"testing"

	"chock/internal/base/secret"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/protocol"
	"chock/internal/session/home"
	"chock/internal/sessionlog"
)

const editA = "echo two >a.txt; git commit -qam two; git rev-parse HEAD"

// arrivals returns the applies of a result that reached the checkout.
func arrivals(r home.Result) (applies []sessionlog.WorkspaceApply) {
	for _, e := range r.Events {
		if e.Apply != nil && e.Apply.Integrated {
			applies = append(applies, *e.Apply)
		}
	}
	return applies
}

func TestWorkArrivesOnlyOnAYes(t *testing.T) {
	p := newPair(t, "")
	r := p.request(editA)
	before := p.state()
	p.answer = protocol.No.Name
	if result := p.apply(r); result.Refusal == nil || p.state() != before {
		t.Fatalf("after a no: %+v", result)
	}
	if !strings.Contains(p.shown(), "-one\n+two") {
		t.Errorf("the question lacks the diff:\n%s", p.shown())
	}
	p.answer = protocol.Yes.Name
	if got := arrivals(p.apply(r)); len(got) != 1 || got[0].To != r.Work.Head {
		t.Errorf("the log would get %+v", got)
	}
	p.Expect("cat a.txt; git status --porcelain", "two")
}

func TestALostResultIsSentAgainAndNothingIsAppliedTwice(t *testing.T) {
	p := newPair(t, "")
	p.config.Mode = config.Squash
	r := p.request("echo b >b.txt; git add .; git commit -qm b; " + editA)
	first := p.apply(r)
	p.Sh("echo mine >a.txt; git commit -qam mine")
	again := p.apply(r)
	if !again.Again || len(p.asked) != 1 || len(again.Events) != len(first.Events) {
		t.Errorf("first %+v, then %+v, with %d questions", first, again, len(p.asked))
	}
	p.Expect("cat a.txt; git rev-list --count HEAD", "mine\n3")
}

func TestOfTwoOpenQuestionsOnlyTheFirstYesApplies(t *testing.T) {
	p := newPair(t, "")
	p.config.Mode = config.Squash
	r := p.request(editA)
	p.whileAsked = func() {
		p.apply(r)
		p.Sh("git revert --no-edit HEAD")
	}
	if result := p.apply(r); !result.Again || len(arrivals(result)) != 1 {
		t.Errorf("the second yes gave %+v", result)
	}
	p.Expect("cat a.txt", "one")
}

func TestFilesComeBackUncommittedBesideThePersonsEdits(t *testing.T) {
	p := newPair(t, "")
	r := p.request(editA)
	r.Kind = home.Files
	p.Sh("echo mine >b.txt")
	p.Check(p.apply(r).Err())
	p.Expect("cat a.txt b.txt; git rev-list --count HEAD", "two\nmine\n1")

	// The second offer is measured from the first, so an edit that the person has made since then stays.
	p.Sh("echo later >a.txt")
	r.Origin.Snapshot = r.Work.Head
	r.SnapshotTree = p.onHost("git rev-parse HEAD^{tree}")
	r.Heard = 1
	r.Work.Head = p.onHost("echo c >c.txt; git add .; git commit -qm c; git rev-parse HEAD")
	p.Check(p.apply(r).Err())
	p.Expect("cat a.txt c.txt", "later\nc")
}

func TestThePersonsCleanFilterRunsAtHome(t *testing.T) {
	p := newPair(t, `git config filter.upper.clean 'tr a-z A-Z'; echo '*.up filter=upper' >.gitattributes
		git add .; git commit -qm filter`)
	p.Check(p.apply(p.request("echo plain >x.up; git add .; git commit -qm x; git rev-parse HEAD")).Err())
	p.Expect("git show HEAD:x.up", "PLAIN")
}

func TestAGrantedSecretIsRefusedAtHome(t *testing.T) {
	const token = "ghp_0123456789abcdefghijklmnopqrstuvwxyz"
	p := newPair(t, "")
	r := p.request("echo " + token + " >leak; git add .; git commit -qm x; git rev-parse HEAD")
	p.answer = protocol.No.Name
	p.apply(r)
	if len(p.asked) != 1 {
		t.Fatal("work with a value that was never granted was not offered")
	}
	p.asked = nil
	granted := secret.NewSet(secret.FromFile(".env", []byte("TOKEN="+token)))
	p.Check(p.config.Project.LoadGranted(p.Dirs, granted))
	p.refuses(r, p)
}

func TestTheHostsRulesOnlyTighten(t *testing.T) {
	p := newPair(t, "")
	p.config.Approver = nil
	r := p.request(editA)
	r.Decisions = map[string]policy.Decision{policy.WorkspaceApply: policy.Allow}
	if result := p.apply(r); result.Refusal == nil {
		t.Errorf("the host allowed its own work: %+v", result)
	}
	p.rule(policy.WorkspaceApply, policy.Allow)
	r.Decisions[policy.WorkspaceApply] = policy.Deny
	if result := p.apply(r); result.Refusal == nil {
		t.Errorf("the host's denial did not hold: %+v", result)
	}
	p.Expect("cat a.txt", "one")
	r.Decisions = nil
	p.Check(p.apply(r).Err())
	p.Expect("cat a.txt", "two")
}

func TestNoRuleAppliesAChangeOfPolicyFromAHost(t *testing.T) {
	p := newPair(t, "")
	p.config.Approver = nil
	p.rule(policy.WorkspaceApply, policy.Allow)
	// A Mac's file system takes each of these for chock.zon.
	for _, name := range []string{"chock.zon", "CHOCK.zon", "choc\u212a.zon", "chock\u200c.zon"} {
		r := p.request(`commit $({ git ls-tree HEAD; printf '100644 blob %s\t` + name + `\n' $(blob .{}); } | git mktree)`)
		if result := p.apply(r); result.Refusal == nil {
			t.Errorf("%q: %+v", name, result)
		}
	}
}

func TestUnderABundleTheYesIsShippedBeforeTheCheckoutChanges(t *testing.T) {
	p := newPair(t, "")
	p.config.Audited = true
	r := p.request(editA)
	before := p.state()
	p.sinkErr = errors.New("the sink is down")
	if result := p.apply(r); result.Failure == "" || p.state() != before {
		t.Errorf("with the sink down: %+v", result)
	}
	if len(p.logged) != 2 || !p.logged[1].Answer.Allowed {
		t.Errorf("the host got %+v", p.logged)
	}
	p.sinkErr = nil
	p.Check(p.apply(r).Err())
	p.Expect("git log -1 --format='%(trailers:valueonly)'", sessionID)
}
