package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

func allow(action string) string { return "--policy-rule=" + action + "=allow" }

// runWith is run with more flags.
func (w *world) runWith(flags []string, steps ...fakemodel.Step) *process {
	w.Helper()
	w.model.Play(steps...)
	return w.chock(append([]string{"run", approve, "do the task"}, flags...)...)
}

func hello(rw http.ResponseWriter, _ *http.Request) { fmt.Fprint(rw, "hello from outside") }

func freePort() int {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	return l.Addr().(*net.TCPAddr).Port
}

func TestCurlAndGitReachAnAllowedHostAndNoOther(t *testing.T) {
	w := newWorld(t)
	w.need("curl")
	w.sh("git clone -q --bare . ~/served/app.git")
	backend := &cgi.Handler{
		Path: must(exec.LookPath("git")),
		Args: []string{"-c", "safe.directory=*", "http-backend"},
		Env: []string{
			"GIT_PROJECT_ROOT=" + w.inHome("served"), "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_GLOBAL=" +
				w.inHome("served/config"),
		},
	}
	w.write("../served/config", "[safe]\ndirectory = *\n")
	secure := w.serve(true, backend.ServeHTTP)
	plain := w.serve(false, hello)
	other := w.serve(false, hello)
	w.has(w.sh("curl -s "+other.URL), "hello")

	// With no port in the rule, nothing is forwarded, and all goes through the proxy.
	w.runWith([]string{allow("net.connect.2.0.0.127"), "--policy-rule=" + other.action() + "=deny"},
		fakemodel.Shell("git clone -q "+secure.URL+"/app.git /tmp/app && cat /tmp/app/a.txt"),
		fakemodel.Shell("curl -s "+plain.URL+"; curl -s --proxytunnel "+plain.URL),
		fakemodel.Shell("curl -sf "+other.URL+" || curl -sf --proxytunnel "+other.URL+
			" || curl -sf --noproxy '*' "+plain.URL),
	).want(0)
	results := w.results()
	w.has(results[0], "Exit status 0", "three")
	w.has(results[1], "hello from outsidehello from outside")
	w.has(results[2], "Exit status 7", "Network: "+other.action()+" was refused")
	same(w, "requests to the other", other.requests(), "GET /")
	same(w, "the decisions", fmt.Sprint(actionsOf(w)),
		fmt.Sprintf("[+%s +%s -%s]", secure.action(), plain.action(), other.action()))

	w.runWith([]string{allow("net.connect.*")}, fakemodel.Run("curl", "-sf", plain.URL)).want(0)
	w.has(w.results()[0], "Exit status 22", "its address is private", "--policy-rule "+plain.action()+"=allow")
}

func TestARegistryOnLocalhostIsOpenForDownloadsOnly(t *testing.T) {
	w := newWorld(t)
	w.need("curl")
	server := httptest.NewServer(http.HandlerFunc(hello))
	defer server.Close()
	w.setenv("npm_config_registry=" + server.URL + "/npm")
	get := fakemodel.Shell(fmt.Sprintf("curl -s %s/npm/a; curl -s %[1]s/other; curl -sd x %[1]s/npm/a", server.URL))
	w.run(get).want(0)
	w.has(w.results()[0], "net.registry.npm was refused")
	w.lacks(w.results()[0], "hello")
	w.runWith([]string{allow("net.registry.npm")}, get).want(0)
	same(w, "answers from the server", strings.Count(w.results()[0], "hello"), 1)
}

func actionsOf(w *world) (actions []string) {
	for _, a := range logged[sessionlog.ApprovalAnswer](w) {
		sign := "-"
		if a.Allowed {
			sign = "+"
		}
		actions = append(actions, sign+a.Action)
	}
	return actions
}

func TestAnAskReachesThePersonAndEndsWithItsProgram(t *testing.T) {
	w := newWorld(t)
	w.need("curl")
	s := w.serve(false, hello)
	twice := fakemodel.Shell("curl -s " + s.URL + "; curl -s " + s.URL)
	w.model.Play(twice, fakemodel.Run("curl", "-sm1", s.URL), twice)
	prompt := "Allow " + s.action() + "?"
	w.onTerminal(binary(), "run", "--policy-rule="+s.action()+"=ask", "task").answer(prompt, "y\n").answer(prompt, "").
		answer(prompt, "n\n").end().want(0)
	results := w.results()
	w.has(results[0], "hello from outsidehello from outside")
	w.has(results[1], "Exit status 28")
	w.has(results[2], "the person said no")
	same(w, "requests", s.requests(), "GET /\nGET /")
	w.chock("sessions", "verify").want(0)
}

