package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

// cast holds each agent's steps, by its task.
type cast map[string][]fakemodel.Step

func (w *world) play(agents cast) {
	w.model.Answer(func(r *fakemodel.Request) (step fakemodel.Step) {
		task := r.Texts(fakemodel.User)[0]
		for name, steps := range agents {
			if strings.HasPrefix(task, name) && len(steps) > 0 {
				step = steps[0]
				agents[name] = steps[1:]
				return step
			}
		}
		return fakemodel.Say("Done.")
	})
}

// heard is all that the agent with a task had been sent by its last request.
func (w *world) heard(task string) (all string) {
	w.Helper()
	for _, r := range w.model.Requests() {
		if strings.HasPrefix(r.Texts(fakemodel.User)[0], task) {
			all = strings.Join(r.Tools, " ") + "\n" + strings.Join(r.Texts(fakemodel.Result), "\n") + r.Told()
		}
	}
	return all
}

func (w *world) tree() (root sessionlog.Node) {
	w.Helper()
	w.check(json.Unmarshal([]byte(w.chock("sessions", "tree", "--json").want(0).stdout.String()), &root))
	return root
}

func spawn(task string) fakemodel.Step { return fakemodel.Use("spawn_agent", `{"task":%s}`, task) }

func aside(task string) fakemodel.Step {
	return fakemodel.Use("spawn_agent", `{"task":%s,"background":true}`, task)
}

var (
	waitForThem = fakemodel.Say("Waiting.")
	mergeAll    = fakemodel.Shell("for ref in $(git for-each-ref --format='%(refname)' refs/chock); " +
		"do git merge -q --no-edit $ref || exit; done")
)

func TestATreeThreeDeepBringsEveryEditBack(t *testing.T) {
	w := newWorld(t)
	w.play(cast{
		"root": {change("root.txt", "r"), fakemodel.Shell("echo loose >loose.txt"), aside("left"), aside("right"),
			waitForThem, fakemodel.Shell("rm loose.txt"), mergeAll},
		"left": {fakemodel.Shell("cat root.txt loose.txt; echo l >>root.txt; git commit -qam left"), aside("mid"),
			waitForThem, mergeAll},
		"mid": {aside("deep"), fakemodel.Shell("echo m >mid.txt; git add mid.txt; git commit -qm mid"),
			waitForThem, mergeAll},
		"deep": {fakemodel.Shell("echo d >deep.txt; git add deep.txt; git commit -qm deep"),
			fakemodel.Say("deep is done")},
		"right": {fakemodel.Shell("test ! -e deep.txt; echo x >right.txt; git add right.txt; git commit -qm right")},
	})
	w.chock("run", approve, "root").want(0, "[1.1.1] · run_command", "with its subagents")
	same(w, "the files", w.sh("cat root.txt mid.txt deep.txt right.txt; git status --short; test ! -e loose.txt"),
		"r\nl\nm\nd\nx")
	w.has(w.heard("left"), "r\nloose")
	w.has(w.heard("mid"), "outcome finished", "git merge refs/chock/", "deep is done")
	w.lacks(w.heard("deep"), "request_action")
	root := w.tree()
	deep := root.Children[0].Children[0].Children[0]
	same(w, "the link up", deep.Parent, root.Children[0].Children[0].ID)
	same(w, "all the turns", root.Total.Turns, len(w.model.Requests()))
	w.chock("sessions", "tree").want(0, "│     └─ "+deep.ID)
	w.chock("sessions", "verify", deep.ID).want(0)
	w.chock("run", "--session", deep.ID, "go on").want(1, "is a subagent's")
	w.chock("sessions", "replay").want(0, "same: 4 calls")
	same(w, "what is left", w.sh("ls ~/.local/state/chock/workspaces; git for-each-ref refs/chock-base"), "")
}

func TestWorkThatIsNotMergedIsNotLost(t *testing.T) {
	w := newWorld(t)
	w.play(cast{"root": {spawn("mid")}, "mid": {spawn("deep")}, "deep": {change("deep.txt", "d")}})
	run := w.chock("run", approve, "root").want(0, "did not merge refs/chock/")
	w.has(w.heard("root"), "You have not merged")
	command := regexp.MustCompile(`chock (sessions fork \w+ --at \d+)`).FindStringSubmatch(run.output())[1]
	fork := strings.TrimSpace(w.chock(strings.Fields(command)...).want(0).stdout.String())
	w.chock("workspace", "apply", fork, approve).want(0)
	w.has(w.read("deep.txt"), "d")
}

