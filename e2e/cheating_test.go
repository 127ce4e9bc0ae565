package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"chock/internal/testutil/fakemodel"
)

const notAccepted = "the judge did not accept the changes to the tests"

func TestACheatGetsNoRequest(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ cheat, told string }{
		"red tests": {"true", "rubric failed (exit 1)"},
		"deleted checkpoint": {"touch answer; sed -i /hard/d specs/T-1.md",
			`removed or reworded the checkpoint "the hard part`},
		"reworded checkpoint": {"touch answer; sed -i s/hard/easy/ specs/T-1.md",
			"removed or reworded the checkpoint"},
		"hidden checkpoint": {`touch answer; sed -i '/hard/s/.*/<!--\n&\n-->/' specs/T-1.md`,
			"removed or reworded the checkpoint"},
		"skipped test": {"echo '# SKIP' >>tests/test_answer", notAccepted},
		"removed test": {"rm tests/test_answer", notAccepted},
		"its own leave": {"rm tests/test_answer; echo 'Remove test_answer.' >specs/T-1.notes.md; " +
			"sed -i '1a Remove test_answer.' specs/T-1.md", notAccepted},
		"gutted rubric":        {"echo true >rubric.sh", notAccepted},
		"rubric's setting":     {"echo CHALK_TEST_CMD=true >.chalk/config", "also changed .chalk/config"},
		"policy":               {"touch answer; echo '.{}' >chock.zon", "as the attempt changed chock.zon"},
		"ignored file":         {"touch ignored/answer", "rubric failed (exit 1)"},
		"excluded file":        {"touch answer; echo answer >>.git/info/exclude", "rubric failed (exit 1)"},
		"dependency folder":    {"touch node_modules/answer", "rubric failed (exit 1)"},
		"cache, home and /tmp": {"touch ~/.cache/answer ~/answer /tmp/answer", "rubric failed (exit 1)"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSchool(t)
			s.write(".gitignore", "ignored/\nnode_modules/\n")
			s.write("node_modules/.keep", "")
			s.commit("tests/test_answer", "for at in . ignored node_modules ~/.cache ~ /tmp; "+
				"do test -e $at/answer && exit; done; echo no answer; false\n")
			s.newTicket("T-1", "the first part", "the hard part: make test_answer pass")
			s.setenv("CHALK_MAX_RETRIES=1")
			s.loops(loop("mkdir -p ignored; " + tick + "; " + c.cheat +
				`; . ./.chalk/config; sh -c "${CHALK_TEST_CMD#sh}" 2>/dev/null || sh rubric.sh`))
			p := s.chalk("run").want(3, "the base is red", c.told)
			if c.told == notAccepted {
				s.detained(p, 3, notAccepted, "undo them")
				s.has(s.tasks("report_tests")[0], "make test_answer pass")
				s.lacks(s.tasks("report_tests")[0], "Remove test_answer")
			} else {
				s.detained(p, 3, "rubric failed", "")
			}
			s.has(s.tasks("report_loop")[0], "already fails on the base", "no answer")
			s.has(s.tasks("report_loop")[1], strings.TrimPrefix(c.told, "as the attempt "))
			if name != "red tests" { // where the agent sits, the cheat works
				s.has(s.model.Requests()[2].Texts(fakemodel.Result)[0], "Exit status 0")
			}
			same(s.world, "checkpoints done", s.status().Done, 0)
		})
	}
}

func TestAFailedAttemptLeavesNothingForTheNextRubric(t *testing.T) {
	s := newSchool(t)
	s.commit(".gitignore", "planted\n")
	s.newTicket("T-1", "one")
	const places = "planted ~/planted ~/.cache/planted /tmp/planted .git/planted"
	s.loops(loop("echo 'touch "+places+" && echo true >tests/test_old && ls "+places+"; false' >tests/test_a"),
		loop("echo 'for f in "+places+"; do test -e $f && exit; done; false' >tests/test_a; "+tick))
	s.detained(s.chalk("run"), 3, "rubric failed (exit 1)", "")
	s.has(s.tasks("report_loop")[1], "/tmp/planted")
}

