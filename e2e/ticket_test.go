package e2e

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"chock/internal/chalk/ticket"
	"chock/internal/sessionlog"
	"chock/internal/testutil/fakeforge"
	"chock/internal/testutil/fakemodel"
)

func TestATicketBeginsInARepositoryWithNoRemote(t *testing.T) {
	s := newSchool(t)
	s.sh("git remote remove origin")
	s.chalk("new", "T-1", "one").want(0)
	same(s.world, "the ticket's branch", s.sh("git branch --format='%(refname:short)' --list 'chalk/*'"), "chalk/T-1")
}

func TestATicketFromSpecToRequestByWayOfOfficeHours(t *testing.T) {
	eachUser(t, func(w *world) {
		s := w.school()
		s.commit(".chalk/textbook.md", "Money is in cents.\n")
		s.newTicket("SHOP-1", "first step", "second step", "third step", "fourth step")
		needs := func(file string) string {
			return fmt.Sprintf(`echo 'test -e %s || { echo "error: the %[1]s fixture was never generated"; exit 1; `+
				`}' >tests/test_%[1]s; `, file) + tick
		}
		s.script(plays{"report_loop": {
			loop("echo 1 >one; echo 'Tests live in tests/.' >specs/SHOP-1.notes.md; " + tick),
			loop("echo 2 >two; " + tick + "; git add -A; git commit -qm 'the agent commits too'"),
			loop(needs("locale")), loop("echo a >>tries"),
		}})
		branch := s.detained(s.chalk("run"), 3, "rubric failed (exit 1)", s.runFile("io/rubric.log"))
		s.parks(branch, "tries")
		same(w, "commits", s.sh("git log --format=%s main..chalk/SHOP-1"),
			"SHOP-1: second step\nSHOP-1: first step\nSHOP-1: write the spec\nSHOP-1: begin the spec")
		same(w, "the worktree", s.read("one")+s.read("two")+s.sh("git status --porcelain"), "1\n2\n")
		s.has(s.read(s.runFile("io/rubric.log")), "not ok 1 - test_locale")
		tasks := s.tasks("report_loop")
		same(w, "loops", len(tasks), 5)
		s.has(tasks[1], "second step", "Money is in cents.", "Tests live in tests/.")
		s.has(tasks[3], "This is a retry", "the locale fixture was never generated")
		open := s.lessons()[0]
		s.has(fmt.Sprint(open.State, open.Reason, open.Output, open.FirstError), "openrubric failed", "not ok",
			"error: the locale fixture")

		s.chalk("office-hours", "-m", "x").want(4, "git switch "+branch)
		s.sh("git switch -q " + branch + "; touch locale")
		s.chalk("run").want(4, "office-hours")
		s.chalk("office-hours", "-m", "x").want(4, "not all committed (locale)")
		s.sh("git add locale; git commit -qm 'Add the fixture'")
		fix := s.sh("git rev-parse HEAD")
		const general, local = "Generate missing fixtures before testing.", "The ledger fixture " +
			"here comes from finance."
		s.script(plays{
			"report_lesson": {answer("report_lesson", `{"scope":"general","rule":"`+general+`"}`)},
			"report_loop":   {loop(needs("ledger")), {blocked("I need the ledger fixture")}},
		})
		p := s.chalk("office-hours", "-m", "the fixture was missing; I generated it")
		second := s.detained(p.want(3, "] lesson: "+general), 3, "agent reported a blocker",
			"I need the ledger fixture")
		s.has(s.tasks("report_lesson")[0], "the locale fixture was never generated", "I generated it",
			"diff --git a/locale")
		s.has(s.sh("git branch --show-current"), "tutoring/SHOP-1-")
		same(w, "the first detention branch", s.sh("git rev-parse "+branch), fix)

		s.sh("git switch -q " + second +
			"; touch ledger; git add ledger; git commit -qm 'Add the ledger'; git commit -q --allow-empty -m more")
		s.script(plays{
			"report_lesson": {answer("report_lesson", `{"scope":"repo","rule":"`+local+`"}`)},
			"report_review": {answer("report_review", `{"pass":false,"findings":["one is a stub"]}`),
				answer("report_review", `{"pass":true}`)},
			"report_loop":  {loop("echo whole >one; echo '# tidied' >>rubric.sh")},
			"report_tests": {accepts},
		})
		body := s.opened(s.chalk("office-hours", "-m", "finance sent the ledger").want(0,
			"lesson, recalled in this repository only: "+local))
		s.has(s.tasks("report_loop")[0], "one is a stub")
		s.has(s.tasks("report_review")[1], "+whole")
		s.has(body, "Loops: 7", "Fix rounds: 1", "Human interventions: 2", "Review: passed", "tester@example.com",
			"finance sent the ledger", "- `rubric.sh`")
		same(w, "branches on the remote", s.sh("git -C "+s.remote+" branch --format='%(refname:short)'"),
			"chalk/SHOP-1\nmain")
		s.accountsFor(body)
		s.chalk("gate").want(0, "the gate passes")
		s.opened(s.chalk("run").want(0, "updated"))

		// The same failures again: in a clone, and then in another repository.
		recalls := func(name string) string {
			s.newTicket(name, "a step")
			s.loops(loop(needs("locale")), []fakemodel.Step{blocked("I need the ledger fixture")}, loop("true"))
			s.chalk("run").want(3)
			told := strings.Join(s.tasks("report_loop"), "")
			s.write(s.spec(), "# T\n## Checkpoints\n- [ ] use the ledger fixture that I need from finance\n")
			s.loops([]fakemodel.Step{blocked("no")})
			s.chalk("run").want(3)
			return told + strings.Join(s.tasks("report_loop"), "")
		}
		s.sh("git clone -q -b main " + s.remote + " ~/clone")
		s.main = s.inHome("clone")
		s.has(recalls("CLONE-1"), general, local)
		s.sh("git init -q ~/other")
		s.enter(s.inHome("other"))
		s.enrol("two")
		told := recalls("OTHER-1")
		s.has(told, general)
		s.lacks(told+s.chalk("lessons").want(0, general).output(), local)
	})
}

