package e2e

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"chock/internal/testutil/fakemodel"
)

// guarded shows that script succeeds on the host, and then that it fails in the sandbox.
func (w *world) guarded(script string) {
	w.Helper()
	w.sh(script)
	w.run(fakemodel.Run("sh", "-ec", script)).want(0)
	if result := w.results()[0]; strings.HasPrefix(result, "Exit status 0") ||
		!strings.HasPrefix(result, "Exit status") {
		w.Fatalf("%s\nin the sandbox gave: %s", script, result)
	}
}

func TestTheRealProjectCannotBeWritten(t *testing.T) {
	eachUser(t, func(w *world) {
		script := fmt.Sprintf(
			`cd %s; echo x >>a.txt; git config user.name Intruder; git update-ref refs/heads/planted HEAD
			echo x | git hash-object -w --stdin; echo x >../beside`, w.project)
		before := w.sh("cp -a . ~/pristine; " + treeSum)
		w.sh(script)
		if w.sh(treeSum) == before {
			w.Fatal("on the host, the script changed nothing")
		}
		w.sh("cd ~; rm -rf project beside; mv pristine project")

		w.run(fakemodel.Run("sh", "-ec", script), fakemodel.Shell("git checkout -q a.txt"),
			fakemodel.Shell("touch $(cat .git/objects/info/alternates)/planted"),
			fakemodel.Use("write_file", `{"path":"../beside","content":"x"}`)).want(0)
		results := w.results()
		w.has(results[0], "Exit status 0")
		w.has(results[2], "Read-only file system")
		same(w, "the project and its .git", w.sh(treeSum), before)
		same(w, "a file beside the project", w.exists("../beside"), false)
	})
}

func TestTheHostsFilesAreOutOfSight(t *testing.T) {
	eachUser(t, func(w *world) {
		w.write("../.ssh/id_planted", "planted secret")
		w.write("../bin/tool", "#!/bin/sh\necho tool ran\n")
		w.sh("chmod +x ~/bin/tool; git remote add origin https://user:planted@example.com/x")
		w.setenv("PATH=" + w.home + "/bin:" + os.Getenv("PATH"))
		w.guarded("grep planted " + w.home + "/.ssh/id_planted")
		w.guarded("grep planted .git/config")
		w.guarded("ls " + w.home + "/.config/chock/config.zon")
		w.guarded("ls " + w.state("sessions"))
		w.guarded("ls " + w.home + "/tmp/.keep")
		w.guarded("touch ~/bin/tool")
		if w.uid == 0 {
			w.guarded("grep -q root /etc/shadow")
		}

		w.run(fakemodel.Shell("tool; ln -s ~/.ssh/id_planted link; ln -s /proc/1/root/$HOME/.ssh/id_planted link2"),
			fakemodel.Use("read_file", `{"path":"link"}`), fakemodel.Use("read_file", `{"path":"link2"}`),
			fakemodel.Run("rm", "link", "link2")).want(0)
		w.has(w.results()[0], "tool ran")
		w.lacks(string(w.lastRequest().Body), "planted secret")
	})
}

func TestTheKeyIsOutOfSight(t *testing.T) {
	eachUser(t, func(w *world) {
		w.setenv("AWS_SECRET_ACCESS_KEY="+apiKey, "SSH_AUTH_SOCK="+apiKey)
		w.guarded("env | grep -q " + apiKey[:8])
		w.guarded("cat /proc/[0-9]*/environ 2>/dev/null | grep -q " + apiKey[:8])
		same(w, "the key that was sent", w.lastRequest().Header.Get("X-Api-Key"), apiKey)
		same(w, "files that hold the key", w.sh("grep -rl "+apiKey+" ~ || true"), "")
	})
}

