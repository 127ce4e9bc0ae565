package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"chock/internal/base/text"
	"chock/internal/chalk/chalkconf"
	"chock/internal/config"
	"chock/internal/session/workbench"
	"chock/internal/workspace"
)

// Gate fails unless a ticket's checkpoints are all ticked and the rubric is green, both on the files as they are.
// OnHost runs the rubric with no sandbox, for a CI job that is thrown away.
func (r *Repo) Gate(ctx context.Context, name Name, onHost bool) error {
	settings, err := r.Settings()
	if err != nil {
		return err
	}
	if err := settings.NeedRubric(); err != nil {
		return notReady(err)
	}
	r.Out.SetPrefix("[" + string(name) + "] ")
	spec, err := r.files().specOnDisk(name)
	if err != nil {
		return fmt.Errorf("the gate fails: %s", err.Error())
	}
	if open := spec.Open(); len(open) > 0 {
		return fmt.Errorf("the gate fails, with %s open:\n%s",
			text.Count(len(open), "checkpoint"), text.Cut(bullets(open), 4000))
	}
	var result grade
	if onHost {
		result, err = r.gradeOnHost(ctx, settings)
	} else {
		result, err = r.gradeHere(ctx, settings, nil)
	}
	if err != nil {
		return err
	}
	if !result.green() {
		return fmt.Errorf("the gate fails: %s\n%s",
			result.reason(), strings.TrimSpace(result.meaning()+"\n"+result.tail))
	}
	r.Out.Info("the gate passes: every checkpoint is ticked, and the rubric is green" + counted(result))
	return nil
}

// gradeHere runs the set-up and the rubric in the sandbox, on the worktree's files.
// Look, if set, sees the workbench first.
func (r *Repo) gradeHere(
	ctx context.Context, settings chalkconf.Settings, look func(*workbench.Workbench),
) (result grade, _ error) {
	head, branch, err := r.Here.Head()
	if head == "" {
		return result, cmp.Or(err, notReadyf("the repository has no commit yet; make one"))
	}
	if err := r.claimState(); err != nil {
		return result, err
	}
	folder := Folder(filepath.Join(r.state, "trial"))
	// The folder is shared, so that killed commands leave at most one workbench behind.
	lock, err := folder.lock(settings.RubricTimeout)
	if err != nil {
		return result, err
	}
	defer lock.Close()
	if err := workspace.RemoveAll(folder.path(deskFolder)); err != nil {
		return result, err
	}
	bench, err := r.newBench(ctx, settings, folder.path(deskFolder), config.ProjectKey(string(folder)),
		workspace.Origin{Base: head, Branch: branch})
	if err != nil {
		return result, err
	}
	defer bench.Remove() //nolint:errcheck // the next command clears it
	if look != nil {
		look(bench)
	}
	dirty, err := bench.Keep(func() (string, error) { return bench.Project.Snapshot(head) })
	if err != nil {
		return result, err
	}
	g := grader{desk: bench, settings: settings, folder: folder, screen: &screen{voice: r.Out}}
	return g.base(ctx, cmp.Or(dirty, head))
}

func (r *Repo) gradeOnHost(ctx context.Context, settings chalkconf.Settings) (result grade, err error) {
	for _, command := range []string{settings.SetupCmd, settings.TestCmd} {
		if command == "" || !result.green() {
			continue
		}
		r.Out.Info("running: " + text.Flatten(command, 200))
		limited, cancel := context.WithTimeout(ctx, settings.RubricTimeout)
		cmd := exec.CommandContext(limited, "bash", "-c", command)
		cmd.Dir = r.Here.Root
		cmd.Stdout = os.Stdout
		cmd.Stderr = os.Stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		err = cmd.Run()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			result.code = exit.ExitCode()
			err = nil
			if result.code < 0 {
				result.code = 128 + int(exit.Sys().(syscall.WaitStatus).Signal())
			}
			if limited.Err() != nil {
				result.timeout = settings.RubricTimeout
			}
		}
		cancel()
		if err != nil || ctx.Err() != nil {
			return result, cmp.Or(context.Cause(ctx), err)
		}
		if !result.green() && command != settings.TestCmd {
			return result, notReadyf("%s; fix CHALK_SETUP_CMD", result.ofSetUp())
		}
	}
	return result, nil
}
