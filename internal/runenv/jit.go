package runenv

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"chock/internal/base/text"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/workspace"
)

// JIT says whether the write-and-execute rule is lifted for a project, and why.
type JIT struct {
	Lifted bool
	Why    string
	// Written is set if a rule decided.
	Written bool
}

// DecideJIT goes by a written rule, and with none by the project's files.
func DecideJIT(gate *approval.Gate, project *workspace.Project) JIT {
	q := approval.Question{Action: policy.SandboxJIT}
	switch v, most := gate.Decide(q), gate.Cap(q); {
	case most.Capped:
		return JIT{false, "by " + most.Source(), true}
	case v.Layer != policy.DefaultLayer:
		return JIT{v.Decision == policy.Allow, "by " + v.Source(), true}
	case project.JIT != "":
		return JIT{true, "because " + project.JIT + " shows a stack with a JIT", false}
	}
	if sign := findJITSign(project.Root, project.Files()); sign != "" {
		return JIT{true, "because " + sign, false}
	}
	return JIT{false, "as no file shows a stack with a JIT; you are asked if a command fails by it", false}
}

// jitLifted also counts a yes that the person gave after the grants were decided.
func (c Config) jitLifted() bool {
	return c.Grants.JIT.Lifted || c.Gate != nil && c.Gate.Holds(approval.Question{Action: policy.SandboxJIT})
}

// jitManifests are the files that may name one of jitPackages, and jitStacks those that are a sign by themselves.
var (
	jitStacks    = []string{"composer.json", "phpunit.xml", "phpunit.xml.dist"}
	jitManifests = []string{
		"pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "tox.ini", "environment.yml", "Gemfile", "go.mod",
		"Cargo.toml", "Makefile", "Makefile.am", "CMakeLists.txt", "meson.build",
	}
	// jitPackages write code as they run, or drive a browser, which does.
	jitPackages = []string{
		"cffi", "numba", "valgrind", "playwright", "selenium", "pyppeteer", "cuprite", "ferrum", "chromedp",
		"chromiumoxide", "thirtyfour",
	}
)

func isJITManifest(file string) bool {
	return slices.Contains(jitManifests, path.Base(file)) ||
		strings.HasSuffix(file, ".txt") && strings.Contains(file, "requirements")
}

// findJITSign says which file shows a need for writable code, or returns "". It reads only the few manifests nearest
// to the root, so that a start stays quick in a large repository.
func findJITSign(root string, files []string) string {
	const mostRead = 16
	var manifests []string
	for _, file := range files {
		if slices.Contains(jitStacks, path.Base(file)) {
			return file + " shows a stack with a JIT"
		}
		if isJITManifest(file) {
			manifests = append(manifests, file)
		}
	}
	slices.SortStableFunc(manifests, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	for _, file := range manifests[:min(len(manifests), mostRead)] {
		data, _ := text.ReadFile(filepath.Join(root, file), 1<<20) // one that cannot be read shows nothing
		if name := jitPackageIn(text.Clean(data)); name != "" {
			return file + " names " + name
		}
	}
	return ""
}

func jitPackageIn(manifest string) string {
	for line := range strings.Lines(strings.ToLower(manifest)) {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return !unicode.IsLetter(r) }) {
			if slices.Contains(jitPackages, word) {
				return word
			}
		}
	}
	return ""
}

// Debug says whether the processes of a call may trace each other, and why.
type Debug struct {
	Allowed bool
	Why     string
}

// DecideDebug goes by the rules alone. It cannot ask, because a filter is in place before any program wants to trace.
func DecideDebug(gate *approval.Gate) Debug {
	v := gate.Decide(approval.Question{Action: policy.SandboxDebug})
	return Debug{v.Decision == policy.Allow, "by " + v.Source()}
}
