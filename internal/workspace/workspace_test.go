package workspace_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"chock/internal/checkout"
	"chock/internal/config"
	"chock/internal/runenv"
	"chock/internal/sandbox"
	_ "chock/internal/sandbox/reexec"
	"chock/internal/testutil/testhome"
	"chock/internal/workspace"
)

// agent is a workspace in its sandbox, with the test in the agent's place.
type agent struct {
	*testhome.Home
	t   *testing.T
	env *runenv.Env
	ws  *workspace.Workspace
}

func newAgent(t *testing.T, h *testhome.Home) *agent {
	t.Helper()
	project := h.Project()
	settings, err := h.Operator.Project(h.Root)
	h.Check(err)
	h.Check(runenv.Survey(h.Dirs, h.Operator, project, settings))
	ws := runenv.NewWorkspace(h.Dirs, project, "test", settings)
	if ws.Git() != nil {
		ws.Base, ws.Branch, err = project.Head()
		h.Check(err)
	}
	_, err = ws.Lock(0)
	h.Check(err)
	t.Cleanup(ws.Unlock)
	h.Check(ws.Prepare())
	env, err := runenv.OpenAndCheckOut(t.Context(),
		runenv.Config{Dirs: h.Dirs, Operator: h.Operator, Settings: settings, Workspace: ws})
	h.Check(err)
	t.Cleanup(env.Close)
	return &agent{Home: h, t: t, env: env, ws: ws}
}

// run runs a script inside the sandbox, and returns its output.
func (a *agent) run(script string) string {
	a.t.Helper()
	var out strings.Builder
	status, err := a.env.Run(a.t.Context(), sandbox.Command{Argv: []string{"sh", "-ec", script}, Stdout: &out})
	if err != nil || !status.OK() {
		a.t.Fatalf("%s: %+v, %v\n%s", script, status, err, &out)
	}
	return strings.TrimSpace(out.String())
}

// integrate offers the workspace's commits, and merges them.
func (a *agent) integrate() error {
	a.t.Helper()
	commits := a.ws.Git().Commits
	head, err := commits.Head(a.t.Context())
	a.Check(err)
	offer, err := commits.Offer(a.t.Context(), workspace.Work{Head: head}, workspace.Past{})
	a.Check(err)
	defer offer.Close()
	a.Check(commits.Store(offer))
	plan := workspace.Plan{Mode: config.Merge, Moving: func(workspace.Moved) error { return nil }}
	_, err = commits.Integrate(a.t.Context(), offer, plan)
	return err
}

func TestCommitsReachTheProjectOnlyWhenIntegrated(t *testing.T) {
	a := newAgent(t, testhome.New(t))
	a.run("echo two >a.txt; git commit -qam two")
	a.Expect("cat a.txt", "one")
	a.Check(a.integrate())
	a.Expect("cat a.txt; git status --porcelain", "two")
}

func TestAnUncommittedEditIsAnObstacleAndSurvives(t *testing.T) {
	a := newAgent(t, testhome.New(t))
	a.run("echo two >a.txt; git commit -qam two")
	a.Sh("echo mine >a.txt")
	if _, isObstacle := errors.AsType[checkout.Obstacle](a.integrate()); !isObstacle {
		t.Error("the edit was no obstacle")
	}
	a.Expect("cat a.txt; git show "+a.ws.Ref()+":a.txt", "mine\ntwo")
}

func TestARecordedTreeCanBeRestored(t *testing.T) {
	a := newAgent(t, testhome.New(t))
	trees := a.ws.Git().Trees
	a.run("echo new >new.txt")
	recorded, err := trees.State(t.Context())
	a.Check(err)
	a.run("rm new.txt; echo later >a.txt; git commit -qam later")
	a.Check(trees.Restore(t.Context(), recorded))
	if got := a.run("cat a.txt new.txt; git rev-list --count HEAD"); got != "one\nnew\n1" {
		t.Errorf("the workspace holds %q", got)
	}
}

func TestSyncReportsAConflictAndLeavesTheProjectAlone(t *testing.T) {
	a := newAgent(t, testhome.New(t))
	a.run("echo theirs >a.txt")
	a.Sh("echo mine >a.txt; git commit -qam mine")
	synced, err := a.ws.Git().Syncer.Run(t.Context(), workspace.Past{}, nil)
	a.Check(err)
	if !slices.Equal(synced.Conflicts, []string{"a.txt"}) {
		t.Errorf("the conflicts are %q", synced.Conflicts)
	}
	a.Expect("cat a.txt", "mine")
}

func TestAPlainFolderHasAnOverlayAndNoGit(t *testing.T) {
	h := testhome.New(t)
	h.Sh("rm -rf .git")
	a := newAgent(t, h)
	if a.ws.Git() != nil || !errors.Is(a.ws.Project.RequireGit(), workspace.ErrNotInGit) {
		t.Fatal("a plain folder offers git")
	}
	a.run("rm a.txt; echo b >b.txt")
	changes, err := a.ws.Overlay().Changes()
	a.Check(err)
	if !slices.Equal(changes.Written, []string{"b.txt"}) || !slices.Equal(changes.Deleted, []string{"a.txt"}) {
		t.Errorf("the changes are %+v", changes)
	}
	a.Expect("ls", "a.txt")
}

func TestAWorkspaceHasOneOwner(t *testing.T) {
	a := newAgent(t, testhome.New(t))
	other := workspace.Workspace{Dir: a.ws.Dir}
	if _, err := other.Lock(0); !errors.Is(err, workspace.ErrLive) {
		t.Errorf("got %v, want ErrLive", err)
	}
}
