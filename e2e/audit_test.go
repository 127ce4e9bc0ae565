package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/sessionlog/audit"
	"chock/internal/sessionlog/seal"
	"chock/internal/testutil/fakeforge"
	"chock/internal/testutil/fakemodel"
)

// office is one machine with several users, whose bundle requires a mirror. It is set up as docs/rollout.md says.
type office struct {
	// auditor can read the mirror and the signers' file, and nothing of the others'.
	auditor *world
	// etc is laid over /etc for the office's commands alone.
	etc, mirror, signers string
}

const auditorID = 60100

func newOffice(t *testing.T) *office {
	t.Parallel()
	if os.Geteuid() != 0 {
		skip(t, "the tests were not started by root")
	}
	w := worldOf(t, auditorID)
	w.need("unshare", "setpriv")
	w.env = []string{"PATH=" + os.Getenv("PATH")} // an audit needs no home
	dir := must(os.MkdirTemp(scratch, "office-"))
	o := &office{auditor: w, etc: dir + "/etc", mirror: dir + "/mirror", signers: dir + "/signers"}
	for _, folder := range []string{dir, o.etc, o.etc + "/chock", o.mirror} {
		w.check(os.MkdirAll(folder, 0o755))
		w.check(os.Chmod(folder, 0o755))
	}
	w.check(os.Chown(o.mirror, 0, auditorID))
	w.check(os.Chmod(o.mirror, 0o753|fs.ModeSetgid|fs.ModeSticky))
	o.add(o.etc+"/chock/org.zon", fmt.Sprintf(".{ .audit = .{ .export_dir = %q } }", o.mirror))
	o.add(o.etc+"/passwd", w.read("/etc/passwd"))
	return o
}

func (o *office) add(path, lines string) {
	had, _ := os.ReadFile(path)
	o.auditor.check(os.WriteFile(path, append(had, lines...), 0o644))
}

// hire makes a user, and enrols their key.
func (o *office) hire(login string, uid int) *world {
	w := worldOf(o.auditor.T, uid)
	o.add(o.etc+"/passwd", fmt.Sprintf("%s:x:%d:%[2]d::%s:/bin/sh\n", login, uid, w.home))
	w.sh("git config --global user.email " + login + "@example.com")
	o.add(o.signers, o.run(w, binary(), "sessions", "signer").want(0).stdout.String())
	return w
}

// run runs a user's command in a mount namespace, so that the machine's own /etc is untouched.
func (o *office) run(w *world, argv ...string) *process {
	w.Helper()
	script := fmt.Sprintf(`mount -t overlay -o lowerdir=%s:/etc none /etc && `+
		`exec setpriv --reuid=%d --regid=%[2]d --clear-groups "$@"`, o.etc, w.uid)
	cmd := w.command(append([]string{"unshare", "--mount", "sh", "-c", script, "-"}, argv...)...)
	cmd.SysProcAttr.Credential = nil
	return w.start(cmd).wait()
}

func audited[R any](w *world, code int, folder, signers string, flags ...string) (report R) {
	w.Helper()
	p := w.chock(append([]string{"audit", folder, "--allowed-signers", signers, "--json"}, flags...)...).want(code)
	w.check(json.Unmarshal([]byte(p.stdout.String()), &report))
	return report
}

func (w *world) sessions() []sessionlog.Ref {
	return must(sessionlog.Store(w.state("sessions")).List(""))
}

func TestAnAuditorChecksThreePeoplesMirror(t *testing.T) {
	o := newOffice(t)
	const prices = `.prices = .{ .{ .model = "scripted", .input = 1.0, .output = 1.0 } },`
	ann := o.hire("ann", 60101)
	ann.addToOperator(prices)
	ann.withRemote()
	ann.play(cast{"root": {spawn("child"), mergeAll}, "child": {change("b.txt", "b")}})
	o.run(ann, binary(), "run", approve, "root").want(0)

	bob := o.hire("bob", 60102)
	bob.addToOperator(prices)
	bob.sh("git remote add origin git@github.com:" + fakeforge.Path + ".git")
	o.run(bob, binary(), "run", "look").want(0)
	bob.sh("git config user.email 'bob\x1b[2J\u202e@example.com'")
	o.run(bob, binary(), "run", "--continue", "again").want(0)
	bob.sh("git config --unset user.email")

	cy := o.hire("cy", 60103).school().newTicket("T-1", "first step", "second step")
	o.run(cy.world, chalkBinary(), "run").want(0)

	w := o.auditor
	w.sh("! touch " + o.mirror + "/new")
	bob.sh("! cat " + filepath.Join(o.mirror, filepath.Base(ann.newest().Path)))
	report := audited[audit.Report](w, 0, o.mirror, o.signers)
	same(w, "people", len(report.People), 3)
	for i, person := range []*world{ann, bob, cy.world} {
		var spent float64
		for _, ref := range person.sessions() {
			spent += ref.Summarize().Cost
		}
		got := report.People[i]
		same(w, "the person", got.Name, person.sh("git config user.email"))
		same(w, "their sessions", got.Sessions, len(person.sessions()))
		same(w, "their provider", got.Providers[0].Address, person.model.URL)
		if spent == 0 || math.Abs(got.Spend.Cost-spent) > 1e-9 {
			t.Errorf("%s spent %v, and the audit says %v", got.Name, spent, got.Spend.Cost)
		}
	}
	same(w, "the forge's repository", report.Repositories[1].Name, "github.com/"+fakeforge.Path)
	same(w, "its sessions", report.Repositories[1].Sessions, 3)
	same(w, "widened", fmt.Sprint(report.People[0].Widened), "[{workspace.apply=allow --policy-rule}]")
	claim := report.Sessions[0].Claims[0]
	machine := must(os.Hostname())
	same(w, "who", claim.Person, sessionlog.Person{Login: "ann", Email: "ann@example.com", Machine: machine})
	same(w, "from", claim.Commit, ann.sh("git rev-parse origin/main"))
	ann.has(ann.chock("version").output(), "version "+claim.Version+"\n")
	ann.lacks(ann.read(ann.newest().Path), remoteToken)

	// The first step's commit is in the middle of what Chalk pushed.
	pushed := cy.sh("git -C " + cy.remote + " log --format=%H --grep='first step' chalk/T-1")
	trace := audited[audit.Trace](w, 0, o.mirror, o.signers, "--commit", pushed[:7])
	same(w, "the commit", trace.Commit, pushed)
	same(w, "its sessions", len(trace.Sessions), 1)
	cy.has(cy.sh("git log -1 "+pushed), "Chock-Session: "+trace.Sessions[0].ID)
	same(w, "its maker", trace.Sessions[0].Person+" "+trace.Sessions[0].Ticket, "cy@example.com T-1")
	same(w, "its push", trace.Tickets[0].Steps[0].Act, audit.Pushed)
	applied := audited[audit.Trace](w, 0, o.mirror, o.signers, "--commit", ann.sh("git rev-parse main"))
	same(w, "an apply's session and its subagent", len(applied.Sessions), 2)
	audited[audit.Trace](w, 4, o.mirror, o.signers, "--commit", strings.Repeat("0", 40))

	o.namesEachDamagedLog(ann, bob, cy.world)
}

