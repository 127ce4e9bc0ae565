// Package git runs the git program on the host, in a way that runs nothing else:
// no hooks, no file monitor, no background maintenance.
//
// A [Repo] refuses commands that write, unless it came from [Repo.Writable]. Only package checkout does that for the
// user's repository, so every write to it is in one place.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"chock/internal/base/fault"
)

// Quiet are the arguments that keep git from starting other programs.
var Quiet = []string{
	"-c", "core.fsmonitor=", // before 2.36, "false" names a program
	"-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0",
	"-c", "maintenance.auto=false", "-c", "submodule.recurse=false", "-c", "core.quotePath=false",
	// Another session, or the user's gc, may hold a ref for a moment.
	"-c", "core.filesRefLockTimeout=5000", "-c", "core.packedRefsTimeout=5000", "-c", "reftable.lockTimeout=5000",
}

// Repo is a repository, and how to run git in it. Until it is made Writable, it refuses
// every command that could change a file, the index or a ref.
type Repo struct {
	Dir string
	// Hold, if set, stays open for as long as any git runs, even past our own death.
	Hold *os.File

	env, options []string
	ctx          context.Context
	writable     bool
	held         []*os.File
}

// Private is a repository of Chock's own, which reads none of the user's settings.
func Private(gitDir, workTree string) Repo {
	return Repo{Dir: workTree, writable: true}.WithEnv("GIT_DIR="+gitDir, "GIT_WORK_TREE="+workTree,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_COUNT=0",
		"HOME=/dev/null", "XDG_CONFIG_HOME=/dev/null", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
}

// Writable lifts the limit to harmless commands. In a person's repository, only package checkout may do that.
func (r Repo) Writable() Repo {
	r.writable = true
	return r
}

// harmless are the commands that only read, as they are used here, or that only add objects.
var harmless = []string{
	"cat-file", "check-attr", "check-ignore", "check-ref-format", "commit-tree", "config", "diff-files", "diff-index",
	"diff-tree", "for-each-ref", "grep", "hash-object", "index-pack", "log", "ls-files", "ls-remote",
	"ls-tree", "merge-base",
	"mktree", "pack-objects", "remote", "rev-list", "rev-parse", "status", "unpack-objects", "var", "version",
}

// Holding keeps one more lock for as long as any git runs, as Hold does.
func (r Repo) Holding(lock *os.File) Repo {
	r.held = append(slices.Clip(r.held), lock)
	return r
}

// WithEnv adds NAME=value entries.
func (r Repo) WithEnv(env ...string) Repo {
	r.env = slices.Concat(r.env, env)
	return r
}

// Until has git stopped when ctx ends. It is for commands that wait on the network.
func (r Repo) Until(ctx context.Context) Repo {
	r.ctx = ctx
	return r
}

// WithPatterns has paths read as git's pathspecs, where they are otherwise literal.
func (r Repo) WithPatterns() Repo { return r.WithEnv("GIT_LITERAL_PATHSPECS=0") }

// WithoutIndex is for a command that only lists how trees differ. Git would first read the whole index all the same.
func (r Repo) WithoutIndex() Repo { return r.WithEnv("GIT_INDEX_FILE=") }

// WithConfig adds key=value settings.
func (r Repo) WithConfig(settings ...string) Repo {
	for _, s := range settings {
		r.options = append(slices.Clip(r.options), "-c", s)
	}
	return r
}

// Error is a git command that failed.
type Error struct {
	Command string
	Code    int
	Stderr  string
}

func (e *Error) Error() string {
	return fmt.Sprintf("git %s failed (exit status %d): %s", e.Command, e.Code, e.Message())
}

// Message is git's own message, on one line.
func (e *Error) Message() string { return strings.Join(strings.Fields(e.Stderr), " ") }

// inherited are the GIT_ variables that say who the user is and where their
// settings are. The rest, as a hook sets them, would point git somewhere else.
var inherited = []string{
	"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "GIT_EXEC_PATH",
	"GIT_CEILING_DIRECTORIES",
	"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_COUNT",
	"GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_",
	"GIT_SSH", "GIT_ASKPASS", "GIT_SSL_", "GIT_PROXY_",
}

func environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "GIT_") && !slices.ContainsFunc(inherited,
			func(name string) bool { return strings.HasPrefix(entry, name) })
	})
	return append(env, "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_EDITOR=true",
		"GIT_LITERAL_PATHSPECS=1", "GIT_NO_REPLACE_OBJECTS=1")
}

