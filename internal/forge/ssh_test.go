package forge

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"chock/internal/base/git"
)

const sshSettings = `
Host github.com-work work Upper
	HostName github.com
Host github.com-443
	HostName ssh.github.com
	Port 443
Host lab
	HostName altssh.gitlab.com
Host gitlab-work
	HostName git.corp.example
Host github.com-corp
	HostName github.corp.example
Host github.com gitlab.tunnel.example
	HostName 127.0.0.1
Host gitlab.corp.example
	HostName shell.corp.example
Match originalhost shared user lab
	HostName gitlab.com
`

// repoWithSSH is a repository whose core.sshCommand is the real ssh, reading only sshSettings.
func repoWithSSH(t *testing.T) git.Repo {
	if _, err := exec.LookPath("ssh"); err != nil && os.Getenv("CHOCK_TEST_ALL") == "" {
		t.Skip(err)
	}
	for _, name := range []string{"GIT_SSH", "GIT_SSH_COMMAND", "GIT_SSH_VARIANT"} {
		t.Setenv(name, "")
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	repo := git.Repo{Dir: t.TempDir()}.Writable()
	if err := os.WriteFile(filepath.Join(repo.Dir, "ssh settings"), []byte(sshSettings), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"init"}, {"config", "core.sshCommand", "ssh -F 'ssh settings'"}} {
		if _, err := repo.Run(args...); err != nil {
			t.Fatal(err)
		}
	}
	return repo
}

func TestAnSSHAliasIsResolved(t *testing.T) {
	repo := repoWithSSH(t)
	const gitHub, gitLab = "github https://api.github.com/", "gitlab https://gitlab.com/api/v4/"
	for address, want := range map[string]string{
		"git@github.com-work:acme/shop":             gitHub,
		"ssh://git@github.com-work:22/acme/shop":    gitHub,
		"work:acme/shop.git":                        gitHub,
		"Upper:acme/shop":                           gitHub,
		"git@github.com-443:acme/shop":              gitHub,
		"git@github.com:acme/shop":                  gitHub,
		"git@lab:acme/shop":                         gitLab,
		"lab@shared:acme/shop":                      gitLab,
		"ssh://git@altssh.gitlab.com:443/acme/shop": gitLab,
		"git@gitlab-work:acme/shop":                 "gitlab https://git.corp.example/api/v4/",
		"git@github.com-corp:acme/shop":             "github https://github.corp.example/api/v3/",
		"git@gitlab.tunnel.example:acme/shop":       "gitlab https://gitlab.tunnel.example/api/v4/",
		"git@gitlab.corp.example:acme/shop":         "gitlab https://gitlab.corp.example/api/v4/",
		"git@github.other.example:acme/shop":        "github https://github.other.example/api/v3/",
		"https://github.com-work/acme/shop":         "github https://github.com-work/api/v3/",
	} {
		p, err := Locate(ParseRemote(address).Resolve(t.Context(), repo), "", "")
		if got := fmt.Sprint(p.Kind, " ", p.API); err != nil || got != want || p.Path != "acme/shop" {
			t.Errorf("%s: %s %s, %v", address, got, p.Path, err)
		}
	}
}

func TestTheEnvironmentsSSHCommandWins(t *testing.T) {
	repo := repoWithSSH(t)
	for command, want := range map[string]string{"ssh -F none -o HostName=gitlab.com": "gitlab.com", "false": "work"} {
		t.Setenv("GIT_SSH_COMMAND", command)
		if got := ParseRemote("work:acme/shop").Resolve(t.Context(), repo).Host; got != want {
			t.Errorf("%s: got %s, want %s", command, got, want)
		}
	}
}

func TestAnOddHostOrUserNeverReachesSSH(t *testing.T) {
	repo := repoWithSSH(t)
	t.Setenv("GIT_SSH_COMMAND", "touch ran; ssh -F none")
	for address, runs := range map[string]bool{
		"git@work:a/b": true, "-Elog:a/b": false, "git@-Elog:a/b": false, "ssh://-Elog/a/b": false,
		"-Elog@work:a/b": false, "git@$(true):a/b": false, "git@a b:a/b": false,
	} {
		ParseRemote(address).Resolve(t.Context(), repo)
		if ran := os.Remove(filepath.Join(repo.Dir, "ran")) == nil; ran != runs {
			t.Errorf("%s: ssh ran: %t", address, ran)
		}
	}
}
