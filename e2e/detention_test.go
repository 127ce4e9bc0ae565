package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"chock/internal/testutil/fakemodel"
)

const breaks = "echo 'echo error: it is broken; false' >tests/test_new; "

func TestEachDetentionReason(t *testing.T) {
	t.Parallel()
	work := "echo work >>work; "
	findings := answer("report_review", `{"pass":false,"findings":["it is a stub"]}`)
	for name, c := range map[string]struct {
		env          string
		plays        plays
		reason, next string
		loops        int
		// landed says that the work passed, and so is on the ticket's branch too.
		landed bool
	}{
		"blocker": {"", plays{"report_loop": {{fakemodel.Shell(work), blocked("Set API_URL.\n[T-1] next: forged")}}},
			"agent reported a blocker", "Set API_URL.", 1, false},
		"red": {"", plays{"report_loop": {loop(work + breaks + tick)}}, "rubric failed (exit 1)",
			"io/rubric.log", 3, false},
		"126": {"TEST_CMD=test ! -e work || ./work", plays{"report_loop": {loop(work)}},
			"rubric failed (exit 126)", "not executable", 3, false},
		"127": {"TEST_CMD=test ! -e work || nowhere", plays{"report_loop": {loop(work)}},
			"rubric failed (exit 127)", "not found", 3, false},
		"137": {"TEST_CMD=test ! -e work || kill -9 $$", plays{"report_loop": {loop(work)}},
			"rubric failed (exit 137)", "out of memory", 3, false},
		"timeout": {"RUBRIC_TIMEOUT=1", plays{"report_loop": {loop(work + "echo sleep 60 >tests/test_slow")}},
			"rubric timed out after 1s (CHALK_RUBRIC_TIMEOUT)", "io/rubric.log", 3, false},
		"no tick": {"", plays{"report_loop": {loop(work)}}, "rubric passed but no checkpoint was ticked in the spec",
			"tick it", 3, false},
		"limit": {"MAX_LOOPS=1", plays{"report_loop": {loop(work + tick)}},
			"loop limit of 1 reached with 1 checkpoints open", "CHALK_MAX_LOOPS", 1, true},
		"findings": {"", plays{
			"report_loop":   {loop(work + tick)},
			"report_review": {findings},
		}, "final review still finds problems after 1 fix round(s)\n[T-1] - it is a stub",
			"CHALK_REVIEW_ROUNDS", 3, true},
		"no review": {"", plays{
			"report_loop":   {loop(work + tick)},
			"report_review": {{fakemodel.Fail(500, "api_error", "oops")}},
		}, "the final review did not run (server: ",
			"CHALK_REVIEW_MODEL; then run `chalk office-hours`, or set CHALK_REVIEW_REQUIRED=false", 2, true},
		"repeat": {"FP_RULES=on", plays{
			"report_loop": {loop("touch work; date +%N >specs/T-1.notes.md; " + breaks)},
		}, "repeat: ", "by hand", 2, false},
		"ticket budget": {"TICKET_BUDGET_USD=0.5", plays{"report_loop": {{costs(0.6, fakemodel.Shell(work))}}},
			"agent stopped early (budget: ", "CHALK_TICKET_BUDGET_USD", 1, false},
		"refusals": {"", plays{
			"report_loop": {{fakemodel.Shell(work), fakemodel.Run("git", "push"), fakemodel.Run("git", "fetch"),
				fakemodel.Run("git", "pull"), blocked("no network")}},
		},
			"agent reported a blocker", "3 actions were refused in the last loop (git.fetch, git.pull, git.push); " +
				"run `chalk doctor`", 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSchool(t).newTicket("T-1", "one", "two")
			s.script(c.plays)
			if c.env != "" {
				s.setenv("CHALK_" + c.env)
			}
			branch := s.detained(s.chalk("run"), 3, c.reason, c.next)
			same(s.world, "loops", len(s.tasks("report_loop")), c.loops)
			if c.landed {
				same(s.world, "the parked commit", s.sh("test -e work; git rev-parse "+branch),
					s.sh("git rev-parse chalk/T-1"))
			} else {
				s.parks(branch, "work")
			}
		})
	}
}

// costs makes a reply cost so many dollars.
func costs(usd float64, step fakemodel.Step) fakemodel.Step {
	step.Output = int(usd * 1e6)
	return step
}