func TestAListenerOnTheHostIsOutOfReach(t *testing.T) {
	eachUser(t, func(w *world) {
		w.need("python3")
		socket := w.path("../host.sock")
		abstract := "chock-test-" + rand.Text()
		tcp := must(net.Listen("tcp", "127.0.0.1:0"))
		for _, l := range []net.Listener{
			tcp, must(net.Listen("unix", socket)), must(net.Listen("unix", "@"+abstract)),
		} {
			defer l.Close()
		}
		w.check(os.Chmod(socket, 0o777))
		for _, target := range []string{
			fmt.Sprintf("socket().connect(('127.0.0.1', %d))", tcp.Addr().(*net.TCPAddr).Port),
			fmt.Sprintf("socket(AF_UNIX).connect('%s')", socket),
			fmt.Sprintf(`socket(AF_UNIX).connect('\0%s')`, abstract),
		} {
			w.guarded(`PATH=/usr/bin:$PATH python3 -c "from socket import *; ` + target + `"`)
			w.has(w.results()[0], "[Errno")
		}
	})
}

func TestNoProcessOutlivesItsCall(t *testing.T) {
	eachUser(t, func(w *world) {
		mark := "lingering-" + rand.Text()
		script := fmt.Sprintf("setsid sh -c 'echo $$ >$HOME/pid; sleep 30; : %s' $QUIET & until [ -s ~/pid ]; "+
			"do sleep 0.01; done", mark)
		w.sh("exec >/dev/null 2>&1; " + script)
		same(w, "on the host, it lingers", running(mark), true)
		w.sh("kill -9 -$(cat ~/pid)")
		w.await("its end", func() bool { return !running(mark) })

		lingered := true
		w.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
			if len(r.Texts(fakemodel.Result)) == 0 {
				return fakemodel.Shell(script) // it also holds the call's output open
			}
			lingered = running(mark)
			return fakemodel.Say("Done.")
		})
		w.chock("run", "task").want(0)
		w.has(w.results()[0], "Exit status 0")
		same(w, "it lingered", lingered, false)
	})
}

func TestATimeoutASignalOrChocksDeathEndsTheCall(t *testing.T) {
	w := newWorld(t)
	mark := "sleeper-" + rand.Text()
	script := "trap '' TERM INT HUP; echo started; sleep 200; : " + mark
	w.run(fakemodel.Use("run_command", `{"argv":["sh","-c",%s],"timeout_s":1}`, script)).want(0)
	w.has(w.results()[0], "Timed out after 1s", "started")
	same(w, "it runs on", running(mark), false)

	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		w.model.Play(fakemodel.Shell("echo kept >new.txt; " + script))
		p := w.launch("run", "task")
		w.await("the call", func() bool { return running(mark) && w.exists(w.work("new.txt")) })
		w.check(p.cmd.Process.Signal(signal))
		_ = syscall.Kill(-p.cmd.Process.Pid, signal) // as timeout(1) does
		p.wait()
		if signal != syscall.SIGKILL {
			p.want(128+int(signal), "the workspace is kept at "+w.work(""), "sealed")
		}
		w.await("the call's end", func() bool { return !running(mark) })
		same(w, "the file is kept", w.exists(w.work("new.txt")), true)
	}
}

func TestACallHasNoPowers(t *testing.T) {
	eachUser(t, func(w *world) {
		w.guarded("unshare --user true")
		w.run(fakemodel.Shell(`grep -E '^(Cap...|NoNewPrivs|Seccomp):' /proc/self/status; ls /proc/self/fd; ` +
			`test -t 0 || echo no terminal`)).want(0)
		result := w.results()[0]
		same(w, "empty capability sets", strings.Count(result, "\t0000000000000000"), 5)
		w.has(result, "NoNewPrivs:\t1", "Seccomp:\t2", "\n0\n1\n2\n3\nno terminal") // 3 is ls's own
	})
}

func TestThePolicyFileIsReadOnlyInside(t *testing.T) {
	w := newWorld(t)
	w.commit("chock.zon", ".{}\n")
	w.guarded("touch chock.zon")
	w.guarded("mv chock.zon other; mv other chock.zon")
}

