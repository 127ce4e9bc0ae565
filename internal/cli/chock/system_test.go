package chock

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestWithoutASandboxOnlyItsCommandsAreRefused(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Chdir(t.TempDir())
	for line, want := range map[string]int{
		"exec --check x -- true":  1,
		"workspace":               1,
		"doctor --json":           1,
		"sessions replay X":       1,
		"sessions":                0,
		"policy explain git.push": 0,
		"trust":                   0,
	} {
		a := &app{}
		code := a.Run(func() *cobra.Command {
			root := a.root()
			a.refuseSandboxCommands(root)
			return root
		}, strings.Fields(line))
		if code != want {
			t.Errorf("chock %s exited %d, want %d", line, code, want)
		}
	}
	for _, name := range sandboxCommands {
		if cmd, rest, err := Commands().Find(strings.Fields(name)); err != nil || len(rest) > 0 || !cmd.HasParent() {
			t.Errorf("there is no command %q", name)
		}
	}
}
