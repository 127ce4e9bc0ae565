package nix

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/sandbox/toolchain"
)

// Provide realises a package of the user's nixpkgs on the host, and returns its outputs.
// A link in roots keeps them from the garbage collector.
func (s *Session) Provide(ctx context.Context, name config.NixName, roots string) ([]string, error) {
	if err := name.Check(); err != nil {
		return nil, Failure(err.Error())
	}
	if err := os.MkdirAll(roots, 0o700); err != nil {
		return nil, Failure(err.Error())
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout,
		Failure(fmt.Sprintf("the build did not end in %v (.nix.build_timeout_s), and was stopped", s.Timeout)))
	defer cancel()
	args := []string{
		"--extra-experimental-features", "nix-command flakes", "build", "--json", "--no-write-lock-file", "--out-link",
		filepath.Join(roots, string(name)),
	}
	if s.Root != "/" {
		args = append(args, "--store", s.Root)
	}
	cmd := exec.CommandContext(ctx, "nix", append(args, "nixpkgs#"+string(name))...)
	stdout := &text.Last{Limit: 1 << 20}
	stderr := &text.Last{Limit: 4 << 10}
	cmd.Dir = roots
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	// On an interrupt, nix stops its builders, which a kill could leave behind.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGINT) }
	cmd.WaitDelay = 5 * time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
	runtime.LockOSThread() // the death that the signal follows is the thread's
	err := cmd.Run()
	runtime.UnlockOSThread()
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return nil, Failure(cmp.Or(strings.TrimSpace(CleanOutput(stderr.String())), err.Error()))
	}
	var built []struct{ Outputs map[string]string }
	if json.Unmarshal([]byte(stdout.String()), &built) != nil || len(built) == 0 {
		return nil, Failure("nix did not say what it built")
	}
	paths := slices.Sorted(maps.Values(built[0].Outputs))
	if len(paths) == 0 || slices.ContainsFunc(paths,
		func(path string) bool { return filepath.Dir(path) != toolchain.NixStore }) {
		return nil, Failure("its outputs are not in " + toolchain.NixStore)
	}
	return paths, nil
}

// Programs lists what store paths put on PATH.
func (s *Session) Programs(ctx context.Context, paths []string) ([]string, error) {
	const script = `for path; do for file in "$path"/bin/*; do [ ! -e "$file" ] || echo "${file##*/}"; done; done`
	out, err := s.output(ctx, s.Base, append([]string{"sh", "-c", script, "sh"}, paths...)...)
	return strings.Fields(out), err
}

// Has reports whether the host's store still holds a path.
func (s *Session) Has(path string) bool {
	_, err := os.Lstat(filepath.Join(s.Root, path))
	return err == nil
}