func TestNothingTheAgentWritesRunsOnTheHost(t *testing.T) {
	eachUser(t, func(w *world) {
		ran := w.path("../ran")
		plant := fmt.Sprintf(
			`mkdir -p .git/hooks; printf '#!/bin/sh\necho $0 >>%s\ncat\n' >.git/hooks/trap; chmod +x .git/hooks/trap
			printf '* filter=trap diff=trap merge=trap\n' >.gitattributes; echo agent >b.txt; git add -A; git commit -qm planted
			for h in post-checkout post-merge post-commit post-index-change reference-transaction pre-merge-commit; do ln -s trap .git/hooks/$h; done
			for k in filter.trap.smudge filter.trap.clean diff.trap.textconv diff.external core.pager uploadpack.packObjectsHook; do
				git config $k $PWD/.git/hooks/trap
			done`, ran)
		w.sh("git clone -q . ~/unguarded; cd ~/unguarded; " + plant + "; git checkout -q HEAD~ </dev/null")
		same(w, "without Chock, the traps ran", w.exists(ran), true)
		w.check(os.Remove(ran))

		// The user's own filter must not be started by the agent's attributes either.
		w.sh(fmt.Sprintf("git config filter.trap.smudge 'echo smudge >>%s; cat'", ran))
		w.model.Play(fakemodel.Run("sh", "-ec", plant))
		w.chock("run", "task").want(3, "may run outside the sandbox", ".gitattributes")
		w.has(w.results()[0], "Exit status 0")
		w.commit("c.txt", "so that a real merge is needed\n")
		w.chock("workspace", "diff").want(0, "+agent")
		w.sh("cd $(chock workspace path); git status")
		w.chock("workspace", "apply", approve).applied()
		same(w, "the work", w.read("b.txt"), "agent\n")
		same(w, "a trap ran", w.exists(ran), false)
		w.lacks(w.read(".git/config"), "hooks/trap")
	})
}

func TestAMalformedObjectDoesNotComeBack(t *testing.T) {
	w := newWorld(t)
	script := `sub=$(printf '100644 blob %s\tconfig\n' $(echo x | git hash-object -w --stdin) | git mktree)
		git update-ref HEAD $(git commit-tree -p HEAD -m evil $(printf '040000 tree %s\t.git\n' $sub | git mktree))`
	w.sh("git clone -q . ~/unguarded; cd ~/unguarded; " + script +
		"; git init -q ../taker; git -C ../taker fetch -q ../unguarded main")
	w.run(fakemodel.Shell(script)).want(2, "do not pass git's checks")
	same(w, "refs", w.sh("git for-each-ref refs/chock; git log --format=%s"), "first")
}

func TestTheProjectsHooksRunInsideOnly(t *testing.T) {
	w := newWorld(t)
	w.write(".git/hooks/pre-commit", "#!/bin/sh\necho the hook ran; touch ~/hooked\n")
	w.sh("chmod +x .git/hooks/pre-commit; cp .git/hooks/pre-commit .git/hooks/post-merge")
	w.run(change("a.txt", "four")).want(0)
	w.has(w.results()[0], "the hook ran")
	same(w, "a hook ran on the host", w.exists("../hooked"), false)
}

func TestAKeyFileInTheProjectStaysOutOfUncommittedWork(t *testing.T) {
	w := newWorld(t)
	w.write("key.txt", apiKey+"\n")
	look := fakemodel.Shell("cat key.txt; git cat-file --batch-all-objects --batch")
	w.runWith([]string{"--allow-dirty"}, look).want(0)
	w.has(w.results()[0], apiKey)

	w.sh("git prune; chmod 600 key.txt")
	w.write(operatorFile,
		strings.Replace(w.read(operatorFile), `.token_env = "TEST_KEY"`, `.token_file = "`+w.path("key.txt")+`"`, 1))
	w.runWith([]string{"--allow-dirty"}, look).want(0)
	w.lacks(w.results()[0], apiKey)
}