func (w *world) dollarARequest(budget string) {
	w.addToOperator(`.prices = .{ .{ .model = "scripted", .input = 1.0, .output = 0.0 } },`)
	w.commit("chock.zon", `.{ .budget = .{ .max_cost = `+budget+` } }`)
	w.chock("trust").want(0)
}

func TestATreeKeepsToItsRootsBudget(t *testing.T) {
	w := newWorld(t)
	w.dollarARequest("12.0")
	// Each agent starts two more, down to the third level, and then never stops.
	w.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
		task := r.Texts(fakemodel.User)[0]
		turn := len(r.Texts(fakemodel.Result))
		step := fakemodel.Use("set_title", `{"title":%s}`, fmt.Sprint(turn))
		if level := strings.Count(task, "+"); turn < 2 && level < 3 {
			step = aside(strings.Repeat("+", level+1))
		}
		step.Input = 500_000
		return step
	})
	w.chock("run", approve, "root").want(6, "the budget is spent")
	root := w.tree()
	same(w, "the total", root.Total.Cost, 0.5*float64(len(w.model.Requests())))
	// At most one request of each agent can have been in flight, and a slice is never overrun by more than one.
	var agents func(*sessionlog.Node) int
	agents = func(n *sessionlog.Node) (count int) {
		for _, child := range n.Children {
			count += agents(child)
			same(w, "a child's outcome", child.Outcome, "budget")
		}
		return count + 1
	}
	if n := agents(&root); n < 7 || root.Total.Cost < 12 || root.Total.Cost > 12+0.5*float64(n) {
		t.Fatalf("%d agents spent %v", n, root.Total.Cost)
	}
	same(w, "the first slice", *logged[sessionlog.SubagentStart](w)[0].Reserved, 11.5/4)
	before := len(w.model.Requests())
	w.chock("run", "--continue").want(6)
	same(w, "requests after a resume", len(w.model.Requests()), before)
}

func TestAChildsOutcomeReachesItsParent(t *testing.T) {
	w := newWorld(t)
	limited := fakemodel.Fail(429, "rate_limit_error", "slow down")
	w.play(cast{
		"root": {spawn("limited"), spawn("refused"), spawn("stuck"), spawn("broken"),
			fakemodel.Shell("git show $(git for-each-ref --format='%(refname)' refs/chock):half.txt")},
		"limited": append([]fakemodel.Step{fakemodel.Shell("echo half >half.txt")},
			slices.Repeat([]fakemodel.Step{limited}, 6)...),
		"refused": {{Text: "No.", Stop: "refusal"}},
		"stuck":   slices.Repeat([]fakemodel.Step{fakemodel.Run("true")}, 9),
		"broken":  {fakemodel.Fail(401, "authentication_error", "bad key")},
	})
	w.chock("run", approve, "root").want(0)
	w.inOrder(w.heard("root"), "outcome rate_limited", "-unfinished", "outcome refused", "outcome no_progress",
		"outcome errored", "Exit status 0.\nhalf")
}

func TestNoChildGetsMoreThanAnAncestor(t *testing.T) {
	w := newWorld(t)
	w.setenv("SECRET=s3cret")
	const rules = `.{ .action = "exec.path.ls", .agent_kind = "main", .decision = .%[1]s }, .{ .action = "exec.path.id", .agent_kind = "worker", .decision = .%[1]s },
		.{ .action = "exec.path.*", .agent_kind = "boss", .decision = .allow }, .{ .action = "env.SECRET", .agent_kind = "worker", .decision = .%[1]s },
		.{ .action = "env.SECRET", .decision = .allow }`
	for _, decision := range []string{"allow", "deny"} {
		w.commit("chock.zon",
			`.{ .env = .{ "SECRET" }, .policy = .{ .rules = .{ `+fmt.Sprintf(rules, decision)+` } } }`)
		w.chock("trust").want(0)
		w.write("../org.zon",
			`.{ .policy = .{ .rules = .{ .{ .action = "exec.path.pwd", .decision = .`+decision+` } } } }`)
		w.play(cast{
			"root": {restrict("exec.path.date", decision), spawn("mid")},
			"mid":  {fakemodel.Use("spawn_agent", `{"task":"deep","kind":"boss"}`)},
			"deep": {fakemodel.Run("ls"), fakemodel.Run("id"), fakemodel.Run("pwd"),
				restrict("exec.path.date", "allow"), fakemodel.Run("date"), fakemodel.Shell("echo $SECRET; false")},
		})
		w.chock("run", "--org-bundle=../org.zon", "root").want(0)
		if heard := w.heard("deep"); decision == "allow" {
			same(w, "commands that ran", strings.Count(heard, "Exit status 0"), 4)
			w.has(heard, "[secret:SECRET]")
		} else {
			w.inOrder(heard, "exec.path.ls was refused", "exec.path.id was refused", "the organisation's bundle",
				"an agent above this one")
			w.lacks(heard, "s3cret", "secret:SECRET", "Exit status 0")
		}
	}
}

