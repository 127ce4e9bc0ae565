package tool

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"

	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/sandbox"
	"chock/internal/sandbox/fileop"
	"chock/internal/sessionlog"
)

// KnownFiles is the version of each file that the agent last saw, folded from the log.
type KnownFiles struct{ versions map[string]string }

// Fold takes in one event.
func (k *KnownFiles) Fold(e sessionlog.Event) {
	if r, ok := e.Body.(sessionlog.ToolResult); ok && r.File != nil {
		if k.versions == nil {
			k.versions = map[string]string{}
		}
		k.versions[r.File.Path] = r.File.Version
	}
}

// inProject turns a path into one from the project's root. It only catches
// mistakes: what a link leads to is the sandbox's business.
func inProject(root, path string) (string, error) {
	whole := filepath.Clean(path)
	if !filepath.IsAbs(path) {
		whole = filepath.Join(root, path)
	}
	if !text.Within(whole, root) {
		return "", callErrorf("%s is outside the project. Give a path relative to %s.", text.Truncate(path, 200), root)
	}
	return filepath.Rel(root, whole)
}

// locate returns a path from the project's root, or an absolute one for a place outside it.
// The sandbox decides what can be reached there, as it does for a command.
func (b *Executor) locate(path string) string {
	if rest, inHome := strings.CutPrefix(path+"/", "~/"); inHome {
		path = filepath.Join("/", sandbox.Getenv(b.Env, "HOME"), rest)
	}
	if relative, err := inProject(b.Root, path); err == nil {
		return relative
	}
	return filepath.Clean(text.Resolve(b.Root, path))
}

// runFileOp has a fresh sandbox perform a file operation on path.
func (b *Executor) runFileOp(ctx context.Context, path string, req fileop.Request) (Result, error) {
	outside := filepath.IsAbs(path)
	if why := b.Denied(path); why != "" && !outside {
		return Result{}, callErrorf("%s %s, so you can neither read nor change it.", text.Truncate(path, 200), why)
	}
	var in, out bytes.Buffer
	if err := gob.NewEncoder(&in).Encode(req); err != nil {
		return Result{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, defaultTimeout,
		callErrorf("The call was stopped after %v. Narrow it.", defaultTimeout))
	defer cancel()
	status, err := b.Sandbox.Run(ctx, sandbox.Command{Dir: b.Root, Env: b.Env, Stdin: &in, Stdout: &out})
	switch {
	case errors.Is(err, sandbox.ErrCallDied):
		return Result{}, callErrorf("The call failed: %v.", err)
	case err != nil:
		return Result{}, err
	case status.Limit != "":
		return Result{}, callError(b.limitWords(status.Limit))
	case !status.OK():
		return Result{}, callErrorf("The call failed: %s.", status.NotStarted)
	}
	var done fileop.Result
	if err := gob.NewDecoder(&out).Decode(&done); err != nil {
		return Result{}, fmt.Errorf("the sandbox's answer cannot be read: %w", err)
	}
	result := Result{Text: done.Text, IsError: done.Failed}
	if done.Failed && strings.Contains(done.Text, syscall.EFBIG.Error()) {
		result.Text += "\n" + b.limitWords(sandbox.FileLimit)
	}
	if outside && !done.Failed && (req.Write != nil || req.Edit != nil) {
		result.Text += "\nThis file is outside the project, so it stays in the sandbox, and the person does not get it."
	}
	if req.Fetch != nil && !done.Failed {
		result.Image = &chat.Image{Data: done.Data}
	}
	if done.Version != "" {
		result.File = &sessionlog.FileVersion{Path: path, Version: done.Version, Written: req.Read == nil}
	}
	return result, nil
}
