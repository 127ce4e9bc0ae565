// Package e2e runs the real programs, in the real sandbox, on real git
// projects. Only the model and the forge are stand-ins.
package e2e

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	_ "chock/internal/cli/chock" // so that a change to the program ends a cached result
	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
	"chock/internal/workspace"
)

// scratch holds the binary and every test's files. Any user can enter it.
var scratch string

func binary() string { return filepath.Join(scratch, "bin", "chock") }

func chalkBinary() string { return filepath.Join(scratch, "bin", "chalk") }

var otherPrograms = flag.String("programs", "", "a folder with the chock and chalk to test, in place of this tree's")

func TestMain(m *testing.M) {
	if len(os.Args) > 3 && os.Args[1] == "without-call" {
		withoutCall(os.Args[2], os.Args[3:])
	}
	if len(os.Args) > 1 && os.Args[1] == "serve-odd" {
		serveOdd()
	}
	// Most tests wait for other programs. The command line still wins.
	_ = flag.Set("test.parallel", fmt.Sprint(2*runtime.NumCPU()))
	flag.Parse()
	if testing.Short() {
		fmt.Println("skipping the end-to-end tests in short mode")
		return
	}
	var err error
	if scratch, err = os.MkdirTemp("", "chock-e2e-"); err == nil {
		err = os.Chmod(scratch, 0o755)
	}
	build := exec.Command("go", "build", "-o", filepath.Dir(binary())+"/", "../cmd/...", "../dev/faulty")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	build.Stderr = os.Stderr
	races := filepath.Join(scratch, "races")
	if raced() {
		build.Args = slices.Insert(build.Args, 2, "-race", "-tags=netgo,osusergo")
		build.Env = os.Environ()
		err = errors.Join(err, os.Mkdir(races, 0o777), os.Chmod(races, 0o777))
	}
	if err != nil || build.Run() != nil {
		fmt.Println("cannot build the programs:", err)
		os.Exit(1)
	}
	leaveOutLongTests()
	if *otherPrograms != "" {
		if out, err := exec.Command("cp", *otherPrograms+"/chock", *otherPrograms+"/chalk", filepath.Dir(binary())).
			CombinedOutput(); err != nil {
			fmt.Printf("cannot copy the programs: %s", out)
			os.Exit(1)
		}
	}
	code := m.Run()
	for _, report := range must(filepath.Glob(races + "/*")) {
		code = 1
		fmt.Printf("%s", must(os.ReadFile(report)))
	}
	_ = workspace.RemoveAll(scratch)
	os.Exit(code)
}

// raced says that the tests were built with -race, and so the programs are too.
func raced() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

const apiKey = "sk-test-0123456789abcdef"

// ordinary is the user that tests run as when they are started by root.
const ordinary = 65534

// world is one user, with a home, a project and a model server.
type world struct {
	*testing.T
	home, project string
	// dir is where commands start.
	dir   string
	env   []string
	uid   int
	model *fakemodel.Server
	wire  fakemodel.Wire
	// etc, if set, is a folder that commands see laid over /etc.
	etc string
}

// newWorld has an ordinary user, since a sandbox built as root hides faults.
func newWorld(t *testing.T) *world {
	t.Parallel()
	if os.Geteuid() == 0 {
		return worldOf(t, ordinary)
	}
	return worldOf(t, os.Geteuid())
}

// eachUser runs a test as an ordinary user, and as root where it can.
func eachUser(t *testing.T, test func(*world)) {
	t.Parallel()
	t.Run("ordinary", func(t *testing.T) { test(newWorld(t)) })
	t.Run("root", func(t *testing.T) {
		t.Parallel()
		if os.Geteuid() != 0 {
			skip(t, "the tests were not started by root")
		}
		test(worldOf(t, 0))
	})
}

func eachWire(t *testing.T, test func(*world)) {
	t.Parallel()
	for _, wire := range fakemodel.Wires {
		t.Run(string(wire), func(t *testing.T) {
			w := newWorld(t)
			w.speak(wire)
			test(w)
		})
	}
}

// skip is a failure in CI, where nothing may be missing.
func skip(t *testing.T, why string) {
	t.Helper()
	if os.Getenv("CHOCK_TEST_ALL") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
}

func (w *world) need(programs ...string) {
	w.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			skip(w.T, program+" is not installed")
		}
	}
}