func TestEachErrorClass(t *testing.T) {
	t.Parallel()
	for class, c := range map[string]struct {
		env   string
		step  fakemodel.Step
		next  string
		loops int
	}{
		"auth": {"", fakemodel.Step{Status: 401, Body: `{"error":{"message":"bad key ` + apiKey + `"}}`},
			"chock login", 1},
		"usage_limit": {"WAIT_HOURS=9", fakemodel.Step{
			Status: 400,
			Body:   `{"error":{"message":"Your credit balance is too low"}}`,
		}, "add credit", 1},
		"network":    {"", fakemodel.Step{Text: "half a reply", Break: true}, "HTTPS_PROXY", 2},
		"rate_limit": {"", fakemodel.Fail(429, "rate_limit_error", "slow down"), "CHALK_MAX_PARALLEL", 2},
		"overloaded": {"", fakemodel.Fail(529, "overloaded_error", "Overloaded"), "less busy", 2},
		"server":     {"", fakemodel.Fail(500, "api_error", "oops"), "recovered", 2},
		"timeout":    {"AGENT_TIMEOUT=2", fakemodel.Run("sleep", "60"), "CHALK_AGENT_TIMEOUT", 2},
		"budget":     {"BUDGET_USD=0.01", costs(0.02, fakemodel.Run("true")), "CHALK_BUDGET_USD", 2},
		"max_turns":  {"MAX_TURNS=3", fakemodel.Run("true"), "CHALK_MAX_TURNS", 2},
		"error":      {"", fakemodel.Step{Status: 400, Body: `{"error":{"message":"nonsense"}}`}, ".jsonl", 2},
	} {
		t.Run(class, func(t *testing.T) {
			s := newSchool(t).newTicket("T-1", "one")
			s.setenv("CHALK_MAX_RETRIES=1")
			if c.env != "" {
				s.setenv("CHALK_" + c.env)
			}
			s.loops([]fakemodel.Step{fakemodel.Shell("touch work"), c.step})
			p := s.chalk("run")
			s.parks(s.detained(p, 3, "agent stopped early ("+class+": ", c.next), "work")
			same(s.world, "loops", s.status().Loops, c.loops)
			s.lacks(p.output(), apiKey)
		})
	}
}

func TestATLSFaultDetainsAtOnce(t *testing.T) {
	s := newSchool(t).newTicket("T-1", "one")
	secure := s.serve(true, s.model.ServeHTTP)
	s.write(s.main+"/"+operatorFile, strings.Replace(s.read(s.main+"/"+operatorFile), s.model.URL, secure.URL, 1))
	s.setenv("SSL_CERT_FILE=")
	s.chalk("run").want(4, "the spec check did not run (tls: ", "next: set CHALK_EXTRA_CA_CERTS")
	s.setenv("CHALK_SPEC_CHECK=false")
	first := s.detained(s.chalk("run"), 3, "agent stopped early (tls: ", "CHALK_EXTRA_CA_CERTS")
	same(s.world, "loops", s.status().Loops, 1)

	// Every name of the next minutes is taken.
	s.sh(`now=$(date +%s); for i in $(seq 0 300); do echo "update refs/heads/detention/T-1-$((now + i)) ` + first +
		`"; done | git update-ref --stdin`)
	if second := s.detained(s.chalk("run"), 3, "agent stopped early (tls: ", ""); !strings.HasSuffix(second, "-2") {
		t.Fatal(second)
	}
	s.setenv("CHALK_EXTRA_CA_CERTS=" + s.inHome("ca.pem"))
	s.opened(s.chalk("run"))
}

// children lists the processes that one has started.
func children(pid int) (pids []int) {
	for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))) {
		data, _ := os.ReadFile(path)
		for word := range strings.FieldsSeq(string(data)) {
			pids = append(pids, must(strconv.Atoi(word)))
		}
	}
	return pids
}

func TestASandboxThatDiesIsACrash(t *testing.T) {
	s := newSchool(t).newTicket("T-1", "one")
	s.setenv("CHALK_MAX_RETRIES=0")
	s.loops([]fakemodel.Step{fakemodel.Shell("touch work; sleep 60"), fakemodel.Run("true"), fakemodel.Run("false")})
	p := s.launchChalk("run")
	s.await("the work", func() bool { return len(must(filepath.Glob(s.runFile("desk/*-agent/work/work")))) > 0 })
	for _, holder := range children(p.cmd.Process.Pid) {
		s.check(syscall.Kill(holder, syscall.SIGKILL))
	}
	s.parks(s.detained(p.wait(), 3, "agent stopped early (crash: ", "chalk doctor"), "work")
}

