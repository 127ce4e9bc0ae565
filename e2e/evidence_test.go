package e2e

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

func TestTheMirrorIsTheLogEvenAfterAKill(t *testing.T) {
	w := newWorld(t)
	w.model.Play(fakemodel.Shell("seq 5000"), fakemodel.Step{Delay: time.Hour})
	p := w.launch("run", "--export-dir=../mirror", "task")
	w.await("the second request", func() bool { return len(w.model.Requests()) == 2 })
	ref := w.newest()
	mirror := w.inHome("mirror/" + ref.ID + ".jsonl")
	w.await("the mirror to catch up", func() bool { return w.exists(mirror) && w.read(mirror) == w.read(ref.Path) })
	w.chock("sessions", "remove", ref.ID, "--yes").want(1, "is running")
	w.chock("sessions", "prune", "--older-than=0", "--yes").want(0, "is running", "no session to remove")
	w.check(p.cmd.Process.Kill())
	p.wait()
	same(w, "the state", ref.Summarize().State, sessionlog.Interrupted)

	w.sh("truncate -s -100 " + mirror + "; printf '{\"id\":' >>" + ref.Path) // as if both writes were cut short
	w.runWith([]string{"--continue", "--export-dir=../mirror"}).want(0)
	same(w, "the mirror is the log", w.read(mirror) == w.read(ref.Path), true)
	w.chock("sessions", "verify", mirror).want(0)
	w.chock("sessions", "show", mirror).want(0, "] person\n    task", "run_command {", "a torn line was repaired",
		"ended: finished, exit 0")

	w.sh("sed -i s/task/tusk/ " + mirror)
	w.runWith([]string{"--continue", "--export-dir=../mirror"}).want(0, "has a gap", "was left as it is")
	w.has(w.read(mirror), "tusk")
}

func TestASinkWithAGapStallsNothingAndExits9IfRequired(t *testing.T) {
	w := newWorld(t)
	w.need("unshare")
	socket := w.inHome("stalled")
	stalled := must(net.ListenPacket("unixgram", socket)) // nobody reads it
	t.Cleanup(func() { _ = stalled.Close() })
	w.check(os.Chmod(socket, 0o777))
	var steps []fakemodel.Step
	for i := range 20 {
		steps = append(steps, fakemodel.Shell(fmt.Sprint("seq 900", i)))
	}
	w.runWith([]string{"--export-syslog", socket}, append(steps, change("a.txt", "four"))...).want(0, "applied to main",
		"the syslog export to "+socket+" has a gap")

	w.write("../org.zon", `.{ .audit = .{ .export_dir = "`+w.inHome("audit")+`" } }`)
	w.runWith([]string{"--org-bundle=../org.zon"}).want(0)
	w.chock("sessions", "verify", w.inHome("audit/"+w.newest().ID+".jsonl")).want(0)
	w.model.Play(steps[0])
	w.start(w.command("unshare", "-rm", "sh", "-c",
		"mount -t tmpfs -o size=8k none ~/audit && chock run --org-bundle=../org.zon task")).wait().
		want(9, "/org.zon requires it", "no space left")
	same(w, "the logged exit code", logged[sessionlog.SessionEnd](w)[0].ExitCode, 9)
	w.chock("sessions", "verify").want(0)
	w.sh("chmod a-w ~/audit")
	w.chock("doctor", "--org-bundle=../org.zon").want(2, "audit cannot be written")
}

func TestRsyslogCanPutTheLogBackTogether(t *testing.T) {
	w := newWorld(t)
	w.need("/usr/sbin/rsyslogd")
	w.write("../rsyslog.conf", fmt.Sprintf(`module(load="imuxsock" SysSock.Use="off")
input(type="imuxsock" Socket="%s/log" UseSpecialParser="off" ParseHostname="on" RateLimit.Interval="0")
template(name="t" type="string" string="%%app-name%% %%structured-data%%%%msg%%\n")
action(type="omfile" file="%[1]s/got" template="t")`, w.home))
	w.start(w.command("/usr/sbin/rsyslogd", "-n", "-f", w.inHome("rsyslog.conf"), "-i", w.inHome("pid")))
	w.await("rsyslog", func() bool { return w.exists("../log") })
	w.runWith([]string{"--export-syslog=../log"}, fakemodel.Shell("yes 'é 語 ]' | head -2000")).want(0)
	w.runWith([]string{"--export-syslog=../log", "--continue"}).want(0)
	header := regexp.MustCompile(`^chock \[chock@32473 session="` + w.newest().ID +
		`" event="\d+" part="(\d+)" parts="(\d+)"\](.*)\n`)
	w.await("every line, once", func() bool {
		data, _ := os.ReadFile(w.inHome("got"))
		var whole strings.Builder
		for line := range strings.Lines(string(data)) {
			if m := header.FindStringSubmatch(line); m != nil {
				whole.WriteString(m[3])
				if m[1] == m[2] {
					whole.WriteString("\n")
				}
			}
		}
		return whole.String() == w.read(w.newest().Path)
	})
}