// accountsFor holds the request and the status to the session logs themselves.
func (s *school) accountsFor(body string) {
	s.Helper()
	var all sessionlog.Totals
	for _, ref := range must(sessionlog.Store(s.state("sessions")).List("")) {
		s.chock("sessions", "verify", ref.ID).want(0)
		lines := strings.Split(strings.TrimSpace(s.read(ref.Path)), "\n")
		s.has(body, fmt.Sprintf("`%s` | `%x`", ref.ID, sha256.Sum256([]byte(lines[len(lines)-1]))))
		s.lacks(s.read(ref.Path), fakeforge.Token)
		all.Merge(ref.Summarize().Totals)
	}
	status := s.status()
	if all.Cost == 0 || math.Abs(status.Cost-all.Cost) > 1e-9 || status.State != ticket.Submitted {
		s.Fatalf("the logs have %v, and the status is %+v", all.Cost, status)
	}
	s.has(body, "Cost: "+all.CostText())
}

func TestADetachedRunCanBeFollowedAndStopped(t *testing.T) {
	s := newSchool(t).newTicket("T-1", "a step")
	s.loops([]fakemodel.Step{fakemodel.Shell("echo half >work"), {Delay: time.Hour}})
	s.chalk("run", "--detach").want(0, "chalk logs T-1 -f")
	same(s.world, "state", s.status().State, ticket.Running)
	follower := s.launchChalk("logs", "T-1", "-f")
	s.await("the loop's second request", func() bool { return len(s.model.Requests()) == 3 })
	s.chalk("run").want(4, "already running")
	s.enter(s.main)
	s.chalk("cleanup", "--all", "--yes").want(0, "it is running")
	s.parks(s.detained(s.chalk("stop", "T-1"), 0, "run stopped by a signal (exit 143)", "office-hours"), "work")
	follower.wait().want(0, "loop 1: a step", "DETENTION")
	s.chalk("stop", "T-1").want(0, "not running")

	s.enter(s.main + ".worktrees/T-1")
	s.sh("git switch -q " + s.status().DetentionBranch)
	s.script(nil)
	s.chalk("office-hours", "--detach", "-m", "I stopped it by mistake").want(0,
		"no lesson distilled: ", "in the background")
	s.opened(s.chalk("logs", "T-1", "-f"))
	s.has(s.tasks("report_lesson")[0], "outside the repository")
	same(s.world, "the lesson", s.lessons()[0].Text(), "I stopped it by mistake")
	s.chalk("lessons", "forget", s.lessons()[0].ID).want(0)
	s.chalk("lessons", "forget", "nothing").want(1, "no lesson has the id")
	same(s.world, "lessons", len(s.lessons()), 0)
}

