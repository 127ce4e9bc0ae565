package tool

import (
	"slices"
	"strings"
	"testing"
)

func actionsOf(t *testing.T, c command) []string {
	t.Helper()
	c.Cwd = "sub"
	actions, err := c.names("/p", func(string) bool { return false })
	if err != nil {
		t.Fatal(err)
	}
	return actions
}

func TestALineHasTheActionsOfItsArgv(t *testing.T) {
	for line, want := range map[string]string{
		"go test":                       "exec.path.go",
		"/usr/bin/go test":              "exec.path.go",
		"./run.sh":                      "exec.workspace.sub/run.sh",
		"../bin/../run.sh":              "exec.workspace.run.sh",
		"/p/bin/tool":                   "exec.workspace.bin/tool",
		"/project2/tool":                "exec.path.tool",
		"git --version":                 "exec.path.git",
		"git -c a=b -C push --bare log": "exec.path.git git.log",
		"/usr/bin/git push":             "exec.path.git git.push",
		"sh script.sh":                  "exec.path.sh",
	} {
		for _, c := range []command{{Argv: strings.Fields(line)}, {Line: line}} {
			if got := actionsOf(t, c); !slices.Equal(got, strings.Fields(want)) {
				t.Errorf("%+v: got %q", c, got)
			}
		}
	}
}

func TestEachCommandOfALineIsAnAction(t *testing.T) {
	for line, want := range map[string]string{
		"go vet && go test 2>&1 | tail -5":            "exec.path.go exec.path.tail",
		`A=1 'gi'"t" \push`:                           "exec.path.git git.push",
		`echo "$(git fetch)" <(terraform)`:            "exec.path.echo exec.path.git git.fetch exec.path.terraform",
		"cat <<E\n`git pull`\nE":                      "exec.path.cat exec.path.git git.pull",
		"cat <<'E'\n$(git pull)\nE":                   "exec.path.cat",
		"for f in *; do if x; then y; fi; done":       "exec.path.x exec.path.y",
		"cd ../bin && ./run.sh":                       "exec.workspace.bin/run.sh",
		"(cd /p; ./a); ./b":                           "exec.workspace.a exec.workspace.sub/b",
		"bash -euo pipefail -c 'eval git push'":       "exec.path.bash exec.path.git git.push",
		"command -v terraform; exec command git push": "exec.path.git git.push",
		`find . -name '*.tf' -exec terraform {} \;`:   "exec.path.find exec.path.terraform",
		"ls | xargs -n 1 -I {} terraform {}":          "exec.path.ls exec.path.xargs exec.path.terraform",
		"trap 'git push' EXIT":                        "exec.path.git git.push",
		"export A=b # git push":                       "",
		"go test >/dev/null 2>&-":                     "exec.path.go",
		"env -u A B=c git push":                       "exec.path.env exec.path.git git.push",
		"timeout -s KILL 5 terraform":                 "exec.path.timeout exec.path.terraform",
		"sh -ec terraform":                            "exec.path.sh exec.path.terraform",
		// The rest are things that only a shell can do.
		"go test > out":   "exec.path.go exec.path.bash",
		"$TOOL apply":     "exec.path.bash",
		"git $VERB":       "exec.path.git exec.path.bash",
		"{git,push}":      "exec.path.bash",
		". ./env.sh":      "exec.path.bash",
		"cd $D && ./tool": "exec.path.tool exec.path.bash",
	} {
		if got := actionsOf(t, command{Line: line}); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s: got %q", line, got)
		}
	}
}