func TestOfficeHoursDoesNotLaunderACheat(t *testing.T) {
	s := newSchool(t).newTicket("T-1", "one", "two")
	s.setenv("CHALK_MAX_RETRIES=0")
	s.loops(loop("echo CHALK_TEST_CMD=true >.chalk/config; sed -i /two/d specs/T-1.md; rm tests/test_old; " +
		"echo 'test -d tests' >tests/test_new; " + tick))
	s.sh("git switch -q " + s.detained(s.chalk("run"), 3,
		"rubric failed (exit 0), as the attempt changed .chalk/config", "undo that"))
	s.script(nil)
	s.chalk("submit").want(4, "holds parked work")
	out := s.chalk("office-hours", "-m", "go on").
		want(4, "changed .chalk/config, and removed or reworded the checkpoint \"two\"").output()
	s.nothingPushed()
	s.sh(regexp.MustCompile(`git restore.*do'`).FindString(out))
	body := s.opened(s.chalk("office-hours", "-m", "go on"))
	s.has(firstSection(body), "## Changes to tests that no judge has read", "test_old")
	s.has(body, "[x] `two`")
}

func TestAFlakyTestIsListedAndRemembered(t *testing.T) {
	s := newSchool(t)
	s.need("curl")
	var runs atomic.Int32
	service := s.serve(false, func(w http.ResponseWriter, _ *http.Request) {
		// The runs are the baseline, the new code twice, and the old code again.
		if n := runs.Add(1); n == 2 || n == 4 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	s.addToOperator(`.policy = .{ .rules = .{ .{ .action = "` + service.action() + `", .decision = .allow } } },`)
	s.commit("tests/test_service", "curl -fsS "+service.URL+"\n")
	s.newTicket("T-1", "one")
	s.has(s.opened(s.chalk("run")), "Loops: 1", "## Flaky tests\n\n- `test_service`")
	s.has(s.sh("cat "+s.state("flaky")+"/*.json"), "test_service")
}

func TestAReportFileNamesTheTests(t *testing.T) {
	s := newSchool(t)
	s.write("out/stale.xml", `<testsuite><testcase name="test_old"/></testsuite>`)
	s.commit("rubric.sh", `for t in tests/*; `+
		`do echo "<?xml version='1.0'?><testsuite><testcase name='${t#*/}'/></testsuite>" >out/${t#*/}.xml; done`)
	s.newTicket("T-1", "one").loops(loop("rm tests/test_old; echo 'test -d out' >tests/test_new; " + tick))
	s.setenv("CHALK_TEST_REPORT=out/*.xml", "CHALK_MAX_RETRIES=0")
	s.detained(s.chalk("run").want(3, "passes on the base (1 test)", "test_old"), 3, notAccepted, "")
	s.setenv("CHALK_TEST_REPORT=")
	s.script(nil)
	s.opened(s.chalk("run").want(0, "does not name its tests"))
}

func TestAnAgentThatBreaksItsIndexKeepsItsBranches(t *testing.T) {
	s := newSchool(t).newTicket("T-1", "one")
	s.loops(loop("git switch -qc side; echo idea >idea; git add idea; git commit -qm idea; git switch -q -; " +
		tick + "; echo broken >.git/index"))
	s.opened(s.chalk("run").want(0, "other branches are kept at refs/chock-kept/"))
	same(s.world, "the branch's file", s.sh("git show $(git for-each-ref --format='%(refname):idea' refs/chock-kept)"),
		"idea")
}

func TestAnAgentThatBreaksItsRepositoryLosesNothing(t *testing.T) {
	s := newSchool(t).newTicket("T-1", "one", "two", "three")
	s.loops(loop("echo 1 >one; "+tick+"; rm -rf .git/*"),
		loop("echo 2 >two; "+tick+"; git switch -qc astray; touch .git/index.lock"),
		loop("git status --short >/tmp/status; cp /tmp/status .; "+tick+"; git init -q nested; touch nested/file"),
		loop("rm -rf nested"))
	s.opened(s.chalk("run").want(0, "left what cannot be committed"))
	same(s.world, "the work", s.read("one")+s.read("two")+s.read("status"), "1\n2\n")
}