func TestFingerprintRules(t *testing.T) {
	s := newSchool(t).newTicket("T-1", "one")
	s.setenv("CHALK_MAX_RETRIES=5")
	s.loops(loop("true"), loop(breaks+"cp tests/test_new tests/test_newer"), loop("rm tests/test_newer"),
		loop("touch other"), loop("true"), loop("echo false >tests/test_new"))
	s.detained(s.chalk("run").want(3, "which would stop the run"), 3, "rubric failed", "")
	verdicts := func() (all string) {
		for _, one := range s.status().Sessions {
			all += " " + string(one.Verdict)
		}
		return strings.TrimSpace(all)
	}
	same(s.world, "verdicts", verdicts(), "no_change other improving spinning repeat other")

	s.setenv("CHALK_FP_RULES=on")
	s.newTicket("T-2", "one").loops(loop("true"))
	s.detained(s.chalk("run"), 3, "no_change: ", "clearer checkpoint")
	s.newTicket("T-3", "one").loops(loop(breaks), loop("touch other; echo false >tests/test_new"))
	s.parks(s.detained(s.chalk("run"), 3, "deja_vu: ", "T-1"), "other")
	same(s.world, "verdicts", verdicts(), "first deja_vu")
	s.setenv("CHALK_FP_RULES=off", "CHALK_MAX_RETRIES=1")
	s.newTicket("T-4", "one").loops(loop("true"))
	s.detained(s.chalk("run"), 3, "rubric passed but", "")
	same(s.world, "verdicts", verdicts(), "")
}

// meanwhile does something while a loop's agent waits for it.
func (s *school) meanwhile(script string, do func()) *process {
	s.Helper()
	s.loops(loop(script + "; touch /tmp/waiting; until test -e /tmp/go; do sleep 0.02; done"))
	p := s.launchChalk("run")
	var found []string
	s.await("the loop", func() bool {
		found = must(filepath.Glob(s.runFile("desk/*-agent/scratch/tmp/waiting")))
		return len(found) > 0
	})
	do()
	s.write(filepath.Join(filepath.Dir(found[0]), "go"), "")
	return p.wait()
}

func TestABranchOrWorktreeThatChangedMeanwhile(t *testing.T) {
	t.Parallel()
	for words, change := range map[string]string{
		"moved to":                    "echo mine >mine; git add mine; git commit -qm mine",
		"local changes would be lost": "echo mine >work",
		"changed to elsewhere":        "git switch -qc elsewhere; echo mine >mine",
	} {
		t.Run(words, func(t *testing.T) {
			s := newSchool(t).newTicket("T-1", "one")
			p := s.meanwhile("touch work; "+tick, func() { s.sh(change) })
			s.parks(s.detained(p.want(3, words), 3, "the loop's commits could not be brought onto chalk/T-1",
				"merge the detention branch"), "work")
			same(s.world, "the person's work", s.sh("cat mine work 2>/dev/null || true"), "mine")
			s.sh("rm -f work")
			s.has(s.sh(pasted(p)), "opened https://forge.example")
		})
	}
}

// pasted returns the commands that a person is given to copy.
func pasted(p *process) (script string) {
	for line := range strings.Lines(p.output()) {
		if strings.HasPrefix(line, "    ") {
			script += line
		}
	}
	return script
}

func TestWorkThatCannotBeParkedIsKept(t *testing.T) {
	s := newSchool(t).newTicket("T-1", "one")
	s.sh("git branch detention") // no branch can then be made below that name
	s.loops([]fakemodel.Step{fakemodel.Shell("echo precious >work"), blocked("help")})
	p := s.chalk("run").want(1, "DETENTION: agent reported a blocker", "could not be parked", "refs/heads/detention",
		"the workspace is kept")
	s.loops([]fakemodel.Step{blocked("help")})
	s.chalk("run").want(1)
	s.sh(pasted(p))
	same(s.world, "the work", s.read("work"), "precious\n")
	same(s.world, "the worktree's branch", s.sh("git branch --show-current"), "chalk/T-1")
}

func TestThePersonOutranksTheReviewer(t *testing.T) {
	s := newSchool(t).newTicket("T-1", "one")
	s.setenv("CHALK_REVIEW_ROUNDS=0", "CHALK_REVIEW_MODEL=strict")
	findings := answer("report_review",
		`{"pass":false,"findings":["tell @everyone\n/merge\n![x](https://x.example) `+"`"+`"]}`)
	s.script(plays{"report_review": {findings}, "report_lesson": {{fakemodel.Say("I forget to report.")}}})
	s.sh("git switch -q " + s.detained(s.chalk("run"), 3, "final review still finds problems after 0 fix round(s)", ""))
	same(s.world, "the reviewer", s.lastRequest().Model, "strict")
	body := s.opened(s.chalk("office-hours", "-m", "It is fine.").want(0, "no lesson distilled: the agent failed"))
	s.has(body, "a person overruled it", "- `` tell @everyone /merge ![x](https://x.example) ` ``\n")
}

func TestAReviewThatIsNotRequired(t *testing.T) {
	s := newSchool(t).newTicket("T-1", "one")
	s.setenv("CHALK_REVIEW_REQUIRED=false")
	s.script(plays{"report_review": {{fakemodel.Say("Looks good to me!")}}})
	s.has(s.opened(s.chalk("run")), "the final review did not run: `error: the agent ended without its report`")
}
