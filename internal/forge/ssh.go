package forge

import (
	"context"
	"net/netip"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"

	"chock/internal/base/git"
	"chock/internal/base/text"
)

// sshLogin is the part of a remote's address that ssh's settings can match, as it was written.
type sshLogin struct{ user, host, port string }

// plainName can be neither an option nor shell syntax, which ssh may put into the command of a `Match exec`.
var plainName = regexp.MustCompile(`^\w[\w.-]*$`)

// Resolve returns the remote with the host that ssh would connect to, as github.com for git@github.com-work:a/b.
// It stays as written if ssh cannot say. The repository's settings name the ssh command.
func (r Remote) Resolve(ctx context.Context, repo git.Repo) Remote {
	if host := publicHost(r.Host); host != "" { // ssh may reach it through a tunnel, but its API is where it always is
		r.Host = host
		return r
	}
	host := strings.TrimPrefix(r.login.hostName(ctx, repo), "ssh.")
	if public := publicHost(host); public != "" {
		host = public
	} else if host == "" || isMachineBehind(host, r.Host) {
		return r
	}
	r.alias = r.Host
	r.Host = host
	return r
}

// publicHost returns the forge's own name for a host of a public forge, and else "".
func publicHost(host string) string {
	switch {
	case host == "github.com", host == "gitlab.com", strings.HasSuffix(host, ".ghe.com"):
		return host
	case host == "altssh.gitlab.com":
		return "gitlab.com"
	}
	return ""
}

// isMachineBehind reports whether ssh's host is only the way to a forge whose real name was written: an address, a
// bare name, or a neighbour in the same domain. The API and its certificate then go by the written name.
func isMachineBehind(host, written string) bool {
	_, writtenDomain, qualified := strings.Cut(written, ".")
	if !qualified {
		return false
	}
	_, domain, _ := strings.Cut(host, ".")
	_, err := netip.ParseAddr(host)
	return err == nil || domain == "" || domain == writtenDomain && strings.Contains(domain, ".")
}

// hostName asks `ssh -G`, which prints the settings for a host and makes no connection. It returns "" if that fails.
func (l sshLogin) hostName(ctx context.Context, repo git.Repo) string {
	if !plainName.MatchString(l.host) || l.user != "" && !plainName.MatchString(l.user) {
		return ""
	}
	command := sshCommand(repo)
	if command == "" {
		return ""
	}
	args := []string{"-c", command + ` "$@"`, "ssh", "-G"}
	if l.user != "" {
		args = append(args, "-l", l.user)
	}
	if l.port != "" {
		args = append(args, "-p", l.port)
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", append(args, "--", l.host)...)
	cmd.Dir = repo.Dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // as for a push, there is no terminal to ask at
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err != nil {
		return ""
	}
	for line := range strings.Lines(string(out)) {
		name, found := strings.CutPrefix(strings.TrimSpace(line), "hostname ")
		if found && plainName.MatchString(name) {
			return strings.ToLower(strings.TrimSuffix(name, "."))
		}
	}
	return ""
}

// sshCommand is the shell command with which git would push, or "" if git was told that it is not OpenSSH.
func sshCommand(repo git.Repo) string {
	setting := func(variable, key string) string {
		if value := os.Getenv(variable); value != "" {
			return value
		}
		value, _ := repo.Run("config", "--get", key) // it fails for a key that is not set
		return value
	}
	if variant := setting("GIT_SSH_VARIANT", "ssh.variant"); variant != "" && variant != "auto" && variant != "ssh" {
		return ""
	}
	if command := setting("GIT_SSH_COMMAND", "core.sshCommand"); command != "" {
		return command
	}
	if program := os.Getenv("GIT_SSH"); program != "" {
		return text.ShellWord(program)
	}
	return "ssh"
}
