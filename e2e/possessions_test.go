package e2e

import (
	"crypto/sha1"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"chock/internal/base/text"
	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

var generatedCheckouts = flag.Int("checkouts", 9, "how many messy checkouts are generated")

// After any apply, sync, undo or clean-up, each byte that the person had is in place,
// or reachable from a ref that was named to them.
func TestNoByteOfThePersonsIsLost(t *testing.T) {
	t.Parallel()
	stories := []struct {
		name string
		tell func(*mess)
	}{
		{"run", (*mess).run}, {"conversation", (*mess).converse}, {"run", (*mess).run},
		{"later", (*mess).applyLater}, {"run", (*mess).run}, {"ticket", (*mess).runTicket},
		{"rewrite", (*mess).rewrite}, {"branch", (*mess).newBranch}, {"files", (*mess).asFiles},
	}
	for seed := range *generatedCheckouts {
		story := stories[seed%len(stories)]
		t.Run(fmt.Sprint(story.name, "-", seed), func(t *testing.T) {
			m := &mess{world: newWorld(t), Rand: rand.New(rand.NewPCG(uint64(seed), 16))}
			defer func() {
				if t.Failed() {
					t.Log("the story so far:\n" + strings.Join(m.story, "\n"))
				}
			}()
			m.commitBase()
			story.tell(m)
		})
	}
}

// mess generates a checkout, and commits that collide with it.
type mess struct {
	*world
	*rand.Rand
	// touched lists the paths at which the person has something of their own.
	touched []string
	markers int
	story   []string
}

// messPaths are few, and lie in one another, so that collisions are common.
var messPaths = []string{".env", "a.txt", "d", "d/x", "d/y", "e", "e/deep/z", "lib", "lib/file", "na\xefve file"}

// messTools are shell functions for both sides. Put makes room for a path, whatever is there.
const messTools = `put() { p=$1; while [ "$p" != . ]; do if [ -L "$p" ] || [ ! -d "$p" ]; then rm -f "$p"; fi; p=$(dirname "$p"); done
	rm -rf "$1"; mkdir -p "$(dirname "$1")"; }
file() { put "$1"; echo "$2" >"$1"; }
ignore() { info=$(git rev-parse --git-common-dir)/info; mkdir -p "$info"; echo "/$1" >>"$info/exclude"; }
`

// In these scripts $f is a path, and $m is content that nothing else has.
var (
	personsActs = []string{
		`file "$f" $m`,
		`file "$f" $m; git add -f "$f"`,
		`file "$f" $m-staged; git add -f "$f"; echo $m >>"$f"`,
		`file "$f" $m; git add -f -N "$f"`,
		`file "$f" $m; ignore "$f"`,
		`git rm -rqf --cached "$f"; ignore "$f"; file "$f" $m`,
		`git rm -rqf --cached "$f"`,
		`git rm -rqf --cached "$f"; put "$f"; git init -q "$f"; cd "$f"; echo $m >file; git add -A; git commit -qm $m`,
		`put "$f"; git init -q "$f"; echo $m >"$f/file"`,
		`git update-index --skip-worktree "$f"; echo $m >>"$f"`,
		`git update-index --assume-unchanged "$f"; echo $m >>"$f"`,
		`put "$f"; ln -s $m "$f"`,
		`put "$f"; mkdir -p ~/outside; echo $m >~/outside/x; ln -s ~/outside "$f"`,
		`put "$f"; file "$f/mine" $m; file "$f/hidden" $m-hidden; ignore "$f/hidden"`,
		`echo $m >>lib/file; echo $m >lib/new`,
		`rm -rf "$f"`,
	}
	agentsActs = []string{
		`file "$f" $m; git add -f "$f"`,
		`file "$f" $m; git add -f "$f"`,
		`git checkout HEAD -- "$f"; echo $m >>"$f"; git add -f "$f"`,
		`put "$f"; file "$f/mine" $m; git add -f "$f"`,
		`put "$f"; ln -s $m "$f"; git add -f "$f"`,
		`git rm -rqf --cached "$f"; rm -rf "$f"`,
		`f=$(dirname "$f"); [ "$f" = . ] || { git rm -rqf --cached "$f"; file "$f" $m; git add -f "$f"; }`,
	}
)

func (m *mess) pick(choices []string) string { return choices[m.IntN(len(choices))] }

// act words one act. It may fail, as when a path is not tracked.
func (m *mess) act(script, path string) string {
	m.markers++
	return fmt.Sprintf("(f=$(printf '%s'); m=marker-%d; %s) || :\n",
		strings.ReplaceAll(path, "\xef", `\357`), m.markers, script)
}

func (m *mess) note(who, script string) string {
	m.story = append(m.story, who+": "+script)
	return messTools + script
}

func (m *mess) commitBase() {
	script := ""
	for _, path := range messPaths {
		if m.IntN(2) == 0 && !strings.HasPrefix(path, "lib") {
			script += m.act(`file "$f" $m`, path)
		}
	}
	if m.IntN(3) == 0 {
		script += "git init -q ~/lib; echo lib >~/lib/file; git -C ~/lib add -A; git -C ~/lib commit -qm lib\n" +
			"git -c protocol.file.allow=always submodule -q add ~/lib lib\n"
	}
	mode := m.pick([]string{"merge", "rebase", "squash"})
	m.sh(m.note("base",
		script+"echo '.{ .apply = .{ .mode = ."+mode+" } }' >chock.zon; git add -A; git commit -qm base"))
}

func (m *mess) personsScript(most int) string {
	script := ""
	for range 1 + m.IntN(most) {
		path := m.pick(messPaths)
		m.touched = append(m.touched, path)
		script += m.act(m.pick(personsActs), path)
	}
	return m.note("person", script)
}

// agentsScript aims at the person's paths. With all, it commits what was brought in too.
func (m *mess) agentsScript(all bool) string {
	script := ""
	if !all {
		script = "git reset -q\n"
	}
	for range 1 + m.IntN(2) {
		script += m.act(m.pick(agentsActs),
			m.pick(slices.Concat(m.touched, m.touched, m.touched, []string{m.pick(messPaths)})))
	}
	if all {
		script += "git add -A\n"
	}
	return m.note("agent", script+m.act(`echo $m >>agent.txt; git add agent.txt; git commit -qm $m`, ""))
}

// possessions maps each place that holds bytes of the person's to their id in git.
func (m *mess) possessions() map[string]string {
	found := map[string]string{}
	for _, root := range []string{m.project, m.inHome("outside")} {
		_ = filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
			switch {
			case err != nil || path == filepath.Join(root, ".git") && !d.IsDir():
			case path == filepath.Join(root, ".git"):
				return fs.SkipDir
			case d.Type() == fs.ModeSymlink:
				found[path] = blobID(must(os.Readlink(path)))
			case !d.IsDir() && !strings.HasSuffix(path, "/.git/index"): // any git may refresh that
				found[path] = blobID(m.read(path))
			}
			return nil
		})
	}
	if !m.exists(".git") {
		return found
	}
	for entry := range strings.Lines(m.sh("git ls-files --stage")) {
		about, path, _ := strings.Cut(strings.TrimSpace(entry), "\t")
		if fields := strings.Fields(about); fields[0] != "160000" && fields[1] != blobID("") {
			found["the index, at "+path] = fields[1]
		}
	}
	return found
}