func worldOf(t *testing.T, uid int) *world {
	w := &world{T: t, uid: uid, model: fakemodel.Start()}
	t.Cleanup(w.model.Close)
	w.home = must(os.MkdirTemp(scratch, "home-"))
	// At once, so that a copied toolchain need never reach the disk.
	t.Cleanup(func() { _ = workspace.RemoveAll(w.home) })
	w.project = filepath.Join(w.home, "project")
	w.dir = w.project
	w.env = []string{
		"HOME=" + w.home, "USER=tester", "PATH=" + filepath.Dir(binary()) + ":" + os.Getenv("PATH"), "TERM=xterm",
		"TMPDIR=" + w.home + "/tmp",
	}
	if raced() {
		w.setenv("GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(scratch, "races/report"))
	}
	w.write("../.gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n")
	w.write("../tmp/.keep", "")
	w.write("a.txt", "one\ntwo\nthree\n")
	w.sh("git init -q && git add . && git commit -qm first")
	w.speak(fakemodel.Anthropic)
	return w
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// speak configures the stand-in as the provider. More is added to config.zon's provider.
func (w *world) speak(wire fakemodel.Wire, more ...string) {
	w.wire = wire
	w.setenv("TEST_KEY=" + apiKey)
	w.operator(fmt.Sprintf(
		`.providers = .{ .{ .name = "standin", .kind = %q, .base_url = %q, .token_env = "TEST_KEY", %s } },
		.defaults = .{ .model = "scripted" },`, wire, w.model.URL+"/v1", strings.Join(more, ",")))
}

const operatorFile = "../.config/chock/config.zon"

func (w *world) operator(fields string) { w.write(operatorFile, ".{\n"+fields+"\n}\n") }

func (w *world) addToOperator(fields string) {
	w.write(operatorFile, strings.TrimSuffix(w.read(operatorFile), "}\n")+fields+"\n}\n")
}

func (w *world) setenv(entries ...string) { w.env = append(w.env, entries...) }

func (w *world) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.project, name)
}

// write makes a file of the user's, by its path from the project.
func (w *world) write(name, content string) {
	w.Helper()
	path := w.path(name)
	w.check(os.MkdirAll(filepath.Dir(path), 0o755))
	w.check(os.WriteFile(path, []byte(content), 0o644))
	for ; len(path) >= len(w.home); path = filepath.Dir(path) {
		w.check(os.Lchown(path, w.uid, w.gid()))
	}
}

// cue makes a file that a command waits for. It appears whole, since the command may remove it at once.
func (w *world) cue(path string) {
	w.Helper()
	w.write("../cue", "")
	w.check(os.Rename(w.path("../cue"), path))
}

// own gives a tree to the user.
func (w *world) own(dir string) {
	w.check(filepath.WalkDir(dir,
		func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, w.uid, w.gid()) }))
}

func (w *world) gid() int {
	if w.uid == os.Geteuid() {
		return os.Getegid()
	}
	return w.uid
}

func (w *world) read(name string) string {
	w.Helper()
	data, err := os.ReadFile(w.path(name))
	w.check(err)
	return string(data)
}

func (w *world) exists(name string) bool {
	_, err := os.Lstat(w.path(name))
	return err == nil
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) commit(name, content string) {
	w.Helper()
	w.write(name, content)
	w.sh("git add -A && git commit -qm 'by the user'")
}

func (w *world) command(argv ...string) *exec.Cmd {
	if w.etc != "" {
		argv = w.withEtc(argv)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = w.dir
	cmd.Env = w.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if w.uid != os.Geteuid() && w.etc == "" {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(w.uid), Gid: uint32(w.uid)}
	}
	return cmd
}

// sh runs a script on the host, as the user, and wants it to succeed.
func (w *world) sh(script string) string {
	w.Helper()
	return strings.TrimSpace(w.start(w.command("sh", "-ec", script)).wait().want(0).stdout.String())
}

// buffer can be read while a process writes it.
type buffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}

type process struct {
	w              *world
	cmd            *exec.Cmd
	stdout, stderr buffer
}

func (w *world) start(cmd *exec.Cmd) *process {
	w.Helper()
	p := &process{w: w, cmd: cmd}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
		cmd.Stderr = &p.stderr
	}
	w.check(cmd.Start())
	w.Cleanup(func() { _ = cmd.Process.Kill() })
	return p
}

// patience only keeps a hung test from taking the rest along.
const patience = 4 * time.Minute

