package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
	"chock/internal/testutil/sshd"
	"chock/internal/workspace"
)

// laptop is a world whose user can reach another user's empty home, through a real sshd.
type laptop struct {
	*world
	server *sshd.Server
	// host runs commands as that other user.
	host *world
}

// modelElsewhere is an address that only the host's proxy leads to, so requests to it do not pass the laptop.
const modelElsewhere = "http://model.test"

func newLaptop(t *testing.T) *laptop { return laptopOf(newWorld(t)) }

func laptopOf(w *world) *laptop {
	w.need("ssh", "ssh-keygen", sshd.Program)
	dir := must(os.MkdirTemp(scratch, "host-"))
	server, err := sshd.Start(dir, w.uid, "http_proxy="+w.model.URL)
	w.check(err)
	host := &world{T: w.T, home: server.Home, project: server.Home, dir: server.Home, uid: server.UID}
	host.setenv("HOME="+host.home, "PATH="+os.Getenv("PATH"))
	l := &laptop{world: w, server: server, host: host}
	w.Cleanup(func() {
		server.Close()
		for _, pid := range l.keepers() {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		_ = workspace.RemoveAll(dir)
	})
	// The shell is noisy, and only a login has the toolchain on its PATH.
	host.write(".bashrc", "echo Welcome; printf 'no line break'; echo noise >&2\n")
	host.write(".profile", "echo Good day\nPATH=$HOME/tools/bin:$PATH\n")
	host.write("tools/bin/greet", "#!/bin/sh\necho hello from the host\n")
	host.sh("chmod +x tools/bin/greet && mkdir -p .local/bin && ln -s " + binary() + " .local/bin/")
	w.setenv("PATH=" + server.ClientBin + ":" + filepath.Dir(binary()) + ":" + os.Getenv("PATH"))
	return l
}

// keepers lists the processes that keep this laptop's sessions on the host.
func (l *laptop) keepers() (pids []int) {
	for _, path := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
		line, _ := os.ReadFile(path)
		if !strings.HasPrefix(string(line), "chock\x00link\x00--keep") {
			continue
		}
		env, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "environ"))
		var pid int
		if _, err := fmt.Sscanf(path, "/proc/%d/", &pid); err == nil && strings.Contains(string(env), l.host.home) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// useModelElsewhere makes the provider one that the host reaches by itself.
func (l *laptop) useModelElsewhere() {
	l.write(operatorFile, strings.Replace(l.read(operatorFile), l.model.URL, modelElsewhere, 1))
}

func (l *laptop) runOn(args ...string) *process {
	l.Helper()
	return l.chock(append([]string{"run", "--on", sshd.Host, "--send-key"}, args...)...)
}

// verified checks that the laptop has the host's log, byte for byte, and that it verifies there.
func (l *laptop) verified() {
	l.Helper()
	same(l.world, "the copy of the log", l.read(l.newest().Path), l.host.read(l.host.newest().Path))
	l.chock("sessions", "verify").want(0)
}

func (l *laptop) mirror() string {
	return must(filepath.Glob(l.host.home + "/.local/share/chock-projects/*/project"))[0]
}

// hostHas reports whether any file of the host's, or any object of its repositories, holds the text.
func (l *laptop) hostHas(secret string) bool {
	return l.host.sh(fmt.Sprintf(`{ git -C %s cat-file --batch-all-objects --batch | grep -ac %[2]s
		grep -rl %[2]s . ; } 2>/dev/null | grep -vx 0 || true`, l.mirror(), secret)) != ""
}

func TestASessionOnAnotherMachine(t *testing.T) {
	l := newLaptop(t)
	l.useModelElsewhere()
	l.sh("echo stashed-words >>a.txt && git stash -q && echo unshared-words >notes.txt")
	l.host.write(".config/chock/config.zon", `.{ .policy = .{ .rules = .{
		.{ .action = "call.set_title", .decision = .deny }, .{ .action = "workspace.apply", .decision = .allow } } } }`)

	// The first run asks about the key, puts the agent's question here, and applies on this machine's yes.
	l.model.Play(fakemodel.Use("ask_user", `{"question":"Which colour?"}`), fakemodel.Use("set_title", `{"title":"T"}`),
		fakemodel.Shell("greet"), change("b.txt", "blue"))
	l.onTerminal(binary(), "run", "--on", sshd.Host, "paint it").answer("Send your key to box?", "y\n").
		answer("Which colour?", "deep blue\n").answer("Apply?", "y\n").end().applied()
	l.has(strings.Join(l.results(), "\n"), "deep blue", "the host's config.zon", "hello from the host")
	same(l.world, "the applied file", l.read("b.txt"), "blue\n")
	identity := logged[sessionlog.Identity](l.world)[0]
	same(l.world, "who ran it", identity.Email+" "+fmt.Sprint(identity.Host != ""), "tester@example.com true")
	l.verified()

	// The second is cut, goes on alone, and waits with its work. Nobody is asked about the key again.
	l.write(operatorFile, strings.Replace(l.read(operatorFile), `.defaults = .{`, `.defaults = .{ .on = "box",`, 1))
	l.commit("c.txt", "mine\n")
	first := l.newest().ID
	l.model.Play(fakemodel.Shell("cat c.txt; touch /tmp/waiting; until [ -e /tmp/open ]; do sleep 0.02; done"),
		change("b.txt", "green"))
	second := l.launch("run", approve, "paint it again")
	l.await("the command", func() bool {
		return l.host.newest().ID != first && l.host.exists(l.host.scratchFile("waiting"))
	})
	for _, pid := range l.keepers() {
		l.lacks(l.read(fmt.Sprintf("/proc/%d/environ", pid)), apiKey)
	}
	l.server.Cut()
	second.wait().want(8, "chock attach")
	l.host.cue(l.host.scratchFile("open"))
	l.await("the last reply", func() bool { return len(logged[sessionlog.AssistantMessage](l.host)) == 3 })
	same(l.world, "the file while the laptop is away", l.read("b.txt"), "blue\n")
	l.chock("attach").applied()
	same(l.world, "the applied file", l.read("b.txt"), "blue\ngreen\n")
	l.verified()

	same(l.world, "the host has the commits", l.hostHas("mine"), true)
	for _, secret := range []string{apiKey, "stashed-words"} {
		same(l.world, "the host has "+secret, l.hostHas(secret), false)
	}
	l.await("the host's processes to end", func() bool { return len(l.keepers()) == 0 })
}

