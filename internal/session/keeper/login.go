package keeper

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"os/exec"
	"strings"
	"time"
)

// takeLoginEnvironment gives this process the variables that the user's profile sets. A command that ssh runs has
// none of them, so the toolchains under the home folder would be missing from its PATH.
// A profile that fails or hangs changes nothing, since the system's own programs are found without it.
func takeLoginEnvironment(ctx context.Context) {
	const mark = "chock-environment"
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-l", "-c", "echo "+mark+"; env -0")
	cmd.Dir = os.Getenv("HOME")
	cmd.WaitDelay = 50 * time.Millisecond // a profile may start a program that keeps the pipe
	out, _ := cmd.Output()
	_, listed, _ := bytes.Cut(out, []byte(mark+"\n"))
	entries := strings.Split(string(listed), "\x00")
	for _, entry := range entries[:len(entries)-1] {
		if name, value, _ := strings.Cut(entry, "="); name != "PWD" {
			_ = os.Setenv(name, value) // one with no name is of no use
		}
	}
}