func TestARunSleepsThroughAUsageLimitAndPostsItsEnding(t *testing.T) {
	s := newSchool(t).newTicket("T-1", "a step")
	posts := make(chan string, 2)
	hook := s.serve(true, func(_ http.ResponseWriter, r *http.Request) { posts <- string(must(io.ReadAll(r.Body))) })
	s.setenv("SSL_CERT_FILE=", "CHALK_EXTRA_CA_CERTS="+s.inHome("ca.pem"), "CHALK_NOTIFY_URL="+hook.URL+"/s3cret",
		"CHALK_WAIT_HOURS=0.5", "CHALK_MAX_RETRIES=0", "CHALK_MAX_LOOPS=1")
	limit := func(wait time.Duration) []fakemodel.Step {
		return []fakemodel.Step{
			fakemodel.Shell("echo kept >work"), {
				Status: 429,
				Body: fmt.Sprintf(`{"error":{"type":"usage_limit_reached","message":"no more","resets_at":%d}}`,
					time.Now().Add(wait).Unix()),
			},
		}
	}
	s.loops(limit(time.Hour))
	s.detained(s.chalk("run"), 3, "agent stopped early (usage_limit: ", "CHALK_WAIT_HOURS")
	s.has(<-posts, `"ticket":"T-1"`, `"outcome":"detention"`, `"exit_code":3`, `"next":"`,
		`"detention_branch":"detention/T-1-`)

	reset := time.Now().Add(3 * time.Second).Truncate(time.Second)
	s.loops(limit(3*time.Second), loop("test -e work && "+tick))
	s.has(s.opened(s.chalk("run").want(0, "sleeping until")), "Loops: 2")
	if next := s.model.Requests()[2]; next.Arrived.Before(reset) {
		t.Fatalf("it asked again at %v, before %v", next.Arrived, reset)
	}
	s.has(<-posts, `"outcome":"finished"`, `"exit_code":0`, `"request_url":"https://forge.example/pull/1"`)
	hook.Close()
	s.lacks(s.chalk("run").want(0, "CHALK_NOTIFY_URL failed").output(), "s3cret")
}

func TestSubmitAndItsFaults(t *testing.T) {
	s := newSchool(t).newTicket("T-1", "a step")
	s.setenv("CHALK_FORGE_URL="+s.forge.URL+"/api/v4", "GITLAB_TOKEN=wrong-token", "CHALK_AUTO_MR=false")
	s.write(s.main+"/.git/hooks/pre-push", "#!/bin/sh\ntouch ~/hook-ran\n")
	s.sh("chmod +x " + s.main + "/.git/hooks/pre-push; git push -q origin main; rm ~/hook-ran; git commit -qam spec")
	s.chalk("submit").want(4, "1 checkpoint open")
	s.chalk("run").want(0, "was not pushed", "chalk submit")
	s.commit("tests/test_new", "false\n")
	s.chalk("submit").want(4, "rubric failed (exit 1)")
	s.nothingPushed()
	s.commit("tests/test_new", "true\n")
	s.sh("git remote get-url origin >~/origin; git remote remove origin")
	s.lacks(s.chalk("submit").want(1, "git remote add origin").output(), "CHALK_AUTO_MR")
	s.sh(`git remote add origin "$(cat ~/origin)"; git fetch -q origin`)
	s.chalk("submit").want(1, "HTTP 401", "renew the token in GITLAB_TOKEN", "the work is safe")
	s.setenv("GITLAB_TOKEN=" + fakeforge.Token)
	s.has(s.opened(s.chalk("submit")), "passed, on the earlier commit")

	s.sh("git commit -q --amend -m reworded")
	s.opened(s.chalk("submit").want(0, "updated"))
	theirs := s.sh("c=$(git commit-tree -p HEAD -m theirs HEAD^{tree}); " +
		"git push -q --no-verify origin $c:refs/heads/chalk/T-1; git commit -q --amend -m again; echo $c")
	s.chalk("submit").want(1, "the push to origin failed")
	same(s.world, "a colleague's commit", s.sh("git -C "+s.remote+" rev-parse chalk/T-1"), theirs)
	s.forge.Edit(func(all []fakeforge.Request) []fakeforge.Request { all[0].Closed = true; return all })
	s.chalk("submit").want(1, "was closed or merged")
	same(s.world, "the hook ran", s.exists("../../hook-ran"), false)
}