func fromPort(port int, path string) string {
	resp, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/%s", port, path))
	if err != nil {
		return ""
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return string(body)
}

func TestAConversationOnAnotherMachine(t *testing.T) {
	l := newLaptop(t)
	l.need("python3")
	port := freePort()
	l.write("notes.txt", "unshared-words\n")
	serve := fakemodel.Use("run_command",
		fmt.Sprintf(`{"argv":["/usr/bin/python3","-m","http.server","%d"],"background":true}`, port))
	l.model.Play(change("b.txt", "blue"), serve, fakemodel.Say("Painted."), change("b.txt", "green"),
		fakemodel.Say("Repainted."), fakemodel.Say("Still here."))
	s := l.fullScreen("--on", sshd.Host, "--publish", fmt.Sprint(port))
	s.keys("paint it\r").shows("Send your key").keys("y").shows("Painted.", atRest).says("/diff", "+ blue")
	l.await("the sandbox's server", func() bool { return fromPort(port, "b.txt") == "blue\n" })
	same(l.world, "the host has the edit", l.hostHas("unshared-words"), false)

	s.keys("/apply\r").shows("Apply?", "+ blue").keys("y").shows("applied to main", atRest)
	same(l.world, "the applied file", l.read("b.txt"), "blue\n")
	l.commit("c.txt", "mine\n")
	l.write("a.txt", "edited\n")
	s.says("/sync", "brought in your changes", atRest)
	same(l.world, "the edit in the sandbox", fromPort(port, "a.txt")+fromPort(port, "c.txt"), "edited\nmine\n")
	s.says("again", "Repainted.", atRest)

	l.server.Cut()
	s.ends(8, "chock attach")
	same(l.world, "the port with no connection", fromPort(port, "b.txt"), "")
	s = l.fullScreen("--continue").shows("Repainted.", "still running", atRest).says("hello", "Still here.", atRest)
	same(l.world, "the port", fromPort(port, "b.txt"), "blue\ngreen\n")
	s.keys(ctrlD).shows("Apply?").keys("y").ends(0)
	same(l.world, "the applied file", l.read("b.txt"), "blue\ngreen\n")
	l.verified()
}

// The relay cuts the connection in place of one of the pieces that it passes on. The laptop is the model's only way in.
func TestACutAtAnyStepLosesNothing(t *testing.T) {
	t.Parallel()
	play := func(l *laptop) {
		l.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
			if len(r.Texts(fakemodel.Result)) == 0 {
				return change("b.txt", "blue")
			}
			return fakemodel.Say("Done.")
		})
	}
	whole := laptopOf(worldOf(t, ordinaryUser()))
	play(whole)
	whole.runOn(approve, "paint it").applied()
	pieces := whole.server.Pieces.Load()
	const cuts = 24
	var attached atomic.Int64
	t.Cleanup(func() {
		t.Logf("%d of %d cuts left the session running", attached.Load(), cuts)
		if attached.Load() < cuts/3 {
			t.Error("too few of the cuts fell within the run")
		}
	})
	for n := range int64(cuts) {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			l := newLaptop(t)
			play(l)
			l.server.CutAt.Store(1 + n*pieces/cuts)
			p := l.runOn(approve, "--apply", "squash", "paint it")
			l.server.CutAt.Store(0)
			switch p.cmd.ProcessState.ExitCode() {
			case 0:
			case 8:
				attached.Add(1)
				p = l.chock("attach")
			default: // the cut came before anything had begun, which the person is told
				same(l.world, "the model's requests", len(l.model.Requests()), 0)
				same(l.world, "the laptop's files", l.exists(l.state("sessions")), false)
				p = l.runOn(approve, "paint it")
			}
			p.applied()
			same(l.world, "the history", l.sh("git rev-list --count main; cat b.txt; git status --short"), "2\nblue")
			l.verified()
		})
	}
}

func ordinaryUser() int {
	if os.Geteuid() == 0 {
		return ordinary
	}
	return os.Geteuid()
}
