package link

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"chock/internal/base/text"
	"chock/internal/config"
)

// greeting is what a host says of itself.
type greeting struct {
	system, machine string
	// version is "" if the host has no chock.
	version string
}

// parseGreeting reads the output of `uname -sm` and `chock version`, as in "Linux x86_64 chock version 1.2.0".
func parseGreeting(line string) greeting {
	uname, version, _ := strings.Cut(text.Line(text.Truncate(line, 200)), "chock version ")
	system, machine, _ := strings.Cut(strings.TrimSpace(uname), " ")
	return greeting{system: system, machine: machine, version: version}
}

// arch returns Go's name for the host's processor, or "" if Chock is not built for it.
func (g greeting) arch() string {
	switch g.machine {
	case "x86_64":
		return "amd64"
	case "aarch64", "arm64":
		return "arm64"
	}
	return ""
}

func (g greeting) check(host config.Host, version string) error {
	switch {
	case g.system != "Linux" || g.arch() == "":
		return fmt.Errorf("%s runs %s on %s, and a session needs Linux on x86-64 or arm64; name another host",
			host, g.system, g.machine)
	case g.version == "":
		return fmt.Errorf("%s has no chock\n%s", host, g.howToInstall(host, version))
	case g.version != version:
		return fmt.Errorf("%s has chock %s, and this machine has %s; both must run the same version\n%s",
			host, g.version, version, g.howToInstall(host, version))
	}
	return nil
}

// howToInstall gives the command that puts this version on the host, where it comes before any other on the PATH.
func (g greeting) howToInstall(host config.Host, version string) string {
	receive := fmt.Sprintf("ssh -T %s 'mkdir -p .local/bin && cat >.local/bin/chock.new && "+
		"chmod +x .local/bin/chock.new && mv .local/bin/chock.new .local/bin/chock'", text.ShellWord(string(host)))
	if self, err := os.Executable(); err == nil && runtime.GOOS == "linux" && runtime.GOARCH == g.arch() {
		return fmt.Sprintf("to install this version there, run:\n%s <%s", receive, text.ShellWord(self))
	}
	if strings.ContainsAny(version, "(+") || strings.HasPrefix(version, "v") { // Go's own versions: no release made it
		return fmt.Sprintf("to install this version there, run this in the clone that you built it from:\n"+
			"CGO_ENABLED=0 GOOS=linux GOARCH=%s go build -o bin/chock-linux ./cmd/chock && %s <bin/chock-linux",
			g.arch(), receive)
	}
	return fmt.Sprintf("to install this version there, download the release's archive for Linux, and run:\n"+
		"tar -xzOf chock_%s_linux_%s.tar.gz chock | %s", version, g.arch(), receive)
}
