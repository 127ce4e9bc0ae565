package shell

import (
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	for _, line := range []string{
		"a | b && c", `bash -c "eval 'env x'"`, "timeout", "xargs -I", "cat <<E\n$(x)\nE",
		"x {1..99999999}", "cd", "find -exec",
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		parsed, _ := Parse(line)
		for _, c := range parsed.Commands {
			if len(c.Argv) == 0 || c.Argv[0] == Unknown {
				t.Fatalf("%q gives a command with no program", line)
			}
		}
	})
}

func TestShellsInsideShellsAreFollowedOnlySoFar(t *testing.T) {
	for depth, opaque := range map[int]bool{3: false, 5000: true} {
		line, err := Parse(strings.Repeat("eval ", depth) + "git push")
		if err != nil || line.Opaque != opaque || (len(line.Commands) == 1) == opaque {
			t.Errorf("at depth %d: %+v, %v", depth, line, err)
		}
	}
}
