package scaffold

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chock/internal/chalk/chalkconf"
	"chock/internal/sandbox/stack"
)

func TestGuessesReadBackAsSettings(t *testing.T) {
	type files = map[string]string
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	if os.WriteFile(bin+"/uv", nil, 0o755) != nil {
		t.Fatal("uv cannot be faked")
	}
	for want, project := range map[string]files{
		"go test -v ./... | go mod download":                  {"go.mod": "", "package.json": "{}"},
		"cargo test --workspace --no-fail-fast | cargo fetch": {"Cargo.toml": ""},
		"CI=true npm test -- --verbose | npm ci": {
			"package.json":      "\ufeff{\"scripts\":{\"test\":\"eslint . && jest\"}}",
			"package-lock.json": "",
		},
		"pnpm test --run --reporter=verbose | pnpm install": {
			"package.json":   `{"scripts":{"test":"vitest"}}`,
			"pnpm-lock.yaml": "",
		},
		"uv run --no-sync python -m pytest -v -rA | uv sync": {"pyproject.toml": "", "uv.lock": ""},
		"-r requirements.txt -e '.[test]' pytest": {
			"pyproject.toml":   "[project]\nname='x'\n[project.optional-dependencies]\ntest=[]",
			"requirements.txt": "",
			"poetry.lock":      "",
		},
		`install -q 'a; python_version<"4"' '$(id)' pytest`: {
			"pyproject.toml": `dependency-groups.dev = ['a; python_version<"4"', '$(id)', {include-group='x'}]`,
		},
		"make test | ": {"Makefile": "all:\r\ntest: all\r\n"},
	} {
		dir := t.TempDir()
		for name, content := range project {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		_, writeErr := Write(dir, stack.GuessAt(dir), "")
		s, err := chalkconf.Load(dir, func(warning string) { t.Error(warning) })
		if got := s.TestCmd + " | " + s.SetupCmd; writeErr != nil || err != nil || !strings.Contains(got, want) {
			t.Errorf("got %q, want %q: %v, %v", got, want, writeErr, err)
		}
	}
}

func TestNoLinkLeadsAFileOutOfTheProject(t *testing.T) {
	dir := t.TempDir()
	outside := t.TempDir()
	if err := os.Symlink(outside, filepath.Join(dir, chalkconf.Dir)); err != nil {
		t.Fatal(err)
	}
	_, err := Write(dir, stack.Guess{}, "")
	if entries, _ := os.ReadDir(outside); err == nil || len(entries) > 0 {
		t.Fatal(entries, err)
	}
}
