package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"chock/internal/base/testreport"
	"chock/internal/base/text"
	"chock/internal/chalk/chalkconf"
	"chock/internal/sandbox"
	"chock/internal/session/workbench"
	"chock/internal/workspace"
)

// grade is one run of the rubric, or of the set-up.
type grade struct {
	// code is the exit status, as a shell gives it.
	code    int
	timeout time.Duration // set if it ran out
	limit   sandbox.Limit
	testreport.Report
	tail, log string
}

func (g grade) green() bool { return g.code == 0 }

func (g grade) reason() string {
	if g.timeout > 0 {
		return fmt.Sprintf("rubric timed out after %s (CHALK_RUBRIC_TIMEOUT)", inSeconds(g.timeout))
	}
	return fmt.Sprintf("rubric failed (exit %d)", g.code)
}

// meaning explains the statuses that are not the tests' own.
func (g grade) meaning() string {
	switch {
	case g.timeout > 0:
		return ""
	case g.limit != "":
		return fmt.Sprintf("it hit the sandbox's %s limit (.limits in chock.zon)", g.limit)
	case g.code == 137:
		return "137 means that it was killed, most often when out of memory (.limits in chock.zon)"
	case g.code == 126:
		return "126 means that a command is not executable (check its mode in git)"
	case g.code == 127:
		return "127 means that a command was not found (check CHALK_TEST_CMD, CHALK_SETUP_CMD and PATH)"
	}
	return ""
}

func (g grade) failure() *failure {
	next := fmt.Sprintf("read %s and fix the failure, or make the checkpoint smaller", g.log)
	if g.timeout > 0 {
		next = fmt.Sprintf("read %s for what hangs, or make the checkpoint smaller, or raise CHALK_RUBRIC_TIMEOUT",
			g.log)
	}
	s := &failure{
		reason:   g.reason(),
		next:     next,
		output:   g.tail,
		failure:  g.Report,
		ofRubric: true,
		timedOut: g.timeout > 0,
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
	// installed is the commit for which the set-up last succeeded.
	installed string
}

// maxLog is how much of one command's output is kept on disk, before its last lines.
const maxLog = 64 << 20

func (g *grader) run(
	ctx context.Context, logName string, do func(context.Context, io.Writer) (sandbox.Status, error),
) (result grade, _ error) {
	result.log = g.folder.path(logName)
	log, err := os.OpenFile(result.log, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return result, err
	}
	defer log.Close()
	var output testreport.Output
	kept := &head{to: log, room: maxLog}
	status, err := do(ctx, io.MultiWriter(&output, kept))
	if status.NotStarted != "" {
		fmt.Fprintln(io.MultiWriter(&output, kept), status.NotStarted)
	}
	result.Report = output.End()
	result.tail = output.Tail()
	result.limit = status.Limit
	if kept.dropped > 0 {
		fmt.Fprintf(log, "\n[… %d bytes cut; the last lines follow …]\n%s\n", kept.dropped, result.tail)
	}
	switch {
	case errors.Is(err, workbench.ErrTimeout):
		result.code = 124
		result.timeout = g.settings.RubricTimeout
		err = nil
	case errors.Is(err, sandbox.ErrCallDied), status.Limit != "" && status.Code == 0:
		result.code = 137
		err = nil
	case status.NotStarted != "":
		result.code = 127
	case status.Signal != 0:
		result.code = 128 + int(status.Signal)
	default:
		result.code = status.Code
	}
	return result, cmp.Or(context.Cause(ctx), err)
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
	if g.installed != "" {
		changed, err := g.desk.Project.Changed(g.installed, commit)
		i := slices.IndexFunc(changed,
			func(file string) bool { return workspace.Installs(file) || mentions(command, file) })
		if err != nil || i < 0 {
			return grade{}, err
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
	if !result.green() {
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

// test runs the rubric on exactly a commit.
func (g *grader) test(ctx context.Context, commit string, trusted bool) (grade, error) {
	g.screen.Activity("running the rubric")
	var fromFile testreport.Report
	fileErr := testreport.ErrEmpty
	result, err := g.run(ctx, rubricLog, func(ctx context.Context, output io.Writer) (sandbox.Status, error) {
		command := g.command(commit, g.settings.TestCmd, trusted, output)
		command.Report = g.settings.TestReport
		command.Read = func(r io.Reader) { fromFile, fileErr = testreport.Read(r) }
		return g.desk.Test(ctx, command)
	})
	switch {
	case g.settings.TestReport == "" || err != nil:
	case fileErr != nil:
		g.screen.Warn(fmt.Sprintf("CHALK_TEST_REPORT names %s, but %v; the rubric's output is read instead",
			g.settings.TestReport, fileErr))
	default:
		fromFile.FirstError = cmp.Or(fromFile.FirstError, result.FirstError)
		result.Report = fromFile
	}
	return result, err
}

// base runs both on a commit that a person made or a branch holds.
func (g *grader) base(ctx context.Context, commit string) (grade, error) {
	set, err := g.setUp(ctx, commit, true)
	if err != nil {
		return set, err
	}
	if !set.green() {
		return set, notReadyf("%s; fix CHALK_SETUP_CMD, whose output is in %s and ends:\n%s",
			set.ofSetUp(), set.log, set.tail)
	}
	return g.test(ctx, commit, true)
}

func (g grade) ofSetUp() string { return "the set-up" + strings.TrimPrefix(g.reason(), "rubric") }

const unnamedTests = "the rubric's output does not name its tests, " +
	"so one that is removed or skipped will go unnoticed; " +
	"make it verbose (go test -v, pytest -v, jest --verbose), or set CHALK_TEST_REPORT"
