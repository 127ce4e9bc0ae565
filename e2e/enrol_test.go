package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"chock/internal/chalk/ticket"
	"chock/internal/testutil/fakemodel"
)

// adopt has `chalk init` choose the rubric, and leaves its files uncommitted.
func (s *school) adopt(guess string) {
	s.Helper()
	s.sh("git rm -rq .chalk rubric.sh tests; git add -A; git commit -qm project")
	s.chalk("init").want(0, guess)
}

func TestANodeTicketAddsADependency(t *testing.T) {
	s := newSchool(t)
	s.useNode()
	r := s.registry(nil)
	r.serveNpm()
	s.write(".gitignore", "node_modules/\n")
	s.write("package.json", `{"name":"shop","scripts":{"test":"node --test"}}`)
	s.write("a.test.js", "require('node:test')('loads', () => {})\n")
	s.sh("npm install --no-audit")
	s.adopt("set-up: npm ci")
	s.write("../.npmrc", s.read("../.npmrc")+"\naudit=false\nupdate-notifier=false\n")
	s.chalk("doctor").want(0, "passes in the sandbox (1 test)")
	s.newTicket("T-1", "greet", "use it again")
	s.loops(loop(`npm install @acme/greet@1.0.0; `+
		`echo "require('node:test')('greets', () => require('@acme/greet'))" >b.test.js; `+tick),
		loop("npm test && "+tick))
	p := s.chalk("run")
	s.has(s.opened(p), "Loops: 2", "- `package.json`")
	same(s.world, "runs of the set-up", strings.Count(p.output(), "set-up: npm ci"), 2)
	s.has(s.read("package-lock.json"), "greet-1.0.0.tgz")
	same(s.world, "something was installed outside",
		s.exists("node_modules") || s.exists(s.main+"/node_modules/@acme"), false)
}

func TestAPythonTicketAddsADependencyThroughTheSetUp(t *testing.T) {
	s := newSchool(t)
	python := s.usePython()
	s.prepare("python", python+" -m venv .venv; .venv/bin/pip install -q -r requirements.txt")
	s.adopt(".venv/bin/python -m pytest -v")
	r := s.registry(pythonIndex())
	s.write("../.config/pip/pip.conf",
		"[global]\nindex-url = "+strings.Replace(r.url, "//", "//user:"+registrySecret+"@", 1)+"/simple\n")

	// With no set-up, the main checkout's environment serves.
	s.newTicket("T-1", "one").loops(loop(".venv/bin/pytest && " + tick))
	s.write(".chalk/config", "CHALK_TEST_CMD=.venv/bin/pytest -v")
	s.opened(s.chalk("run").want(0, "rubric passed (3 tests)"))

	s.newTicket("T-2", "greet", "use it again")
	s.loops(loop(`.venv/bin/pip install --retries 0 greet; echo greet==1.1.0 >>requirements.txt; `+
		`printf 'def test_greet():\n    import greet\n' >test_greet.py; `+tick),
		loop(".venv/bin/python -c 'import greet' && "+tick))
	s.has(s.opened(s.chalk("run").want(0, "rubric passed (4 tests)")), "Loops: 2")
	s.has(s.model.Requests()[2].Texts(fakemodel.Result)[0], "Successfully installed greet")
	s.sh("! " + s.main + "/.venv/bin/python -c 'import greet'")

	s.newTicket("T-3", "one")
	s.write("requirements.txt", "greet\n")
	s.commit("chock.zon", `.{ .policy = .{ .rules = .{ .{ .action = "net.registry.*", .decision = .deny } } } }`)
	s.setenv("PIP_DEFAULT_TIMEOUT=1", "CHALK_SETUP_CMD=.venv/bin/pip install --retries 0 -r requirements.txt")
	s.script(nil)
	s.chalk("run").want(4, "the set-up failed (exit 1)", "net.registry.pypi was refused")
	same(s.world, "requests to the model", len(s.model.Requests()), 0)
}

