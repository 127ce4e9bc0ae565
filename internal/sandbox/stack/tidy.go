package stack

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"chock/internal/base/text"
	"chock/internal/sandbox/toolchain"
)

// ForTickets is [GuessAt] with the project's linter in the rubric, and with its formatter. The linter runs after the
// tests, so that a complaint of its cannot hide their names.
func ForTickets(dir string) Guess {
	f := folder(dir)
	g := GuessAt(dir)
	var lint string
	switch {
	case g.Test == "":
	case g.Registry == toolchain.GoRegistry:
		lint = "go vet ./..."
		if f.has(".golangci.*") && installed("golangci-lint") {
			lint = "golangci-lint run"
		}
		g.Format = "go fmt ./..."
	case g.Registry == toolchain.CargoRegistry:
		if f.has("clippy.toml", ".clippy.toml") || strings.Contains(f.read("Cargo.toml"), "lints.clippy") {
			lint = "cargo clippy --workspace --all-targets"
		}
		g.Format = "cargo fmt --all"
	case g.Registry == toolchain.NpmRegistry:
		lint, g.Format = f.nodeTools(g)
	case g.Registry == toolchain.PyPIRegistry:
		lint, g.Format = f.pythonTools(&g)
	case f.has("mix.exs") && f.has(".formatter.exs"):
		g.Format = "mix format"
	case f.has(".rubocop.yml") && strings.Contains(f.read("Gemfile"), "rubocop"):
		lint = "bundle exec rubocop"
	case g.Test == "make test":
		lint = f.makeTarget("lint")
		g.Format = f.makeTarget("fmt|format")
	}
	if lint != "" {
		g.Test += " && " + lint
	}
	return g
}

func (f folder) makeTarget(names string) string {
	if match := regexp.MustCompile(`(?m)^(` + names + `) *:`).FindStringSubmatch(f.read("Makefile")); match != nil {
		return "make " + match[1]
	}
	return ""
}

func (f folder) nodeTools(g Guess) (lint, format string) {
	var manifest struct {
		Scripts struct{ Test, Lint, Format string }
		Tools   map[string]string `json:"devDependencies"`
	}
	_ = json.Unmarshal([]byte(f.read("package.json")), &manifest) // what cannot be read suggests nothing
	manager, _, _ := strings.Cut(g.SetUp, " ")
	scripts := manifest.Scripts
	if scripts.Lint != "" && !strings.Contains(scripts.Test, "lint") {
		lint = manager + " run lint"
	}
	switch {
	case scripts.Format != "" && !strings.Contains(scripts.Format, "check"):
		format = manager + " run format"
	case manifest.Tools["prettier"] != "":
		format = "npx --no-install prettier --write ."
	}
	return lint, format
}

// pythonTools has the set-up install a tool, where pip makes the environment.
func (f folder) pythonTools(g *Guess) (lint, format string) {
	project := f.read("pyproject.toml")
	python, _, _ := strings.Cut(g.Test, "pytest")
	run := func(tool, args string) string {
		switch {
		case !strings.Contains(g.SetUp, "pip install"):
			if !strings.Contains(f.read("uv.lock")+f.read("poetry.lock")+f.read("Pipfile"), tool) {
				return ""
			}
		case !strings.Contains(g.SetUp+" ", " "+tool+" "):
			g.SetUp += " " + tool
		}
		return python + tool + args
	}
	usesRuff := strings.Contains(project, "[tool.ruff") || f.has("ruff.toml", ".ruff.toml")
	switch {
	case usesRuff:
		lint = run("ruff", " check .")
	case f.has(".flake8") || strings.Contains(f.read("setup.cfg")+f.read("tox.ini"), "[flake8]"):
		lint = run("flake8", " --extend-exclude="+text.ShellWord(f.flake8Excludes()))
	}
	switch {
	case strings.Contains(project, "[tool.black]"):
		format = run("black", " .")
	case usesRuff:
		format = run("ruff", " format .")
	}
	return lint, format
}

// flake8Excludes lists the environments, which flake8 would otherwise read. The flag that names them replaces the
// project's own setting, so the list repeats that.
func (f folder) flake8Excludes() string {
	names := []string{".venv", "venv"}
	marks, _ := fs.Glob(os.DirFS(string(f)), "*/pyvenv.cfg") // the pattern is valid
	for _, mark := range marks {
		if !slices.Contains(names, path.Dir(mark)) {
			names = append(names, path.Dir(mark))
		}
	}
	settings := f.read(".flake8") + "\n" + f.read("setup.cfg") + "\n" + f.read("tox.ini")
	settings = regexp.MustCompile(`#.*`).ReplaceAllString(settings, "")
	own := regexp.MustCompile(`(?m)^extend[-_]exclude *[=:](.*(\n[ \t].*)*)`).FindStringSubmatch(settings)
	if own != nil {
		names = append(names, strings.Fields(strings.ReplaceAll(own[1], ",", " "))...)
	}
	return strings.Join(names, ",")
}
