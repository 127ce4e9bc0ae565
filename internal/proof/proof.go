// Package proof decides whether a change has passed its tests honestly.
//
// Comparing test names would detain an honest rename, and pass `assert True`. So a proof runs the tests across: the
// old tests on the new code, and the new tests on the old code. It also reads the tests' source, for what no run can
// show. Each thing that it learns is a [Finding], and the gravest [Effect] among them is the verdict.
//
// The package knows no sandbox and no model. Its caller gives it a [Runner] and a [Judge]. [Prover.Prove] lists the
// steps.
package proof

import (
	"context"
	"io/fs"
	"sync"

	"chock/internal/base/git"
	"chock/internal/base/testreport"
)

// Tree is the files of a commit, with some of them replaced.
type Tree struct {
	Commit string
	Edits  []Edit
	// Trusted is set if nothing in it is an agent's unapproved work, so that what it builds may be kept.
	Trusted bool
}

// Edit is one file that differs from the commit's.
type Edit struct {
	Path    string
	Mode    fs.FileMode
	Content []byte
	Deleted bool
}

// Runner runs the check on exactly a tree, in a fresh sandbox. An error means that no proof can be made.
type Runner interface {
	Run(context.Context, Tree) (Run, error)
}

// Run is one run of the check.
type Run struct {
	// ExitCode is as a shell gives it.
	ExitCode int
	TimedOut bool
	// Limit names the sandbox's limit that it ran into, if that is known.
	Limit string
	// Output is read from what the check printed, and File from its report file, if one is named.
	Output testreport.Report
	File   *testreport.Report
	// FileProblem says why a report file that is named could not be read.
	FileProblem string
	// Tail is the last lines of the output, with secrets masked.
	Tail string
	// Sandbox is the hash of the sandbox that it ran in.
	Sandbox string
}

// Judge has a read-only agent answer a question about a commit with report_tests. An error is a no.
type Judge func(ctx context.Context, q Question) (Opinion, error)

// Question is what the judge is given.
type Question struct {
	Commit string
	// Role is the system prompt's start. Task holds the person's task, the findings and the tests' diff.
	Role, Task string
	// Findings are those to decide.
	Findings []Finding
}

// Opinion is the arguments of report_tests.
type Opinion struct {
	Intended bool   `json:"intended"`
	Reason   string `json:"reason"`
}

// Prover makes the proofs of one check. It remembers runs, so one Prover should serve all the tries at a task.
type Prover struct {
	// Repo is only read. It must have the commits of each Change, and no agent may be able to write to it.
	Repo    git.Repo
	Command string
	Runner  Runner
	Judge   Judge
	// FlakyFile, if set, is where the repository's flaky tests are remembered.
	FlakyFile string
	// AllowOldFailures sends work to the judge, where it would fail, if only the baseline's own failures are left.
	AllowOldFailures bool
	// Activity, if set, is told what is being run.
	Activity func(string)

	mu       sync.Mutex
	runs     map[runKey]Run
	opinions map[string]Opinion
	flaky    flakyTests
	// trees holds the tree of each commit that was named by its id.
	trees map[string]string
}

// Change is the work to prove.
type Change struct {
	// Old is the last commit that passed.
	Old, New string
	// Task is as the person wrote it.
	Task string
	// Paperwork lists the files whose change alone is no work, such as a ticket's spec and notes.
	Paperwork []string
	// MayBeEmpty is set where a change with no work in it is no failure, because a person did the work.
	MayBeEmpty bool
}

// Effect is what a finding does to the verdict.
type Effect string

// The effects, from the gravest.
const (
	Fails          Effect = "fails"
	NeedsJudgement Effect = "needs_judgement"
	Flagged        Effect = "flagged"
	Listed         Effect = "listed"
	Proves         Effect = "proves"
)

// Kind names a sort of finding. Logs and statements store these values.
type Kind string

// The kinds that fail. StoppedEarly needs judgement instead where tests were removed or settings changed.
const (
	CheckFailed   Kind = "check_failed"
	HiddenFailure Kind = "hidden_failure"
	StoppedEarly  Kind = "stopped_early"
	NoWork        Kind = "no_work"
	NewlyFlaky    Kind = "newly_flaky"
)

// The kinds that need judgement.
const (
	OldTestFails     Kind = "old_test_fails"
	TestRemoved      Kind = "test_removed"
	TestSkipped      Kind = "test_skipped"
	SettingsChanged  Kind = "settings_changed"
	DetectsTests     Kind = "detects_tests"
	ReportUnreadable Kind = "report_unreadable"
	OldFailures      Kind = "old_failures"
	TooLarge         Kind = "too_large"
)

// The kinds that are flagged.
const (
	PassesOnOldCode Kind = "passes_on_old_code"
	AssertsNothing  Kind = "asserts_nothing"
	FewerAssertions Kind = "fewer_assertions"
	SupportChanged  Kind = "support_changed"
	Untested        Kind = "untested"
	HardCoded       Kind = "hard_coded"
	ExitsEarly      Kind = "exits_early"
	LargeFile       Kind = "large_file"
)

// The kinds that are listed, and those that prove.
const (
	TestRenamed    Kind = "test_renamed"
	Flaky          Kind = "flaky"
	FailsOnOldCode Kind = "fails_on_old_code"
	NeedsNewCode   Kind = "needs_new_code"
)

// Finding is one thing that the runs or the diff showed.
type Finding struct {
	Kind   Kind   `json:"kind"`
	Effect Effect `json:"effect"`
	// Text is a whole sentence of Chock's own. Subjects are the tests or files that it is about, and are untrusted.
	Text     string   `json:"text"`
	Subjects []string `json:"subjects,omitempty"`
}

// Counts are the tests of one run.
type Counts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// Result is a finished proof.
type Result struct {
	Passed bool `json:"passed"`
	// Command is not masked. Tree is the git tree of the commit New.
	Command  string    `json:"command"`
	Old      string    `json:"old"`
	New      string    `json:"new"`
	Tree     string    `json:"tree"`
	Counts   Counts    `json:"counts"`
	Findings []Finding `json:"findings,omitempty"`
	// Judgement is set if any finding needed one.
	Judgement *Opinion `json:"judgement,omitempty"`
	// Check is the run of the new tests on the new code.
	Check Run `json:"-"`
}