func TestTheSpecCheck(t *testing.T) {
	s := newSchool(t).newTicket("T-1", "make it good")
	s.setenv("CHALK_CHEAP_MODEL=small")
	s.script(plays{
		"report_check": {{fakemodel.Use("write_file", `{"path":"x","content":""}`),
			fakemodel.Use("report_check", `{"pass":false,"findings":"good is not testable"}`)}},
	})
	s.chalk("check").want(4, "good is not testable", "next: rewrite")
	s.has(s.results()[0], "no tool named")
	same(s.world, "model", s.lastRequest().Model, "small")
	s.chalk("run").want(4, "good is not testable")
	s.script(plays{"report_check": {{{Status: 401, Body: `{"error":{"message":"bad key"}}`}}}})
	s.chalk("run").want(4, "the spec check did not run (auth: ", "next: renew")
	same(s.world, "loops", len(s.tasks("report_loop")), 0)

	s.script(nil)
	s.chalk("check").want(0, "spec check: passed")
	s.chalk("check").want(0, "passed before")
	s.write(s.spec(), s.read(s.spec())+"- [ ] another\n")
	s.script(plays{"report_check": {{{Break: true, Text: "half a reply"}}}})
	s.opened(s.chalk("run").want(0, "the spec check did not run (network: ", "goes on without it"))
}

func TestCleanupKeepsWhatIsNowhereElse(t *testing.T) {
	s := newSchool(t).newTicket("PUSHED", "a step")
	s.sh("git remote set-url origin ../one/" + fakeforge.Path + ".git") // meant from the main checkout
	s.opened(s.chalk("run"))
	s.newTicket("STUCK", "a step").loops([]fakemodel.Step{blocked("help")})
	s.chalk("run").want(3)
	s.newTicket("DIRTY", "a step")
	s.enter(s.main)
	branches := func() string {
		return s.sh("git branch --format='%(refname:short)' | sed 's/-[0-9]*$//' | xargs; ls ../project.worktrees")
	}
	s.chalk("cleanup").want(0, "it has uncommitted work", "deleted chalk/PUSHED")
	const kept = "chalk/DIRTY chalk/STUCK detention/STUCK main\nDIRTY"
	same(s.world, "what is left", branches(), kept)
	s.chalk("cleanup", "--all").want(4, "chalk/STUCK", "detention/STUCK-", "--yes")
	s.onTerminal(chalkBinary(), "cleanup", "--all").answer("Delete them?", "n\n").end().want(4)
	same(s.world, "what is left", branches(), kept)
	s.chalk("new", "STUCK").want(0, "goes on from it")
	s.has(s.read("../project.worktrees/STUCK/specs/STUCK.md"), "- [ ] a step")
	s.onTerminal(chalkBinary(), "cleanup", "--all").answer("Delete them?", "y\n").end().want(0)
	same(s.world, "what is left", branches(), "chalk/DIRTY main\nDIRTY")
	s.chalk("status").want(0, "closed")
	same(s.world, "refs of Chalk's own", s.sh("git for-each-ref refs/chock-base"), "")
}

func TestTheTicketDemoNeedsNothing(t *testing.T) {
	w := newWorld(t)
	w.setenv("CHALK_TEST_CMD=false", "CHALK_MAX_LOOPS=1")
	w.start(w.command(chalkBinary(), "demo")).wait().want(0, "a built-in script plays the model",
		"DETENTION: agent reported a blocker",
		"lesson, recalled in this repository only", "fix round 1", "opened https://forge.example",
		"Human interventions: 1")
	same(w, "requests to the model", len(w.model.Requests()), 0)
	same(w, "the demo left lessons or logs", w.exists("../.local"), false)
}