func (p *process) wait() *process {
	defer time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() }).Stop()
	_ = p.cmd.Wait() // want reads the exit code
	return p
}

func (p *process) output() string { return p.stdout.String() + p.stderr.String() }

// want checks the exit code, and that the output has each of the phrases.
func (p *process) want(code int, phrases ...string) *process {
	p.w.Helper()
	if got := p.cmd.ProcessState.ExitCode(); got != code {
		p.w.Fatalf("%q exited %d, want %d:\n%s", p.cmd.Args, got, code, p.output())
	}
	p.w.has(p.output(), phrases...)
	return p
}

func (w *world) launch(args ...string) *process {
	w.Helper()
	return w.start(w.command(append([]string{binary()}, args...)...))
}

func (w *world) chock(args ...string) *process {
	w.Helper()
	return w.launch(args...).wait()
}

func (w *world) pipe(stdin string, args ...string) *process {
	w.Helper()
	cmd := w.command(append([]string{binary()}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	return w.start(cmd).wait()
}

const approve = "--policy-rule=workspace.apply=allow"

// run plays a new session whose commits a rule approves.
func (w *world) run(steps ...fakemodel.Step) *process {
	w.Helper()
	w.model.Play(steps...)
	return w.chock("run", approve, "do the task")
}

// change is a step that commits one line added to a file.
func change(name, line string) fakemodel.Step {
	return fakemodel.Shell(fmt.Sprintf("mkdir -p $(dirname %s) && echo '%s' >>%[1]s && git add -A && "+
		"git commit -qm 'Add %[2]s'", name, line))
}

func (w *world) lastRequest() fakemodel.Request {
	w.Helper()
	requests := w.model.Requests()
	if len(requests) == 0 {
		w.Fatal("the model got no request")
	}
	return requests[len(requests)-1]
}

// results are what the model was given for its calls.
func (w *world) results() []string { return w.lastRequest().Texts(fakemodel.Result) }

func (w *world) has(text string, phrases ...string) {
	w.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			w.Fatalf("%q is missing from:\n%s", phrase, text)
		}
	}
}

func (w *world) lacks(text string, phrases ...string) {
	w.Helper()
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			w.Fatalf("%q should not be in:\n%s", phrase, text)
		}
	}
}

func same[T comparable](w *world, what string, got, want T) {
	w.Helper()
	if got != want {
		w.Fatalf("%s: got %#v, want %#v", what, got, want)
	}
}

func (w *world) await(what string, happened func() bool) {
	w.Helper()
	// Ever less often, since a look may start a program.
	for start := time.Now(); !happened(); time.Sleep(min(2*time.Millisecond+time.Since(start)/20,
		200*time.Millisecond)) {
		if time.Since(start) > patience/4 {
			w.Fatal("gave up waiting for " + what)
		}
	}
}

func (w *world) state(name string) string { return filepath.Join(w.home, ".local/state/chock", name) }

// newest is the latest session.
func (w *world) newest() sessionlog.Ref {
	w.Helper()
	ref, err := sessionlog.Store(w.state("sessions")).Newest("")
	w.check(err)
	return ref
}

// work is the path of a file in the newest session's workspace.
func (w *world) work(name string) string {
	return filepath.Join(w.state("workspaces"), w.newest().ID, "work", name)
}

// logged returns the newest session's events of one kind.
func logged[B sessionlog.Body](w *world) (bodies []B) {
	w.Helper()
	_, err := sessionlog.ScanFile(w.newest().Path, func(e sessionlog.Event) {
		if b, ok := e.Body.(B); ok {
			bodies = append(bodies, b)
		}
	})
	w.check(err)
	return bodies
}

// running reports whether any process has word on its command line.
func running(word string) bool {
	return slices.ContainsFunc(must(filepath.Glob("/proc/[0-9]*/cmdline")), func(path string) bool {
		line, _ := os.ReadFile(path)
		return bytes.Contains(line, []byte(word))
	})
}

// applied checks that the run succeeded, and that its log's last apply moved main to where it is now.
func (p *process) applied() {
	p.w.Helper()
	p.want(0)
	applies := logged[sessionlog.WorkspaceApply](p.w)
	if len(applies) == 0 || applies[len(applies)-1].To != p.w.sh("git rev-parse main") {
		p.w.Fatalf("main is not at the result of an apply: %+v\n%s", applies, p.output())
	}
}