// Stream runs git between a reader and a writer, either of which may be nil.
func (r Repo) Stream(stdin io.Reader, stdout io.Writer, args ...string) error {
	if !r.writable && !slices.Contains(harmless, args[0]) {
		return fmt.Errorf("git %s was not run, because only package checkout may change %s", args[0], r.Dir)
	}
	if err := fault.Step("git " + args[0]); err != nil {
		return &Error{Command: args[0], Code: 128, Stderr: err.Error()}
	}
	var stderr bytes.Buffer
	ctx := cmp.Or(r.ctx, context.Background())
	cmd := exec.CommandContext(ctx, "git", slices.Concat(Quiet, r.options, args)...)
	cmd.Cancel = func() error { return terminate(cmd.Process) }
	if r.ctx != nil {
		cmd.WaitDelay = 2 * time.Second // a shared ssh connection keeps git's pipes open
	}
	cmd.Dir = r.Dir
	cmd.Env = append(environment(), r.env...)
	cmd.Stdin = stdin
	cmd.Stdout = stdout
	cmd.Stderr = &stderr
	// In its own session, git finishes what it has begun even after Ctrl-C.
	cmd.SysProcAttr = Detached()
	cmd.ExtraFiles = slices.Clip(r.held)
	if r.Hold != nil {
		cmd.ExtraFiles = append(cmd.ExtraFiles, r.Hold)
	}
	err := cmd.Run()
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	} else if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &Error{Command: args[0], Code: exit.ExitCode(), Stderr: r.explain(stderr.String())}
	}
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("git is not on PATH; install git 2.32 or later")
	}
	// If the folder cannot be entered, the error names git's own file.
	if cmd.Process == nil && r.Dir != "" {
		if _, dirErr := os.Stat(r.Dir); errors.Is(dirErr, os.ErrNotExist) {
			return fmt.Errorf("git cannot run in %s: %w; if that folder was moved or removed, put it back",
				r.Dir, os.ErrNotExist)
		}
	}
	return err
}

// explain adds the cause that git leaves out when it cannot write a file because the disk is full.
func (r Repo) explain(stderr string) string {
	if !strings.Contains(stderr, "write") || !diskIsFull(r.Dir) {
		return stderr
	}
	first, _, _ := strings.Cut(stderr, "\n")
	return first + ": " + syscall.ENOSPC.Error()
}

// Setting is one entry of git's configuration.
type Setting struct {
	Key, Value string
	// File holds the entry, and may be relative to the repository's Dir. It is "" for one from the environment.
	File string
}

// UserConfig lists the settings in force, without those that this package itself adds.
func (r Repo) UserConfig() (entries []Setting, _ error) {
	out, err := r.Run("config", "--list", "--show-origin", "-z")
	for pair := range slices.Chunk(SplitZ(out), 2) {
		key, value, hasValue := strings.Cut(pair[len(pair)-1], "\n")
		if !hasValue {
			value = "true"
		}
		entry := Setting{Key: key, Value: value}
		if file, inFile := strings.CutPrefix(pair[0], "file:"); inFile {
			entry.File = file
		}
		entries = append(entries, entry)
	}
	return entries[:max(len(entries)-(len(Quiet)+len(r.options))/2, 0)], err // -c settings come last
}

// Input runs git with text on its input, and returns its output without the last newline.
func (r Repo) Input(stdin string, args ...string) (string, error) {
	var stdout strings.Builder
	var in io.Reader
	if stdin != "" {
		in = strings.NewReader(stdin)
	}
	err := r.Stream(in, &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// Run is Input with none.
func (r Repo) Run(args ...string) (string, error) { return r.Input("", args...) }

// Maybe is Run for commands that answer "no" or "none" with exit status 1.
func (r Repo) Maybe(args ...string) (out string, yes bool, err error) {
	out, err = r.Run(args...)
	if failed, ok := errors.AsType[*Error](err); ok && failed.Code == 1 {
		return "", false, nil
	}
	return out, err == nil, err
}