func TestPsqlReachesPostgreSQLOnAForwardedPort(t *testing.T) {
	w := newWorld(t)
	w.need("psql")
	bin := filepath.Dir(w.ask("command -v initdb || ls /usr/lib/postgresql/*/bin/initdb | tail -1 | grep ."))
	port := freePort()
	w.sh(bin + "/initdb --no-sync -A trust -U tester ~/db")
	server := w.start(w.command(bin+"/postgres", "-D", w.inHome("db"), "-p", fmt.Sprint(port), "-h",
		"127.0.0.1", "-k", ""))
	defer func() {
		_ = server.cmd.Process.Signal(syscall.SIGINT)
		_ = server.wait()
	}()
	w.await("the database", func() bool { return strings.Contains(server.output(), "ready to accept") })

	query := fmt.Sprintf("psql -h localhost -p %d -U tester -Atc 'select 6 * 7' postgres", port)
	w.guarded(query)
	w.has(w.results()[0], "needs the rule net.connect.localhost.<port>")
	w.commit("chock.zon", fmt.Sprintf(`.{ .policy = .{ .rules = .{ .{ .action = "net.connect.localhost.%d", `+
		`.decision = .allow } } } }`, port))
	w.run(fakemodel.Shell(query)).want(0, "run `chock trust`")
	w.has(w.results()[0], "Exit status 2")
	w.chock("trust").want(0, fmt.Sprintf("net.connect.localhost.%d=allow", port))
	w.run(fakemodel.Shell(query)).want(0)
	w.has(w.results()[0], "Exit status 0.\n42")
}

func TestADevServerAnswersLaterCallsAndEndsWithTheSession(t *testing.T) {
	w := newWorld(t)
	w.need("curl", "python3")
	port := fmt.Sprint(freePort())
	url := "http://127.0.0.1:" + port + "/a.txt"
	background := func(script string) fakemodel.Step {
		return fakemodel.Use("run_command", `{"argv":["sh","-c",%s],"background":true}`, script)
	}
	steps := []fakemodel.Step{
		background("PATH=/usr/bin exec python3 -m http.server -b 127.0.0.1 " + port),
		fakemodel.Run("curl", "-s", "--retry", "20", "--retry-delay", "1", "--retry-connrefused", url),
		background("until [ -e /tmp/go ]; do sleep 0.05; done; echo the job is done; touch /tmp/done; exit 4"),
		fakemodel.Shell("touch /tmp/go; until [ -e /tmp/done ]; do sleep 0.05; done; sleep 1"),
		background("sleep 100"), fakemodel.Use("run_command", `{"argv":[],"stop":3}`), background("no-such-program"),
	}
	published := ""
	w.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
		if turn := len(r.Texts(fakemodel.Result)); turn < len(steps) {
			return steps[turn]
		}
		if resp, err := http.Get(url); err == nil {
			defer resp.Body.Close()
			published = string(must(io.ReadAll(resp.Body)))
		}
		return fakemodel.Say("Done.")
	})
	w.chock("run", "--publish", port, "task").want(0, "published at http://127.0.0.1:"+port)
	results := w.results()
	w.has(results[0], "Running as background command 1")
	w.has(results[1], "one\ntwo")
	w.has(results[5], "Background command 3 was stopped")
	w.has(string(w.lastRequest().Body), "Background command 2", "has ended", "Exit status 4", "the job is done",
		"GET /a.txt", "no-such-program: not found")
	same(w, "what the person got", published, "one\ntwo\nthree\n")
	same(w, "the server is left", running("127.0.0.1\x00"+port), false)

	taken := must(net.Listen("tcp", "127.0.0.1:"+port))
	defer taken.Close()
	w.chock("run", "--publish", port, "task").want(1, "port "+port+" cannot be published")
	w.chock("run", "--publish", "http", "task").want(1, "it must be a port")
	w.model.Play()
	w.chock("run", "--continue", "more").want(0)
	w.has(string(w.lastRequest().Body), "Your background commands ended with the last run")
}