func TestWhatTheSetUpMakesIsInEverySandboxAndNoCommit(t *testing.T) {
	s := newSchool(t)
	const made = "cat deps/lib tests/../generated link ~/tool ~/.cache/download"
	s.commit("tests/test_made", made+" && test $(cat a.txt | wc -l) = 3\n")
	s.setenv("CHALK_SETUP_CMD=mkdir deps; echo x | tee deps/lib generated ~/tool ~/.cache/download; " +
		"ln -s deps/lib link; echo four >>a.txt")
	s.newTicket("T-1", "one").loops(loop(made + " && rm deps/lib generated ~/tool ~/.cache/download && " + tick))
	s.has(s.opened(s.chalk("run").want(0, "changes are dropped: a.txt")), "Loops: 1")
	same(s.world, "files changed", s.sh("git diff --name-only main"), "T-1.steps\nspecs/T-1.md")
}

func TestInitWritesAGateThatWorks(t *testing.T) {
	s := newSchool(t)
	s.need("actionlint")
	s.chalk("init").want(0, "kept .chalk/config", "wrote .chalk/textbook.md", "wrote .github/workflows/chalk-gate.yml")
	s.install(s.ask("command -v actionlint"), "actionlint") // it may lie in a home that the test's user cannot enter
	s.sh("~/actionlint; echo mine >.chalk/textbook.md; echo 'stages: [test]' >.gitlab-ci.yml; " +
		"CHALK_FORGE=gitlab chalk init | grep 'include: .*.chalk/gitlab-ci.yml'")
	same(s.world, "what was there", s.read(".chalk/config")+s.read(".chalk/textbook.md")+s.read(".gitlab-ci.yml"),
		"CHALK_TEST_CMD=sh rubric.sh\nmine\nstages: [test]\n")
	var pipeline struct {
		Job struct{ Script []string } `yaml:"chalk-gate"`
	}
	s.check(yaml.Unmarshal([]byte(s.read(".chalk/gitlab-ci.yml")), &pipeline))
	s.chalk("gate").want(4, "main is no ticket's branch")

	s.newTicket("T-1", "one")
	s.sh("git commit -qam spec; git switch -q --detach")
	s.setenv("CI_COMMIT_REF_NAME=tutoring/T-1-1798000000")
	gates := func(code int, words string) {
		t.Helper()
		s.chalk("gate").want(code, words)
		s.start(s.command("sh", "-ec", strings.Join(pipeline.Job.Script, "\n"))).wait().want(code, words)
	}
	gates(1, "1 checkpoint open")
	s.write(s.spec(), strings.Replace(s.read(s.spec()), "[ ]", "[X]", 1))
	s.write("tests/test_new", "echo it is broken; false")
	gates(1, "it is broken")
	s.write("tests/test_new", "true")
	gates(0, "the gate passes")
}

func TestChalkDoctor(t *testing.T) {
	s := newSchool(t)
	s.chalk("doctor").want(0, "overlay", "passes in the sandbox (1 test)", "chalk.db",
		"takes the token in GITHUB_TOKEN", "none that a loop needs")
	s.setenv("CHALK_TEST_CMD=false")
	s.chalk("doctor").want(0, "A first run can work. But the rubric fails already")
	s.write("chock.zon", `.{ .policy = .{ .rules = .{ .{ .action = "call.write_file", .decision = .ask }, `+
		`.{ .action = "exec.path.make", .decision = .deny } } } }`)
	s.setenv("GITHUB_TOKEN=wrong-token", "CHALK_TEST_CMD=nowhere")
	p := s.chalk("doctor", "--json").want(4, `"ok": false`, "HTTP 401", "127 means",
		"refused: call.write_file, exec.path.make")
	same(s.world, "stdout is JSON", json.Valid([]byte(p.stdout.String())), true)
}

