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
	// version identifies the flake's files as they were at the last attempt to load the shell.
	version       string
	env, programs []string
}

// shellScript prints a mark as it enters the dev shell, and another once the hook has returned. Then come the
// programs that the shell adds, an empty entry, and its environment. The hook runs here, once, and what it
// prints goes to stderr.
//
// The script lists variables by their first letter, because the bash of nixpkgs has no compgen.
// It starts no program for that, since the dev shell's PATH and libraries may suit none.
const shellScript = `chock_script=$(nix print-dev-env --no-write-lock-file "$0") || exit
chock_before=:$PATH:
exec {chock_out}>&1 >&2
printf 'entering\0' >&$chock_out
eval "$chock_script"
set +a +e +u +f -B
exec >&$chock_out
printf 'entered\0'
IFS=:
for chock_dir in $PATH; do
	[[ $chock_before == *:$chock_dir:* ]] && continue
	for chock_file in "$chock_dir"/*; do printf '%s\0' "${chock_file##*/}"; done
done
printf '\0'
for chock_letter in {A..Z} {a..z} _; do
	eval 'chock_names=("${!'$chock_letter'@}")'
	for chock_name in "${chock_names[@]}"; do
		[[ ${!chock_name@a} != *x* ]] || printf '%s=%s\0' "$chock_name" "${!chock_name}"
	done
done
exec >&2`

// The marks that shellScript prints.
const (
	enteringMark = "entering\x00"
	enteredMark  = "entered\x00"
)

// parseShell reads what shellScript printed, given how it ended.
func parseShell(out string, ended error) (programs, env []string, err error) {
	failure, failed := errors.AsType[Failure](ended)
	if out == enteringMark && (failed || ended == nil) {
		return nil, nil, Failure(strings.TrimSpace(string(failure) + "\nits shellHook ended the shell"))
	}
	if ended != nil {
		return nil, nil, ended
	}
	listing, whole := strings.CutPrefix(out, enteringMark+enteredMark)
	entries := strings.Split(strings.TrimSuffix(listing, "\x00"), "\x00")
	gap := slices.Index(entries, "")
	if !whole || gap < 0 {
		return nil, nil, Failure("bash did not list its environment")
	}
	if sandbox.Getenv(entries[gap:], "PATH") == "" {
		return nil, nil, Failure("it exports no PATH")
	}
	return entries[:gap], entries[gap+1:], nil
}

// Stale reports whether Load has work to do.
func (s *Session) Stale() bool { return s.Flake() != s.shell.version }

// ErrNoShell means that the flake has no default shell, which is no error.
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
		limited, cancel := context.WithTimeoutCause(ctx, s.Timeout,
			Failure(fmt.Sprintf("it was not built in %v (.nix.build_timeout_s)", s.Timeout)))
		defer cancel()
		out, err = s.output(limited, env, "bash", "-c", shellScript, strings.TrimSuffix(".#"+s.Shell, "#"))
		if err != nil && limited.Err() != nil {
			out = "" // the deadline ended the shell, and not the hook
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	programs, variables, err := parseShell(out, err)
	if err != nil {
		s.set(shell{version, s.shell.env, s.shell.programs})
		if s.Shell == "" && strings.Contains(err.Error(), "does not provide attribute") {
			return ErrNoShell
		}
		return err
	}
	// A call's own place and temporary folder are not the hook's to choose.
	loaded := slices.DeleteFunc(variables, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"PWD", "OLDPWD", "SHLVL", "_", "TMP", "TMPDIR", "TEMP", "TEMPDIR"}, name)
	})
	s.set(shell{version, sandbox.WithEnv(loaded, "HOME="+sandbox.Getenv(env, "HOME")), programs})
	return nil
}

func (s *Session) set(loaded shell) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shell = loaded
}

// InShell reports whether the dev shell has a program of that name.
func (s *Session) InShell(program string) bool { return slices.Contains(s.shell.programs, program) }
