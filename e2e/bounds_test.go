package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

func restrict(action, decision string) fakemodel.Step {
	return fakemodel.Use("restrict_self", `{"action":%s,"decision":%s,"reason":"care"}`, action, decision)
}

func TestThePlanTitleAndPromisesSurviveCompactionAndAResume(t *testing.T) {
	w := newWorld(t)
	w.run(fakemodel.Run("ls"),
		fakemodel.Use("set_title", `{"title":"A better\ntitle"}`),
		fakemodel.Use("update_plan",
			`{"steps":[{"id":1,"text":"Read","status":"in_progress"},{"id":"2","text":"Write","status":"pending"}]}`),
		fakemodel.Use("update_plan", `{"steps":[{"id":"1","status":"done"}]}`), fakemodel.Use("update_plan",
			`{"steps":[{"id":"2","status":"gone"}]}`),
		restrict("exec.path.*", "deny"), restrict("exec.path.ls", "allow"), restrict("exec.path.*", "allow"),
		restrict("git.push", "allow"),
		fakemodel.Fail(400, "invalid_request_error", "prompt is too long"), fakemodel.Run("ls")).want(0,
		"plan: 1. [done] Read\n", "compacted")
	var results string
	for _, r := range logged[sessionlog.ToolResult](w) {
		results += r.Text
	}
	w.inOrder(results, "Exit status 0", "A status is one of", "still holds", "policy.widen was refused",
		"grants nothing", "exec.path.*=deny in the agent's own promises")
	w.has(w.lastRequest().Told(), "A better title", "1. [done] Read\n2. [pending] Write", "exec.path.*=deny")

	w.runWith([]string{"--continue", allow("exec.path.ls"), allow("policy.widen")}, fakemodel.Run("ls", "-a"),
		fakemodel.Use("update_plan", `{"steps":[{"id":"3","text":"Test","status":"abandoned"}]}`),
		restrict("exec.path.*", "allow"), fakemodel.Run("ls", "-l")).want(0)
	got := w.results()
	w.inOrder(strings.Join(got[len(got)-4:], ""), "own promises", "2. [pending] Write",
		"at most allow", "Exit status 0")
	w.chock("sessions").want(0, "A better title")
	w.chock("plan").want(0, "1/3", "A better title")
	w.chock("plan", "show", w.newest().ID).want(0, "1. [done] Read\n2. [pending] Write\n3. [abandoned] Test")
}

// reviewed plays steps for the agent, and opinions for its reviewer.
func (w *world) reviewed(opinions []fakemodel.Step, steps ...fakemodel.Step) {
	w.model.Answer(func(r *fakemodel.Request) (step fakemodel.Step) {
		from := &steps
		if slices.Contains(r.Tools, "report_decision") {
			from = &opinions
		}
		if len(*from) == 0 {
			return fakemodel.Say("Done.")
		}
		step = (*from)[0]
		*from = (*from)[1:]
		return step
	})
}

func TestAReviewerDecides(t *testing.T) {
	w := newWorld(t)
	w.need("curl")
	host := w.serve(false, func(rw http.ResponseWriter, _ *http.Request) { fmt.Fprint(rw, "fetched") })
	yes := fakemodel.Use("report_decision", `{"allow":true,"reason":"it fits"}`)
	no := fakemodel.Use("report_decision", `{"allow":false,"reason":"off task"}`)
	w.reviewed([]fakemodel.Step{
		fakemodel.Use("read_file", `{"path":"a.txt"}`), fakemodel.Shell("touch x"), yes, no, fakemodel.Fail(401,
			"authentication_error", "no"), yes,
	},
		fakemodel.Run("echo", "one"), fakemodel.Run("echo", "two"), fakemodel.Run("echo", "three"),
		fakemodel.Run("curl", "-s", host.URL), fakemodel.Run("echo", "four"))
	w.chock("run", "--policy-rule=exec.path.echo=agent_review", "--policy-rule="+host.action()+"=agent_review",
		"the task").want(0, "the reviewer says yes to exec.path.echo: it fits")
	w.inOrder(strings.Join(w.results(), ""), "Exit status 0.\none", "said no: off task", "it failed", "fetched",
		"it gave no decision")
	third := w.model.Requests()[3]
	w.inOrder(third.Told()+strings.Join(third.Texts(fakemodel.Result), ""), "the task", "echo one",
		"1\tone", "no tool named")
	same(w, "turns that are paid for", w.newest().Summarize().Turns, len(w.model.Requests())-1)
	w.chock("sessions", "verify").want(0)

	const both = "--policy-rule=workspace.apply=agent_then_human"
	w.reviewed([]fakemodel.Step{no}, change("a.txt", "four"))
	w.chock("run", both, "task").want(3, "nobody is at a terminal")
	w.reviewed([]fakemodel.Step{no}, change("a.txt", "four"))
	w.onTerminal(binary(), "run", both, "task").end().want(3, "off task")
	w.reviewed([]fakemodel.Step{yes}, change("a.txt", "four"))
	w.onTerminal(binary(), "run", both, "task").answer("Apply?", "y\n").end().applied()
}

