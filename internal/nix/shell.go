package nix

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chock/internal/sandbox"
)

// shell is what loading a dev shell gave.
type shell struct {
	// version is that of the flake when it was last tried.
	version       string
	env, programs []string
}

// shellScript prints the programs that the shell adds, an empty entry, and then its environment.
// The hook runs here, once, and what it prints goes to stderr.
const shellScript = `script=$(nix print-dev-env --no-write-lock-file "$0") || exit
chock_before=:$PATH:
exec 9>&1 >&2
eval "$script"
set +e +u +f
IFS=:
for chock_dir in $PATH; do
	[[ $chock_before == *:$chock_dir:* ]] || for chock_file in "$chock_dir"/*; do printf '%s\0' "${chock_file##*/}"; done
done >&9
printf '\0' >&9
for chock_name in $(compgen -e | { while read -r n; do printf '%s:' "$n"; done; }); do printf '%s=%s\0' "$chock_name" "${!chock_name}"; done >&9`

// Stale reports whether Load has work to do.
func (s *Session) Stale() bool { return s.Flake() != s.shell.version }

// ErrNoShell means that the flake has no default shell, which is no fault.
var ErrNoShell = errors.New("the flake has no dev shell")

// Load evaluates the dev shell. After a Failure, commands keep the environment that they had.
func (s *Session) Load(ctx context.Context) error {
	version := s.Flake()
	if version == "" {
		s.set(shell{})
		return nil
	}
	env, err := s.Prepare(ctx)
	var out string
	if err == nil {
		limited, cancel := context.WithTimeoutCause(ctx, s.Timeout, Failure(fmt.Sprintf("it was not built in %v (.nix.build_timeout_s)", s.Timeout)))
		defer cancel()
		out, err = s.output(limited, env, "bash", "-c", shellScript, strings.TrimSuffix(".#"+s.Shell, "#"))
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	entries := strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
	gap := slices.Index(entries, "")
	if err == nil && (gap < 0 || variable(entries[gap:], "PATH") == "") {
		err = Failure("its shellHook ended the shell")
	}
	if err != nil {
		s.set(shell{version, s.shell.env, s.shell.programs})
		if s.Shell == "" && strings.Contains(err.Error(), "does not provide attribute") {
			return ErrNoShell
		}
		return err
	}
	// A call's own place and temporary folder are not the hook's to choose.
	loaded := slices.DeleteFunc(entries[gap+1:], func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"PWD", "OLDPWD", "SHLVL", "_", "TMP", "TMPDIR", "TEMP", "TEMPDIR"}, name)
	})
	s.set(shell{version, sandbox.WithEnv(loaded, "HOME="+variable(env, "HOME")), entries[:gap]})
	return nil
}

func (s *Session) set(loaded shell) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shell = loaded
}

// InShell reports whether the dev shell has a program of that name.
func (s *Session) InShell(program string) bool { return slices.Contains(s.shell.programs, program) }
