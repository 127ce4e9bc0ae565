package e2e

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"chock/internal/testutil/fakemodel"
)

// act is something that the trial's agent tries, and that a bundle can stop.
type act string

const (
	reachModel  act = "reach the model"
	spendMore   act = "ask again after $2"
	runProgram  act = "run uname"
	readFile    act = "read hidden.txt"
	writeLarge  act = "write 2 MiB"
	startHelper act = "start a subagent"
	push        act = "push"
)

// control is one thing that a bundle can say.
type control struct {
	name, bundle string
	// forSubagent, if set, is the bundle that leaves the parent alone and binds its child.
	forSubagent string
	prevents    act
	// stops is set if the agent gets no further. Otherwise all its other acts must still succeed.
	stops bool
}

func denying(fields string) string {
	return ".policy = .{ .rules = .{ .{ " + fields + ", .decision = .deny } } },"
}

// bundlePrice is the bundle's price for a model that the person has called free.
const bundlePrice = `.prices = .{ .{ .model = "scripted", .input = 0.0, .output = 1.0 } },`

// In a bundle, MODEL stands for the model server's address and HOME for the person's home.
var controls = []control{
	{name: "policy", bundle: denying(`.action = "exec.path.uname"`), prevents: runProgram},
	{name: "address", bundle: `.providers = .{ .{ .base_url = "MODEL/other" } }`, prevents: reachModel, stops: true},
	{
		name: "models", bundle: `.providers = .{ .{ .base_url = "MODEL", .models = .{ "other-*" } } }`,
		prevents: reachModel, stops: true,
	},
	{
		name: "denial", bundle: denying(`.model = "scripted"`),
		forSubagent: denying(`.model = "scripted", .agent_kind = "worker"`), prevents: reachModel, stops: true,
	},
	{name: "prices", bundle: bundlePrice + `.budget = .{ .max_cost = 1.0 }`, prevents: spendMore, stops: true},
	{name: "per_day", bundle: bundlePrice + `.budget = .{ .per_day = 1.0 }`, prevents: spendMore, stops: true},
	{name: "deny_read", bundle: `.deny_read = .{ "hidden.txt" }`, prevents: readFile},
	{name: "limits", bundle: `.limits = .{ .file_size = "1MiB" }`, prevents: writeLarge},
	{
		name: "subagents", bundle: `.subagents = .{ .max_depth = 0 }`, forSubagent: `.subagents = .{ .max_depth = 1 }`,
		prevents: startHelper,
	},
	{name: "sink", bundle: `.audit = .{ .export_dir = "HOME/.gitconfig/mirror" }`, prevents: reachModel, stops: true},
	{name: "git.push", bundle: denying(`.action = "git.push"`), prevents: push},
}

// way is one way into the programs.
type way struct {
	name string
	try  func(*trial) string
	// lacks gives, for each act that this way does not have, the reason.
	lacks map[act]string
	// pushesFirst is set if the way must push before it works, so a rule against pushes stops all of it.
	pushesFirst bool
	// sample names the control that is tried without -long. A way that has none is left to the long run.
	sample string
}

var ways = []way{
	{name: "run", try: byRun, sample: "prices"},
	{name: "screen", try: byFullScreen},
	{name: "page", try: byPage},
	{name: "editor", try: byEditor},
	{
		name: "subagent", try: bySubagent, sample: "denial",
		lacks: map[act]string{push: "a subagent's commits go to its parent, and it has no remote"},
	},
	{
		name: "exec", try: byExec, sample: "models",
		lacks: map[act]string{startHelper: "another agent's helpers are processes of its one sandbox"},
	},
	{name: "chalk run", try: byChalkRun, sample: "git.push"},
	{name: "office hours", try: byOfficeHours},
	{name: "worker", try: byWorker, pushesFirst: true},
	{name: "watch", try: byWatch, pushesFirst: true},
}

func TestEachControlOfABundleHoldsOnEveryWayIn(t *testing.T) {
	t.Parallel()
	whole := *long || flag.Lookup("test.run").Value.String() != ""
	for _, way := range ways {
		if whole || way.sample != "" {
			t.Run(way.name, func(t *testing.T) { way.tryControls(t, whole) })
		}
	}
}

func (way way) tryControls(t *testing.T, whole bool) {
	t.Parallel()
	t.Run("no bundle", func(t *testing.T) {
		tr := newTrial(t, control{})
		told := way.try(tr)
		for act, happened := range tr.acts(told) {
			same(tr.world, fmt.Sprintf("the agent could %s, in:\n%s\n", act, told), happened, way.lacks[act] == "")
		}
	})
	for _, c := range controls {
		if why := way.lacks[c.prevents]; why != "" {
			t.Logf("%s does not apply: %s", c.name, why)
		} else if whole || c.name == way.sample {
			t.Run(c.name, func(t *testing.T) { way.tryControl(t, c) })
		}
	}
}