func TestAnAuditorTrustsOnlyTheKeysTheyList(t *testing.T) {
	w := newWorld(t)
	w.need("ssh-keygen")
	w.run().want(0)
	w.chock("sessions", "export", "--to=../out").want(0, "exported 1 session")
	log := w.inHome("out/" + w.newest().ID + ".jsonl")
	key := w.sh("cat ~/.local/share/chock/seal_key.pub")
	w.setenv("XDG_DATA_HOME=" + w.inHome("auditor"))
	w.chock("sessions", "verify", log).want(3, "unknown key")
	for options, code := range map[string]int{
		"":                          0,
		`namespaces="git,chock-*" `: 0,
		`valid-after="20200101" `:   0,
		`namespaces="git" `:         3,
		`valid-before="20200101Z" `: 3,
		"cert-authority ":           3,
	} {
		w.write(configDir+"allowed_signers", "# the team\ndev@example.com "+options+key+"\n")
		w.chock("sessions", "verify", log).want(code)
		outside := w.start(w.command("sh", "-c", "tail -n 1 "+log+" | ssh-keygen -Y verify -f "+
			"~/.config/chock/allowed_signers -I dev@example.com -n chock-seal -s ~/out/*.sig")).wait()
		same(w, "ssh-keygen agrees on "+options, outside.cmd.ProcessState.Success(), code == 0)
	}
	w.write("../signers", "\ufeffdev@example.com "+key+"\r\n")
	w.chock("sessions", "verify", log, "--allowed-signers=../signers").want(0, "the key of dev@example.com")
	w.write("../signers", key)
	w.chock("sessions", "verify", log, "--allowed-signers=../signers").want(1, "signers:1: ")
}

func TestRemoveAndPruneNameWhatGoesAndAsk(t *testing.T) {
	w := newWorld(t)
	w.run(fakemodel.Shell("touch uncommitted")).want(2)
	first := w.newest()
	w.run().want(0)
	second := w.newest()
	w.chock("sessions", "remove", first.ID).want(3, first.Path, w.state("workspaces/"+first.ID), "--yes")
	w.chock("sessions", "prune", "--older-than=1", "--yes").want(0, "no session to remove")
	w.chock("sessions", "prune", "--older-than=-1", "--yes").want(1)
	w.onTerminal(binary(), "sessions", "remove", first.ID).answer("Remove 1 session?", "y\n").end().want(0)
	same(w, "what is left", w.sh("find ~/.local/state -name '"+first.ID+"*'; git for-each-ref refs/chock-base"), "")
	w.sh("chmod 0 " + second.Path)
	w.chock("sessions", "prune", "--older-than=0", "--yes").want(0, "its lock cannot be tested")
	w.sh("chmod 600 " + second.Path)
	w.chock("sessions", "prune", "--older-than=0", "--yes").want(0, "removed 1 session")
	same(w, "files", w.sh("find ~/.local/state -type f"), "")
}

func TestImportedTurnsAreContextAndNotLog(t *testing.T) {
	eachWire(t, func(w *world) {
		for _, from := range []string{"claude-code", "codex"} {
			w.write("../t.jsonl", string(must(os.ReadFile("../internal/agent/transcript/testdata/"+from+".jsonl"))))
			w.runWith([]string{"--import=../t.jsonl"}).want(0, "imported 4 messages from "+from)
			w.sh("echo nonsense >../t.jsonl")
			w.runWith([]string{"--continue"}).want(0)
			w.inOrder(string(w.lastRequest().Body), "What does a.txt say?", "cat a.txt", "hello",
				"The file says hello.", "imported from another agent")
			w.lacks(w.read(w.newest().Path), "a.txt say")
		}
		w.runWith([]string{"--continue"}, fakemodel.Fail(400, "invalid_request_error", "prompt is too long")).want(0,
			"compacted")
		w.sh("echo >>" + w.newest().Attachment("import"))
		w.runWith([]string{"--continue"}).want(2, "does not match the log's content_hash")
		w.runWith([]string{"--import=../t.jsonl"}).want(1, "line 1 is not a record")
		w.spentNothing()
	})
}
