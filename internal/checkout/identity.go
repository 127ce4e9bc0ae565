package checkout

import (
	"os"
	"os/user"
	"slices"

	"chock/internal/base/release"
	"chock/internal/base/text"
	"chock/internal/protocol"
	"chock/internal/sessionlog"
)

// RunIdentity describes a run that this process's user begins at a commit. It starts no program.
func (s Settings) RunIdentity(commit string) sessionlog.Identity {
	return sessionlog.Identity{
		Person:  s.person(),
		Version: release.Version(),
		Remote:  text.Valid(s.origin()),
		Commit:  commit,
	}
}

func (s Settings) person() sessionlog.Person {
	login := protocol.UserName()
	if account, err := user.Current(); err == nil { // sudo and su may leave another name in the environment
		login = account.Username
	}
	_, email := s.Identity()
	if email == fallbackEmail {
		email = ""
	}
	machine, _ := os.Hostname() // a run does not stop for want of one
	return sessionlog.Person{Login: text.Valid(login), Email: text.Valid(email), Machine: text.Valid(machine)}
}

// origin returns the address of the remote with that name, or else of the first one.
func (s Settings) origin() string {
	remotes := s.Remotes()
	if len(remotes) == 0 {
		return ""
	}
	named := slices.IndexFunc(remotes, func(r Remote) bool { return r.Name == "origin" })
	return remotes[max(named, 0)].URL
}