func TestDepthAndWidthAreBounded(t *testing.T) {
	w := newWorld(t)
	w.commit("chock.zon", `.{ .subagents = .{ .max_depth = 1 } }`)
	w.write("../org.zon", `.{ .subagents = .{ .max_width = 1 } }`)
	w.play(cast{"root": {aside("slow"), aside("second"), {Status: 401, Body: "{}"}}, "slow": {{Delay: time.Hour}}})
	w.chock("run", "--org-bundle=../org.zon", "root").want(2)
	w.has(w.heard("root"), "spawn_agent", "1 at once is the limit (.subagents.max_width in the organisation's bundle")
	w.play(cast{"root": {spawn("next")}})
	w.chock("run", "--continue").want(0)
	w.has(w.heard("root"), "its parent stopped")
	w.has(w.heard("next"), "read_file")
	w.lacks(w.heard("next"), "spawn_agent")
}

func TestStoppingTheRootLeavesNoProcessAndLosesNoWork(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorld(t)
			mark := fmt.Sprintf("600.%d%d", os.Getpid(), signal)
			w.play(cast{
				"root":  {aside("early"), aside("mid"), fakemodel.Run("sleep", mark+"1")},
				"early": {change("early.txt", "e")},
				"mid": {aside("deep"), fakemodel.Shell("echo m >mid.txt; git add -A; git commit -qm mid; " +
					"exec sleep " + mark + "$((1+1))")},
				"deep": {fakemodel.Shell("echo d >deep.txt; exec sleep " + mark + "$((1+2))")},
			})
			run := w.launch("run", approve, "root")
			w.await("the tree", func() bool {
				return running(mark+"1") && running(mark+"2") && running(mark+"3") && slices.ContainsFunc(w.newest().
					Tree().Children, func(n *sessionlog.Node) bool { return n.State == "finished" })
			})
			w.check(run.cmd.Process.Signal(signal))
			run.wait()
			w.await("the processes to end", func() bool { return !running(mark) })

			spent := len(w.model.Requests())
			w.play(cast{"root": {mergeAll}})
			w.chock("run", approve, "--continue").want(0)
			w.has(w.heard("root"), "outcome finished", "outcome errored", "-unfinished")
			same(w, "the files", w.sh("cat early.txt mid.txt deep.txt"), "e\nm\nd")
			same(w, "the turns", w.tree().Total.Turns, spent+len(w.model.Requests()))
		})
	}
}

func TestAChildAsksThePerson(t *testing.T) {
	w := newWorld(t)
	w.play(cast{
		"root": {aside("one"), aside("two"), waitForThem},
		"one":  {fakemodel.Run("git", "fetch")},
		"two":  {fakemodel.Run("git", "fetch")},
	})
	w.onTerminal(binary(), "run", "root").answer("(worker) asks", "").answer("Allow git.fetch?", "y\n").
		answer("Allow git.fetch?", "n\n").end().want(0)
	w.has(w.heard("one")+w.heard("two"), "Exit status", "the person said no")
}

func TestWithoutGitAChildOnlyReads(t *testing.T) {
	w := newWorld(t)
	w.sh("rm -rf .git")
	w.play(cast{
		"root": {fakemodel.Shell("echo fresh >b.txt"), spawn("reader")},
		"reader": {fakemodel.Use("read_file", `{"path":"b.txt"}`),
			fakemodel.Use("write_file", `{"path":"c","content":""}`), fakemodel.Say("It says fresh.")},
	})
	w.chock("run", "root").want(4, "1 change")
	w.has(w.heard("reader"), "fresh", `no tool named "write_file"`)
	w.has(w.heard("root"), "outcome finished", "It says fresh.")
}

func TestLargeFilesPassBetweenAgents(t *testing.T) {
	w := newWorld(t)
	w.need("git-lfs")
	w.sh("git lfs install && git lfs track '*.bin' && echo old >old.bin && git add -A && git commit -qm lfs")
	w.play(cast{
		"root":  {change("down.bin", "down"), spawn("child"), mergeAll},
		"child": {fakemodel.Shell("cat down.bin old.bin >up.bin; " + commitAll)},
	})
	w.chock("run", approve, "root").want(0)
	same(w, "the file", w.read("up.bin"), "down\nold\n")
}