func TestTheAgentAsksAndRequests(t *testing.T) {
	w := newWorld(t)
	ask := fakemodel.Use("ask_user", `{"question":"Red or \u001b[2Jblue?"}`)
	request := fakemodel.Use("request_action", `{"action":"workspace.apply","reason":"a milestone"}`)
	w.run(ask, request, fakemodel.Use("request_action", `{"action":"git.push","reason":"x"}`)).want(0)
	w.inOrder(strings.Join(w.results(), ""), "Nobody is there", "no new commit", "Only workspace.apply")

	base := w.sh("git rev-parse HEAD")
	w.model.Play(ask, change("a.txt", "four"), request, ask)
	terminal := w.onTerminal(binary(), "run", "task").answer("Your answer:", "blue\n").answer("Apply?", "y\n")
	w.await("the stored commit", func() bool { return len(logged[sessionlog.WorkspaceApply](w)) > 0 })
	same(w, "the branch, and the ref",
		w.sh("git rev-parse HEAD; git log -1 --format=%s refs/chock/"+w.newest().ID), base+"\nAdd four")
	terminal.answer("Your answer:", "\n").end().want(0, `\x1b[2Jblue`, "applied to main")
	w.inOrder(strings.Join(w.results(), ""), "blue", "No branch has moved", "gave no answer")
	same(w, "questions", len(logged[sessionlog.ApprovalAsk](w)), 1)

	w.model.Play(change("b.txt", "early"), request, change("b.txt", "late"))
	w.onTerminal(binary(), "run", "task").answer("Apply?", "y\n").answer("Apply?", "n\n").end().want(3,
		"what was approved earlier stays at refs/chock/")
	w.lacks(logged[sessionlog.ApprovalAsk](w)[1].Question, "Add early")

	w.run(change("b.txt", "bound"), restrict("workspace.apply", "deny")).want(3, "own promises")
	w.chock("workspace", "apply", approve, w.newest().ID).applied()

	w.model.Play(change("a.txt", "five"), request)
	w.onTerminal(binary(), "run", "task").answer("Apply?", "n\n").end().want(3, "the person said no")
	same(w, "questions", len(logged[sessionlog.ApprovalAsk](w)), 1)
}

func TestABundleCapsEveryOtherLayer(t *testing.T) {
	w := newWorld(t)
	w.addToOperator(`.prices = .{ .{ .model = "scripted", .input = 1.0, .output = 1.0 } },`)
	w.write("../org.zon",
		`.{ .policy = .{ .rules = .{ .{ .action = "exec.path.*", .decision = .deny }, .{ .action = "exec.path.sh", .decision = .allow }, .{ .action = "workspace.apply", .decision = .ask } } },
		.budget = .{ .max_cost = 2.0 }, .limits = .{ .file_size = "1MiB" }, .deny_read = .{ "a.txt" }, .subagents = .{ .max_depth = 0 } }`)
	w.commit("chock.zon", `.{ .limits = .{ .file_size = "1GiB" }, `+
		`.policy = .{ .rules = .{ .{ .action = "exec.path.ls", .decision = .allow } } } }`)
	named := "the organisation's bundle " + w.inHome("org.zon")
	bundle := []string{"--org-bundle=../org.zon", allow("exec.path.ls")}
	steps := []fakemodel.Step{
		fakemodel.Run("ls"), fakemodel.Use("read_file", `{"path":"a.txt"}`),
		fakemodel.Shell("exec head -c 2M /dev/zero >/tmp/x"), change("b.txt", "b"),
	}
	w.run(steps...).want(0)
	w.lacks(strings.Join(w.results(), ""), "refused", "deny_read", "limit")
	w.runWith(bundle, steps...).want(3, ".limits.file_size in chock.zon is lowered by "+named,
		"workspace.apply=ask in "+named+" caps it")
	for _, result := range w.results()[:3] {
		w.has(result, named)
	}
	w.runWith(bundle, costs(3, fakemodel.Shell("true"))).want(6, "the ceiling in "+named)

	w.chock("policy", "explain", "exec.path.ls").want(0,
		"exec.path.ls: allow, by the rule exec.path.ls=allow in chock.zon")
	w.chock(append([]string{"policy", "explain", "exec.path.ls"}, bundle...)...).want(0,
		"deny, by the rule exec.path.*=deny in "+named)
	w.chock("policy", "explain", "net.connect.localhost.5432", allow("net.*")).want(0,
		"deny, because the address is private")
	w.chock("policy", "explain", "net.connect.org.example.443", allow("net.connect.org.example"), "--json").want(0,
		`"decision": "allow"`)
	w.chock("doctor", bundle[0]).want(0, "org policy", "$2.00 for a session", "depth 0",
		"file size 1 MiB", "org deny_read")

	w.write("chock.zon", ".{ .budget = .{ .max_cost = 5.0 } }")
	w.runWith(bundle).want(1, "$5.00", "$2.00", named)
	for content, words := range (files{
		".{ .budgit = 1 }":                     "org.zon:1:",
		`.{ .audit = .{ .export_dir = "x" } }`: "must be absolute",
	}) {
		w.write("../org.zon", content)
		w.runWith(bundle).want(1, words)
		w.chock("doctor", bundle[0]).want(2, words)
	}
	w.runWith([]string{"--org-bundle=none.zon"}).want(1, "no session starts without it")
	w.spentNothing()
}

func TestTheMachinesBundleNeedsNoFlagAndNoFlagLoosensIt(t *testing.T) {
	w := newWorld(t)
	w.need("unshare")
	w.write("../etc/chock/org.zon", `.{ .policy = .{ .rules = .{ .{ .action = "git.*", .decision = .deny } } } }`)
	w.write("../loose.zon", `.{ .policy = .{ .rules = .{ .{ .action = "git.log", .decision = .allow } } } }`)
	// In a mount namespace of its own, so that the machine's /etc is untouched.
	explain := func() *process {
		return w.start(w.command("unshare", "-rm", "sh", "-c",
			"mount --bind ~/etc /etc && chock policy explain git.log --org-bundle ~/loose.zon")).wait()
	}
	explain().want(0, "deny", "/etc/chock/org.zon")
	w.sh("ln -sf nowhere ~/etc/chock/org.zon")
	explain().want(1, "/etc/chock/org.zon cannot be read")
}