func TestOddTextStaysTextOrIsRefused(t *testing.T) {
	w := newWorld(t)
	odd := w.inHome("it's $(touch pwned) here")
	w.check(os.Rename(w.project, odd))
	w.project = odd
	w.dir = odd
	s := w.school()
	for _, name := range []string{
		"a b", "../x", "a/b", "$(id)", "a;b", "a..b", "x.lock", "x.notes", "x.", ".x", "@{u}", "a\nb", "é", "",
		strings.Repeat("a", 65),
	} {
		s.chalk("new", "--", name, "title").want(2, "cannot be a ticket's name")
	}
	s.chalk("new", "-rf", "title").want(2)
	s.chalk("rn").want(2, "the nearest is `chalk run`")
	s.chalk("office-hours").want(2, "-m")
	s.chalk("logs", "NONE").want(4, "no ticket NONE")

	const text = "`touch pwned`; $(touch pwned) ' \" %s --force \x1b[2J [skip ci]"
	s.chalk("new", "T-1", text).want(0)
	s.chalk("new", "T-1", "again").want(4, "exists already")
	s.ticket = "T-1"
	s.enter(odd + ".worktrees/T-1")
	s.chalk("run").want(4, "has no checkpoints")
	s.write(s.spec(), "\ufeff"+strings.ReplaceAll(s.read(s.spec()), "\n", "\r\n")+"* [ ] "+text+
		"\r\n\r\n```\r\n- [ ] an example\r\n```")
	s.write(".chalk/config", "\ufeff# saved elsewhere\r\nexport CHALK_TEST_CMD=\"sh rubric.sh\" # why\r\n"+
		"CHALK_NOTIFY_URL=$(touch pwned)\r\nCHALK_MAX_LOOP=3")
	s.loops([]fakemodel.Step{blocked(text)})
	p := s.chalk("run").want(3, "the nearest is CHALK_MAX_LOOPS", "CHALK_NOTIFY_URL is ignored")
	s.script(nil)
	out := s.sh("git checkout -q .; " + strings.Replace(pasted(p), "'the cause, and the fix'",
		`"$(printf '%s\n%s' --help '$(touch pwned)')"`, 1))
	s.has(out, "opened https://")
	same(w, "the note", s.lessons()[0].Note, "--help\n$(touch pwned)")
	s.lacks(out+p.output()+s.sh("chalk status; chalk lessons; chalk logs; git log")+s.forge.Requests()[0].Title, "\x1b")
	s.lacks(s.sh("git log"), "[skip ci]")
	same(w, "files named pwned", s.sh("find ~ -name pwned"), "")

	s.write("a.txt", "changed")
	s.chalk("run").want(4, "uncommitted changes", "a.txt")
	s.write(s.spec(), strings.Repeat("x", 1<<20+1))
	s.chalk("run").want(4, "limit of 1 MiB")
	s.write(".chalk/config", "CHALK_MAX_LOOPS=many")
	s.chalk("run").want(4, ".chalk/config:1: CHALK_MAX_LOOPS must be a whole number")
}

func TestATicketInAProjectWithLFSASubmoduleAndADeniedFile(t *testing.T) {
	s := newSchool(t)
	s.need("git-lfs")
	s.sh(`git lfs install; git lfs track '*.bin'; echo large >old.bin; echo s3cret >.env; git config --global protocol.file.allow always
		git init -q ~/lib; cd ~/lib; echo shared >lib.txt; git add .; git commit -qm lib; cd ~/project; git submodule -q add ~/lib lib`)
	s.write("chock.zon", `.{ .deny_read = .{ ".env" } }`)
	s.commit("tests/test_files", "grep large old.bin && grep shared lib/lib.txt && test ! -s .env && for f in *.bin; "+
		"do grep large $f || exit; done\n")
	s.sh("git push -q origin main")
	s.newTicket("T-1", "one", "two")
	s.commit(".env", "another-s3cret\n")
	s.loops(loop("echo larger >new.bin; "+tick), loop("echo mine >>lib/lib.txt; "+tick),
		loop("git -C lib checkout -q ."))
	s.has(s.opened(s.chalk("run").want(0, "changes in the submodule lib")), "Loops: 3")
	s.lacks(s.tasks("report_review")[0], "s3cret")
	same(s.world, "the files", s.read("new.bin")+s.read(".env")+s.sh("git status --porcelain"),
		"larger\nanother-s3cret\n")
	same(s.world, "a clone's large file",
		s.sh("git clone -q -b chalk/T-1 "+s.remote+" ~/clone; cat ~/clone/new.bin"), "larger")
}

func TestATicketInAShallowCloneWithUnusualNames(t *testing.T) {
	s := newSchool(t)
	s.sh("git branch -m trunk; git push -q origin trunk; git -C " + s.remote + " symbolic-ref HEAD refs/heads/trunk")
	s.sh("git clone -q --depth 1 -o upstream -c core.autocrlf=input file://" + s.remote + " ~/deeper/project")
	s.newTicket("T-1", "the other repository's")
	s.main = s.inHome("deeper/project")
	s.newTicket("T-1", "one")
	s.dir += "/specs"
	s.opened(s.chalk("run"))
	same(s.world, "the base", s.forge.Requests()[0].Base, "trunk")
	s.enter(s.inHome("project"))
	same(s.world, "the other repository's ticket", s.status().State, ticket.Idle)
}
