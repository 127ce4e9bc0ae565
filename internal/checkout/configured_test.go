package checkout

import (
	"path/filepath"
	"testing"

	"chock/internal/base/fault"
)

func (p *project) wantSetting(key, want string) {
	p.Helper()
	for range 3 { // by the third time, the answer is a remembered one
		s, err := p.Settings()
		if err != nil || s[key] != want {
			p.Fatalf("%s is %q (%v), want %q", key, s[key], err, want)
		}
	}
}

func TestEachChangeToGitsSettingsCountsAtOnce(t *testing.T) {
	p := newProject(t, ":", "echo two >a")
	global := filepath.Join(t.TempDir(), "config")
	t.Setenv("GIT_CONFIG_GLOBAL", global)
	p.wantSetting("a.b", "")
	for _, step := range []struct{ script, want string }{
		{"git config --global a.b global", "global"},
		{"git config a.b one", "one"},
		{"cp -p .git/config .git/old; sed s/one/two/ .git/old >.git/config; touch -r .git/old .git/config", "two"},
		{"git config include.path later", "two"},
		{"git config -f .git/later a.b included", "included"},
		{"git config -f .git/later includeIf.onbranch:next.path branch", "included"},
		{"git config -f .git/branch a.b next", "included"},
		{"git switch -q next", "next"},
		{"git config extensions.worktreeConfig true", "next"},
		{"git config --worktree a.b worktree", "worktree"},
	} {
		p.sh(step.script)
		p.wantSetting("a.b", step.want)
	}
	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "a.b")
	t.Setenv("GIT_CONFIG_VALUE_0", "variable")
	p.wantSetting("a.b", "variable")
}

func TestGitIsNotAskedAgainUntilItsSettingsChange(t *testing.T) {
	p := newProject(t, ":", "echo two >a")
	wantRemotes := func(want string) {
		t.Helper()
		if got, err := p.RunConfigured("remote"); err != nil || got != want {
			t.Fatalf("the remotes are %q (%v), want %q", got, err, want)
		}
	}
	wantRemotes("")
	p.sh("git remote add origin ../other")
	wantRemotes("origin")
	wantRemotes("origin")
	t.Cleanup(func() { fault.Hook = nil })
	fault.Hook = func(step string) error {
		t.Errorf("%s ran, though no setting had changed", step)
		return nil
	}
	wantRemotes("origin")
	p.wantSetting("remote.origin.url", "../other")
}

func TestHeadInEachOfItsStates(t *testing.T) {
	p := newProject(t, "echo file >HEAD", "echo two >a")
	main := p.sh("git rev-parse main")
	for _, state := range []struct{ script, commit, branch string }{
		{":", main, "main"},
		{"git tag main next; git update-ref refs/tags/HEAD next", main, "main"},
		{"git update-ref -d refs/tags/HEAD; git switch -q --detach", main, ""},
		{"git switch -q --orphan new", "", "new"},
	} {
		p.sh(state.script)
		if commit, branch, err := p.Head(); err != nil || commit != state.commit || branch != state.branch {
			t.Errorf("after %s, the head is %q on %q (%v)", state.script, commit, branch, err)
		}
	}
}
