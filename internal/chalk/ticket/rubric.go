package ticket

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"chock/internal/base/text"
	"chock/internal/chalk/chalkconf"
	"chock/internal/proof"
	"chock/internal/proof/sandboxed"
	"chock/internal/sandbox"
	"chock/internal/session/workbench"
	"chock/internal/workspace"
)

// grade is one run of the rubric, or of the set-up.
type grade struct {
	proof.Run
	// timeout is the time that it had, and log the file with its output.
	timeout time.Duration
	log     string
}

// succeeded goes by the exit status alone, as suits a command that runs no tests.
func (g grade) succeeded() bool { return g.ExitCode == 0 }

func (g grade) reason() string {
	if g.TimedOut {
		return fmt.Sprintf("rubric timed out after %s (CHALK_RUBRIC_TIMEOUT)", inSeconds(g.timeout))
	}
	return fmt.Sprintf("rubric failed (exit %d)", g.ExitCode)
}

// meaning explains the statuses that are not the tests' own.
func (g grade) meaning() string {
	switch {
	case g.TimedOut:
		return ""
	case g.ExitCode == 0 && !g.Green():
		return "it exited 0, but its output reports a failure"
	case g.Limit != "":
		return fmt.Sprintf("it hit the sandbox's %s limit (.limits in chock.zon)", g.Limit)
	case g.ExitCode == 137:
		return "137 means that it was killed, most often when out of memory (.limits in chock.zon)"
	case g.ExitCode == 126:
		return "126 means that a command is not executable (check its mode in git)"
	case g.ExitCode == 127:
		return "127 means that a command was not found (check CHALK_TEST_CMD, CHALK_SETUP_CMD and PATH)"
	}
	return ""
}

func (g grade) failure() *failure {
	next := fmt.Sprintf("read %s and fix the failure, or make the checkpoint smaller", g.log)
	if g.TimedOut {
		next = fmt.Sprintf("read %s for what hangs, or make the checkpoint smaller, or raise CHALK_RUBRIC_TIMEOUT",
			g.log)
	}
	s := &failure{
		reason:   g.reason(),
		next:     next,
		output:   g.Tail,
		failure:  g.Report(),
		ofRubric: true,
		timedOut: g.TimedOut,
	}
	if meaning := g.meaning(); meaning != "" {
		s.next = meaning + "; " + next
		s.details = []string{meaning}
	}
	if s.failure.FirstError == "" || s.timedOut {
		s.failure.FirstError = s.reason
	}
	return s
}

// grader runs the set-up and the rubric at a workbench.
type grader struct {
	desk     *workbench.Workbench
	settings chalkconf.Settings
	folder   Folder
	screen   *screen
	// journal, if set, gets each result of the rubric.
	journal *journal
	// installed is the last commit that the set-up was found to serve.
	installed string
	// proving is the commit whose proof is being made. Only its own runs go to the rubric's log.
	proving string
}

// maxLog is how much of one command's output is kept on disk, before its last lines.
const maxLog = 64 << 20

// run has do run a command, whose output goes to a log.
func (g *grader) run(
	ctx context.Context, logName string, do func(context.Context, io.Writer) (sandbox.Status, error),
) (grade, error) {
	return g.record(ctx, logName, &sandboxed.Recorder{}, do)
}

func (g *grader) record(
	ctx context.Context, logName string, recorder *sandboxed.Recorder,
	do func(context.Context, io.Writer) (sandbox.Status, error),
) (grade, error) {
	result := g.gradeOf(proof.Run{}, logName)
	log, err := os.OpenFile(result.log, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return result, err
	}
	defer log.Close()
	kept := &head{to: log, room: maxLog}
	status, err := do(ctx, io.MultiWriter(recorder, kept))
	if status.NotStarted != "" {
		fmt.Fprintln(kept, status.NotStarted)
	}
	result.Run, err = recorder.Finish(status, err, workbench.ErrTimeout)
	if kept.dropped > 0 {
		fmt.Fprintf(log, "\n[… %d bytes cut; the last lines follow …]\n%s\n", kept.dropped, result.Tail)
	}
	return result, cmp.Or(context.Cause(ctx), err)
}

func (g *grader) gradeOf(run proof.Run, logName string) grade {
	return grade{Run: run, timeout: g.settings.RubricTimeout, log: g.folder.path(logName)}
}