func blobID(content string) string {
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content)))
}

// stillHas holds what the person had to the property. Told is all that they were shown.
func (m *mess) stillHas(had map[string]string, told string) {
	m.Helper()
	named := regexp.MustCompile(`refs/[\w./-]*\w`).FindAllString(told, -1)
	reachable := m.sh("git -C ~/project rev-list --objects --no-object-names --ignore-missing --branches " +
		strings.Join(named, " "))
	has := m.possessions()
	for _, place := range slices.Sorted(maps.Keys(had)) {
		if has[place] != had[place] && !strings.Contains(reachable, had[place]) {
			m.Fatalf("%s is neither in place nor reachable from %q:\n%s", place, named, text.Tail(told, 3000))
		}
	}
}

// settled checks a run that offered commits, and then the undo that it printed.
func (m *mess) settled(p *process, had map[string]string) {
	m.Helper()
	told := p.output()
	m.stillHas(had, told)
	if !strings.Contains(told, "the log is sealed") || m.newest().Summarize().State == string(sessionlog.Fault) {
		m.Fatalf("the run failed:\n%s", told)
	}
	undo := regexp.MustCompile(`to undo: ([^(\n]*)`).FindStringSubmatch(told)
	if undo == nil {
		if p.cmd.ProcessState.ExitCode() == 0 || !maps.Equal(had, m.possessions()) {
			m.Fatalf("nothing was applied, so the exit status must say so, and the checkout be as it was:\n%s", told)
		}
		return
	}
	m.has(m.read("agent.txt"), "marker-")
	m.sh(undo[1] + " || :") // git may refuse, and must then lose nothing either
	m.stillHas(had, told+" refs/chock/"+m.newest().ID)
}

func (m *mess) dirtyFlag() string { return fmt.Sprint("--allow-dirty=", m.IntN(4) > 0) }

func (m *mess) run() {
	m.sh(m.personsScript(3))
	had := m.possessions()
	m.model.Play(fakemodel.Shell(m.agentsScript(m.IntN(2) == 0)))
	m.settled(m.chock("run", m.dirtyFlag(), approve, "task"), had)
}

// rewrite has the agent amend the person's last commit.
func (m *mess) rewrite() {
	m.sh(m.personsScript(3))
	had := m.possessions()
	work := m.agentsScript(m.IntN(2) == 0)
	m.model.Play(fakemodel.Shell(work + "git reset -q --soft HEAD~; git commit -q --amend -m new"))
	m.settled(m.chock("run", m.dirtyFlag(), approve, allowRewrite, "task"), had)
}