// namesEachDamagedLog has each owner spoil a log of their own in the mirror.
func (o *office) namesEachDamagedLog(editor, cutter, unsealer *world) {
	w := o.auditor
	copyOf := func(person *world) string { return filepath.Join(o.mirror, filepath.Base(person.newest().Path)) }
	unsealer.sh("rm -f " + seal.Files(copyOf(unsealer))[0])
	audited[audit.Report](w, 3, o.mirror, o.signers)
	o.add(o.signers+".none", "") // with no key known, the report shows the names that the logs claim
	for _, format := range []string{"--json", "--json=false"} {
		printed := w.chock("audit", o.mirror, "--allowed-signers", o.signers+".none", format).want(3, "[2")
		w.lacks(printed.output(), "\x1b", "\u202e")
	}
	editor.sh("sed -i s/root/ROOT/ " + copyOf(editor))
	cutter.sh("sed -i /session.end/q " + copyOf(cutter))
	var found []string
	for _, f := range audited[audit.Report](w, 2, o.mirror, o.signers, "--since", "2999-01-01").Findings {
		found = append(found, string(f.Kind)+" "+f.Path)
	}
	slices.Sort(found)
	same(w, "findings", strings.Join(found, "\n"),
		fmt.Sprintf("broken %s\nshortened %s\nunsealed %s", copyOf(editor), copyOf(cutter), copyOf(unsealer)))
	w.check(os.Chmod(copyOf(unsealer), 0o600))
	w.chock("audit", o.mirror, "--allowed-signers", o.signers).want(2, "unreadable: "+copyOf(unsealer))
	w.chock("audit", o.etc, "--allowed-signers", o.signers).want(1)
}

// tracesEach audits a user's own logs, and wants each commit in a range traced to the newest session.
func (w *world) tracesEach(revisions string, act audit.Act) {
	w.Helper()
	w.write("../own-signers", w.chock("sessions", "signer").want(0).stdout.String())
	commits := strings.Fields(w.sh("git rev-list " + revisions))
	if len(commits) == 0 {
		w.Fatal("there are no commits in " + revisions)
	}
	for _, commit := range commits {
		trace := audited[audit.Trace](w, 0, w.state("sessions"), w.inHome("own-signers"), "--commit", commit)
		steps := trace.Sessions[0].Steps
		if trace.Sessions[0].ID != w.newest().ID || steps[len(steps)-1].Act != act {
			w.Errorf("%s was traced to %s: %+v", commit, trace.Sessions[0].ID, steps)
		}
	}
}

func TestEachCommitOfAnApplyIsTraced(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"merge", "rebase", "squash"} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t)
			w.commit("chock.zon", ".{ .apply = .{ .mode = ."+mode+" } }")
			w.model.Play(fakemodel.Shell(threeCommits))
			w.chock("run", "the task").want(3)
			w.commit("c.txt", "meanwhile\n")
			own := w.sh("git rev-parse HEAD")
			w.chock("workspace", "apply", approve).applied()
			w.tracesEach(own+"..main", audit.Applied)
			audited[audit.Trace](w, 4, w.state("sessions"), w.inHome("own-signers"), "--commit", own)
		})
	}
}

const threeCommits = "for n in 1 2 3; do echo $n >$n.txt; git add .; git commit -qm $n; done"

func TestEachSignedCommitOfAPushIsTraced(t *testing.T) {
	w := newWorld(t)
	w.need("ssh-keygen")
	w.withRemote()
	w.sh(`ssh-keygen -q -t ed25519 -N '' -f ~/key; git config gpg.format ssh
git config user.signingkey ~/key; git config commit.gpgsign true`)
	w.model.Play(fakemodel.Shell("git switch -qc topic; " + threeCommits + "; git push -u origin topic"))
	w.chock("run", allowPush, "push it").want(3)
	w.tracesEach("main..origin/topic", audit.Pushed)
}
