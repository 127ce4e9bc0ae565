package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"chock/internal/base/text"
	"chock/internal/sandbox"
)

// Hook is a git hook of the person's, to be run in the agent's sandbox.
type Hook struct {
	// Script is its path in the sandbox.
	Script string
	Args   []string
	Input  string
	// Files, if set, are the script and those beside it, by their paths in the folder that the sandbox can read.
	// They are sent only to another machine.
	Files map[string]HookFile
}

// HookFile is one of a hook's files.
type HookFile struct {
	Content []byte
	Mode    fs.FileMode
}

// runPrePush runs the project's own copy of its pre-push hook in the sandbox, and returns the output if it refuses.
func (rm Remotes) runPrePush(ctx context.Context, out *Outgoing) (refusal string, _ error) {
	hooks, err := rm.w.Project.Hooks()
	if err != nil {
		return "", err
	}
	before := cmp.Or(out.Tip, strings.Repeat("0", len(out.Head)))
	hook := Hook{
		Args:  []string{out.Remote.Name, out.Remote.URL},
		Input: fmt.Sprintf("%s %s %[1]s %[3]s\n", branchPrefix+out.Branch, out.Head, before),
	}
	if hook.Script, err = rm.w.shareScript(filepath.Join(string(hooks), "pre-push")); err != nil {
		return "", err
	}
	if rm.w.Distant == nil {
		return rm.w.RunHook(ctx, hook)
	}
	defer os.RemoveAll(rm.w.shared())
	if hook.Files, err = readHookFiles(os.DirFS(rm.w.shared())); err != nil {
		return "", err
	}
	refusal, err = rm.w.Distant.RunHook(ctx, hook)
	return text.Escape(text.Cut(refusal, 5000)), err
}

func readHookFiles(dir fs.FS) (map[string]HookFile, error) {
	const most = 8 << 20
	files := map[string]HookFile{}
	var size int64
	return files, fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		size += info.Size()
		if size > most {
			return fmt.Errorf("the folder of your git hooks has over %s, which is too much to send to the host; "+
				"move the hooks to a folder of their own", text.Size(most))
		}
		content, err := fs.ReadFile(dir, path)
		files[path] = HookFile{Content: content, Mode: info.Mode().Perm()}
		return err
	})
}

// RunHook runs a hook in the sandbox, and returns the output if it refuses.
func (w *Workspace) RunHook(ctx context.Context, hook Hook) (refusal string, _ error) {
	if err := w.shareHookFiles(hook.Files); err != nil {
		return "", err
	}
	output := &Patch{}
	ctx, cancel := context.WithTimeoutCause(ctx, 30*time.Minute, errors.New("it did not finish in 30 minutes"))
	defer cancel()
	status, err := w.box.Run(ctx, sandbox.Command{
		Argv:   append([]string{"sh", "-c", `exec "$0" "$@" 2>&1`, hook.Script}, hook.Args...),
		Dir:    w.Project.Root,
		Env:    w.env,
		Stdin:  strings.NewReader(hook.Input),
		Stdout: output,
	})
	if err != nil || status.OK() {
		return "", err
	}
	return cmp.Or(text.Cut(output.String(), 4000), "it printed nothing"), nil
}

func (w *Workspace) shareHookFiles(files map[string]HookFile) error {
	root, err := os.OpenRoot(w.shared())
	if err != nil {
		return err
	}
	defer root.Close()
	for path, file := range files {
		_ = root.Remove(path) // an earlier copy would keep its mode
		if err := root.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := root.WriteFile(path, file.Content, file.Mode.Perm()); err != nil {
			return err
		}
	}
	return nil
}
