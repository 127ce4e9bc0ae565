package scaffold

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"go.yaml.in/yaml/v3"

	"chock/internal/forge"
	"chock/internal/sandbox/stack"
)

type gitLabPipeline struct {
	Job struct {
		Image, Stage string
		Script       []string
	} `yaml:"chalk-gate"`
}

func generated[T any](t *testing.T, project fs.FS, g stack.Guess, kind forge.Kind) (parsed T) {
	t.Helper()
	_, content := gateFile(project, g, kind)
	if err := yaml.Unmarshal([]byte(content), &parsed); err != nil {
		t.Fatal(err, content)
	}
	return parsed
}

func TestTheGitLabJobIsInAStageThatThePipelineHas(t *testing.T) {
	for pipeline, want := range map[string]string{
		"":                             "test",
		"build: {script: [make]}":      "test",
		"stages: [build, test]":        "test",
		"stages: [.pre, verify, ship]": "verify",
		"\ufeffstages:\r\n  - 'lint: #1'\r\n  - ship":   "lint: #1",
		".s: &s [verify]\nstages: [*s, ship]":           "verify",
		"spec: {inputs: {}}\n---\nstages: [verify]":     "verify",
		"stages: [verify]\na: !reference [.b, script]":  "verify",
		"stages: [verify]\ninclude: ci/stages.yml":      "verify",
		"include: /ci/stages.yml":                       "check",
		"include: [{local: ci/stages.yml}, ci/job.yml]": "check",
		"include: [ci/job.yml, .chalk/gitlab-ci.yml]":   "test",
		"include: [{project: a/b, file: ci/job.yml}]":   LastStage,
		"include: https://ci.example/stages.yml":        LastStage,
		"include: .gitlab-ci.yml":                       LastStage,
		"stages: !reference [.s, stages]":               LastStage,
		"stages: [":                                     LastStage,
	} {
		project := fstest.MapFS{
			GitLabFile:      {Data: []byte(pipeline)},
			"ci/stages.yml": {Data: []byte("stages: [check]")},
			"ci/job.yml":    {Data: []byte("job: {script: [make]}")},
		}
		if got := generated[gitLabPipeline](t, project, stack.Guess{}, forge.GitLab).Job.Stage; got != want {
			t.Errorf("%q: got the stage %q, want %q", pipeline, got, want)
		}
	}
}

func TestEachJobInstallsTheSetUpsToolBeforeTheGate(t *testing.T) {
	type gitHubWorkflow struct {
		Jobs struct {
			Gate struct{ Steps []struct{ Run string } }
		}
	}
	for _, c := range []struct {
		guess           stack.Guess
		image, installs string
	}{
		{stack.Guess{SetUp: "uv sync --frozen", Test: "uv run pytest"}, "python:3", "uv"},
		{stack.Guess{SetUp: "poetry install"}, "python:3", "poetry"},
		{stack.Guess{SetUp: "pnpm install", Test: "CI=true pnpm test"}, "node:lts", "pnpm"},
		{stack.Guess{SetUp: "yarn install"}, "node:lts", "corepack"},
		{stack.Guess{SetUp: "bun install"}, "node:lts", "bun"},
		{stack.Guess{SetUp: "npm ci", OwnSetUp: "(cd api&&uv sync)", Image: "node:lts"}, "python:3", "uv"},
		{stack.Guess{SetUp: "go mod download", Test: "go test ./uv"}, "golang:1", ""},
		{stack.Guess{Test: "./gradlew test", Image: "gradle:jdk21"}, "gradle:jdk21", ""},
	} {
		job := generated[gitLabPipeline](t, fstest.MapFS{}, c.guess, forge.GitLab).Job
		if job.Image != c.image {
			t.Errorf("%+v: the image is %s", c.guess, job.Image)
		}
		var steps []string
		for _, step := range generated[gitHubWorkflow](t, fstest.MapFS{}, c.guess, forge.GitHub).Jobs.Gate.Steps {
			steps = append(steps, step.Run)
		}
		for _, commands := range [][]string{job.Script, steps} {
			var installed []string
			for _, command := range commands[:slices.Index(commands, "chalk gate --on-host")] {
				if args := strings.Fields(command); slices.Contains(args, "install") {
					installed = append(installed, args[len(args)-1])
				}
			}
			if got := strings.Join(installed, " "); got != c.installs {
				t.Errorf("%+v: it installs %q", c.guess, got)
			}
		}
	}
}
