package ticket

import (
	"os/exec"
	"strings"
	"testing"

	"chock/internal/config"
)

// The state of a shared ticket names the checkout in which it last ran here, which may be the person's own.
func TestFollowingAnotherMachineLeavesThePersonsCheckoutAlone(t *testing.T) {
	for name, c := range map[string]struct {
		script, want string
		refused      bool
	}{
		"on their own branch": {"git switch -q main", "main", false},
		"on the ticket's":     {"git switch -q chalk/T-1", "chalk/T-1\ntheirs", false},
		"with a file in the way": {"git switch -q chalk/T-1; echo work >.git/info/exclude; echo mine >work",
			"chalk/T-1\nmine", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("GIT_CONFIG_GLOBAL", "/dev/null")
			dir := t.TempDir()
			sh := func(script string) string {
				cmd := exec.Command("sh", "-ec", script)
				cmd.Dir = dir
				out, err := cmd.CombinedOutput()
				if err != nil {
					t.Fatalf("%v: %s", err, out)
				}
				return strings.TrimSpace(string(out))
			}
			tip := sh(`git init -qb main; git config user.name Tester; git config user.email tester@example.com
				git commit -qm first --allow-empty; git branch chalk/T-1; git switch -qc elsewhere
				echo theirs >work; git add work; git commit -qm theirs; git rev-parse HEAD; ` + c.script)
			repo, err := OpenRepo(config.Dirs{State: t.TempDir()}, dir, Discard{})
			if err != nil {
				t.Fatal(err)
			}
			held := &LockedTicket{
				Repo:  repo,
				State: &State{Ticket: "T-1", Branch: "chalk/T-1", Tip: tip, Worktree: dir},
			}
			if err := held.restorer().restoreBranches(t.Context()); (err != nil) != c.refused {
				t.Fatalf("got the error %v", err)
			}
			if got := sh("git branch --show-current; cat work 2>/dev/null || :"); got != c.want {
				t.Errorf("the checkout has %q, want %q", got, c.want)
			}
			if moved := sh("git rev-parse chalk/T-1") == tip; moved == c.refused {
				t.Errorf("the branch moved: %v", moved)
			}
		})
	}
}