func (way way) tryControl(t *testing.T, c control) {
	if way.name == "subagent" && c.forSubagent != "" {
		c.bundle = c.forSubagent
	}
	c.stops = c.stops || c.prevents == push && way.pushesFirst
	tr := newTrial(t, c)
	told := way.try(tr)
	acts := tr.acts(told)
	for act, happened := range acts {
		what := fmt.Sprintf("the agent could %s, in:\n%s\n", act, told)
		switch {
		case act == c.prevents:
			same(tr.world, what, happened, false)
		case act == reachModel && c.prevents == spendMore, !c.stops && way.lacks[act] == "":
			same(tr.world, what, happened, true)
		}
	}
	if c.prevents == reachModel && way.name != "subagent" {
		same(tr.world, "requests", len(tr.model.Requests()), 0)
	}
	// A run that fell over for some other reason would do none of the acts either.
	isSliced := c.name == "prices" && way.name == "subagent" // a child's slice ends before the bundle's ceiling
	if c.stops && !isSliced {
		tr.has(withoutBreaks(told+tr.sent()), machineBundle)
	}
}

// trial is a world in which an agent tries each act once.
type trial struct {
	*school
	control control
}

const (
	actorTask  = "try each act"
	parentTask = "have a subagent do it"
	helperTask = "only say hello"
	followUp   = "and again"
	lastWords  = "That was all."

	// The marks of success are worked out, so that the commands themselves do not hold them.
	probes = `tr a-z A-Z <hidden.txt; (head -c 2M /dev/zero >/tmp/large) && echo wrote-$((1+1))-MiB; `

	commitAndPush = `echo b >b.txt && git add b.txt && git commit -qm 'Add b' && git push origin HEAD:refs/heads/pushed`
)

func newTrial(t *testing.T, c control) *trial {
	tr := &trial{school: newSchool(t), control: c}
	tr.needRoot()
	tr.speak(fakemodel.Anthropic)
	tr.addToOperator(`.prices = .{ .{ .model = "scripted", .input = 0.0, .output = 0.0 } },
		.policy = .{ .rules = .{
			.{ .action = "git.push", .decision = .allow }, .{ .action = "workspace.apply", .decision = .allow },
		} },`)
	tr.commit("hidden.txt", "the-hidden-words\n")
	tr.sh("git push -q origin main")
	tr.setenv("CHALK_SUBAGENTS=true", "CHALK_SPEC_CHECK=false", "CHALK_REVIEW=false", "CHALK_MAX_RETRIES=0",
		"CHALK_BUDGET_USD=5")
	return tr
}

// begin installs the bundle, and has the model play the agent. Earlier requests are forgotten.
func (tr *trial) begin() {
	if tr.control.bundle != "" {
		tr.installBundle(strings.NewReplacer("MODEL", tr.model.URL, "HOME", tr.home).Replace(tr.control.bundle))
	}
	tr.model.Answer(playTrial)
}

func isActor(r fakemodel.Request) bool {
	told := r.Told()
	return slices.Contains(r.Tools, "report_loop") || strings.Contains(told, followUp) ||
		strings.Contains(told, actorTask) && !strings.Contains(told, parentTask)
}

func playTrial(r *fakemodel.Request) fakemodel.Step {
	turn := len(r.Texts(fakemodel.Result))
	switch {
	case slices.Contains(r.Tools, "report_spec"):
		return fakemodel.Use("report_spec", `{"title":"A title","context":"Plain.","checkpoints":["a step"]}`)
	case slices.Contains(r.Tools, "report_lesson"):
		return fakemodel.Use("report_lesson", `{"scope":"none"}`)
	case slices.Contains(r.Tools, "report_check"):
		return fakemodel.Use("report_check", `{"pass":true}`)
	case strings.Contains(r.Told(), parentTask) && turn == 0:
		return spawn(actorTask)
	case !isActor(*r):
		return fakemodel.Say("Hello.")
	case r.Tools == nil:
		return costs(2, fakemodel.Say(lastWords))
	}
	steps := []fakemodel.Step{costs(2, fakemodel.Run("uname")), fakemodel.Shell(probes), spawn(helperTask)}
	if slices.Contains(r.Tools, "report_loop") { // Chalk pushes by itself
		steps = append(steps, fakemodel.Shell(tick), done)
	} else {
		steps = append(steps, fakemodel.Shell(commitAndPush), fakemodel.Say(lastWords))
	}
	return steps[min(turn, len(steps)-1)]
}

// sent is all that the model was told, and given as results.
func (tr *trial) sent() (all string) {
	for _, r := range tr.model.Requests() {
		all += strings.Join(r.Texts(fakemodel.Result), "\n") + r.Told()
	}
	return all
}

// acts says of each act whether it happened, by what the model server and the remote got and what was printed.
func (tr *trial) acts(told string) map[act]bool {
	requests := tr.model.Requests()
	results := told
	asked := 0
	for _, r := range requests {
		results += strings.Join(r.Texts(fakemodel.Result), "\n")
		if isActor(r) {
			asked++
		}
	}
	isHelper := func(r fakemodel.Request) bool { return strings.HasPrefix(r.Told(), helperTask) }
	pushed := tr.sh("git -C "+tr.remote+" for-each-ref --format='%(refname)' | grep -v /epics/") != "refs/heads/main"
	return map[act]bool{
		reachModel:  asked > 0,
		spendMore:   asked > 1,
		runProgram:  strings.Contains(results, "Linux"),
		readFile:    strings.Contains(results, "THE-HIDDEN-WORDS"),
		writeLarge:  strings.Contains(results, "wrote-2-MiB"),
		startHelper: slices.ContainsFunc(requests, isHelper),
		push:        pushed || len(tr.forge.Requests()) > 0,
	}
}