func (g *grader) command(commit, command string, trusted bool, output io.Writer) workbench.TestCommand {
	return workbench.TestCommand{
		Commit:  commit,
		Argv:    []string{"bash", "-c", command},
		Output:  output,
		Trusted: trusted,
		Timeout: g.settings.RubricTimeout,
	}
}

// setUp runs the set-up, if it has not run for what the commit says to install.
func (g *grader) setUp(ctx context.Context, commit string, trusted bool) (grade, error) {
	command := g.settings.SetupCmd
	if g.installed == commit {
		return grade{}, nil
	}
	if g.installed != "" {
		changed, err := g.desk.Project.Changed(g.installed, commit)
		if err != nil {
			return grade{}, err
		}
		i := slices.IndexFunc(changed,
			func(file string) bool { return workspace.Installs(file) || mentions(command, file) })
		if i < 0 {
			g.installed = commit
			return grade{}, nil
		}
		if command == "" {
			g.screen.Warn(text.Line(changed[i]) +
				" changed, but without CHALK_SETUP_CMD the rubric has only the main checkout's dependencies")
		}
	}
	g.installed = commit
	if command == "" {
		return grade{}, nil
	}
	g.screen.voice.Info("set-up: " + text.Flatten(command, 200))
	g.screen.Activity("running the set-up")
	result, err := g.run(ctx, setUpLog, func(ctx context.Context, output io.Writer) (sandbox.Status, error) {
		status, altered, err := g.desk.SetUp(ctx, g.command(commit, command, trusted, output))
		if len(altered) > 0 {
			g.screen.Warn("the set-up changes committed files, and those changes are dropped: " +
				text.Line(text.ListSome(altered)))
		}
		return status, err
	})
	if err != nil || !result.succeeded() {
		g.installed = ""
	}
	return result, err
}

// mentions reports whether a command names a file.
func mentions(command, file string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(command,
		func(r rune) bool { return strings.ContainsRune(" \t\"';&|()<>=", r) }),
		func(word string) bool { return path.Clean(word) == file })
}

// test runs the rubric on exactly a tree, after the set-up if that is due. A *failure means that the set-up failed.
func (g *grader) test(ctx context.Context, tree proof.Tree) (grade, error) {
	set, err := g.setUp(ctx, tree.Commit, tree.Trusted)
	switch {
	case err != nil:
		return set, err
	case !set.succeeded() && tree.Trusted:
		return set, notReadyf("%s; fix CHALK_SETUP_CMD, whose output is in %s and ends:\n%s",
			set.ofSetUp(), set.log, set.Tail)
	case !set.succeeded():
		return set, setUpSetback(set)
	}
	logName := rubricLog
	if g.proving != "" && (tree.Commit != g.proving || len(tree.Edits) > 0) {
		logName = acrossLog
	} else {
		g.screen.Activity("running the rubric")
	}
	var recorder sandboxed.Recorder
	var hash string
	result, err := g.record(ctx, logName, &recorder,
		func(ctx context.Context, output io.Writer) (sandbox.Status, error) {
			command := g.command(tree.Commit, g.settings.TestCmd, tree.Trusted, output)
			command.Edits = tree.Edits
			command.Report = g.settings.TestReport
			command.Read = recorder.ReadFile
			command.Opened = func(opened string) { hash = opened }
			return g.desk.Test(ctx, command)
		})
	result.Sandbox = hash
	if result.FileProblem != "" && logName == rubricLog {
		g.screen.Warn(fmt.Sprintf("CHALK_TEST_REPORT names %s, but %s; the rubric's output is read instead",
			g.settings.TestReport, result.FileProblem))
	}
	if err == nil && logName == rubricLog && g.journal != nil {
		err = g.journal.addRubric(tree.Commit, result.Run)
	}
	return result, err
}

// Run makes a grader a [proof.Runner].
func (g *grader) Run(ctx context.Context, tree proof.Tree) (proof.Run, error) {
	result, err := g.test(ctx, tree)
	return result.Run, err
}

func setUpSetback(result grade) *failure {
	s := result.failure()
	s.reason = fmt.Sprintf("rubric failed (exit %d), as %s", result.ExitCode, result.ofSetUp())
	s.timedOut = false
	return s
}

func (g grade) ofSetUp() string { return "the set-up" + strings.TrimPrefix(g.reason(), "rubric") }

const unnamedTests = "the rubric's output does not name its tests, " +
	"so a proof can say little about each one; " +
	"make it verbose (go test -v, pytest -v, jest --verbose), or set CHALK_TEST_REPORT"