// newBranch has the agent work on a branch of its own, which must leave the checkout exactly as it was.
func (m *mess) newBranch() {
	m.sh(m.personsScript(3))
	had := m.possessions()
	m.model.Play(fakemodel.Shell("git switch -qc topic\n" + m.agentsScript(m.IntN(2) == 0)))
	told := m.chock("run", m.dirtyFlag(), approve, "task").output()
	if !maps.Equal(had, m.possessions()) {
		m.Fatalf("the checkout has changed:\n%s", told)
	}
	m.has(m.sh("git show topic:agent.txt"), "marker-")
}

// asFiles has the work come back uncommitted, while the person goes on working.
func (m *mess) asFiles() {
	m.sh(m.personsScript(2))
	m.model.Play(fakemodel.Shell(m.agentsScript(m.IntN(2) == 0)))
	m.chock("run", m.dirtyFlag(), "--apply", "files", "task").want(3)
	m.sh(m.personsScript(2))
	const gitsState = "git rev-parse HEAD; git ls-files --stage"
	had := m.possessions()
	before := m.sh(gitsState)
	p := m.chock("workspace", "apply", "--apply", "files", approve)
	m.stillHas(had, p.output())
	same(m.world, "the branch and the index", m.sh(gitsState), before)
	ends := logged[sessionlog.SessionEnd](m.world)
	// Files that the agent left in a submodule cannot come back, and the run ends for that reason first.
	isKept := p.cmd.ProcessState.ExitCode() == 4 || ends[len(ends)-1].Reason == sessionlog.Uncommitted
	if applies := logged[sessionlog.WorkspaceApply](m.world); len(applies) > 0 && applies[0].Integrated {
		m.has(m.read("agent.txt"), "marker-")
	} else if !isKept || !maps.Equal(had, m.possessions()) {
		m.Fatalf("nothing was applied, so the exit status must say so, and the checkout be as it was:\n%s", p.output())
	}
}

// applyLater has the person go on working while the question is open.
func (m *mess) applyLater() {
	m.sh(m.personsScript(2))
	m.model.Play(fakemodel.Shell(m.agentsScript(m.IntN(2) == 0)))
	m.chock("run", m.dirtyFlag(), "task").want(3)
	m.sh(m.personsScript(2) + "echo later >later.txt; git add later.txt; git commit -qm later later.txt")
	had := m.possessions()
	m.settled(m.chock("workspace", "apply", approve), had)
}

func (m *mess) converse() {
	m.sh(m.personsScript(2))
	// The denial keeps the question about ignored files from coming in only some of the stories.
	s := m.fullScreen("--allow-dirty", approve, "--policy-rule=workspace.bind.*=deny")
	commands := 0
	// A session takes its input in order, so the last command's result means that all before it are done.
	do := func(lines ...string) {
		m.story = append(m.story, "typed: "+strings.Join(lines, ", "))
		had := m.possessions()
		for _, line := range lines {
			commands++
			token := fmt.Sprint("done-", commands)
			s.keys(ctrlU + line + "\r").keys(ctrlU + "!echo " + token + "-$?\r").shows(token + "-0")
		}
		m.stillHas(had, ansi.Strip(strings.ReplaceAll(s.Raw(), "\x1b", " \x1b")))
	}
	m.model.Play(fakemodel.Shell(m.agentsScript(true)))
	do("first task", "/apply")
	backedUp := m.sh("git for-each-ref refs/chock-dirty")
	m.sh(m.personsScript(2))
	m.model.Play(fakemodel.Shell(m.agentsScript(true)))
	do("/sync", "second task", "/apply")
	m.model.Play(fakemodel.Shell("git add -A; git commit -qm back"))
	do("/undo", "commit that", "/apply")
	m.has(m.sh("git for-each-ref refs/chock-dirty"), backedUp) // no later apply overwrites a backup
}

// runTicket has the person work in a ticket's worktree while a loop runs, and then clean up.
func (m *mess) runTicket() {
	s := m.school().newTicket("T-1", "a step")
	s.setenv("CHALK_SPEC_CHECK=false", "CHALK_REVIEW=false", "CHALK_MAX_RETRIES=0")
	persons := m.personsScript(2)
	agents := m.agentsScript(true)
	var had map[string]string
	var meanwhile sync.Once
	s.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
		if len(r.Texts(fakemodel.Result)) > 0 {
			return done
		}
		meanwhile.Do(func() {
			m.sh(persons)
			had = m.possessions()
		})
		return fakemodel.Shell(agents + tick)
	})
	told := s.chalk("run").output()
	meanwhile.Do(func() { m.Fatalf("no loop ran:\n%s", told) })
	m.stillHas(had, told)

	had = m.possessions()
	s.dir = s.main
	told = s.chalk("cleanup", "--all", "--yes").want(0).output()
	if m.exists(".git") {
		s.dir = s.project
	}
	m.stillHas(had, told)
}
