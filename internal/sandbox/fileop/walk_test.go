package fileop

import (
	"os/exec"
	"strings"
	"testing"
)

func TestSearchesFindWhatIsTrackedOrSpelledOut(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, ".gitignore", "build/\ndist\nnode_modules\nout/*\n*.log\n")
	put(t, ".venv/.gitignore", "*\n")
	for _, name := range []string{
		"build/release.sh", "build/made.sh", "kept.log", "made.log", "out/a.txt", ".venv/lib/m.py",
		"node_modules/.store/dist/i.js",
		"app/[slug]/page.tsx", "app/[[...all]]/page.tsx", "app/[id].tsx", "{{name}}/setup.py", "web/dist/w.js",
	} {
		put(t, name, "needle\n")
	}
	if out, err := exec.Command("sh", "-c", "git init -q && git add -f build/release.sh kept.log && "+
		"ln -s .store node_modules/pkg").CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	for glob, want := range map[string]string{
		"**/*.sh":                  "build/release.sh",
		"*.log":                    "kept.log",
		"made.log":                 "made.log",
		"build/*.sh":               "build/made.sh build/release.sh",
		"out/*":                    "out/a.txt",
		".venv/**/*.py":            ".venv/lib/m.py",
		"node_modules/pkg/**/*.js": "node_modules/pkg/dist/i.js",
		"**/dist/*.js":             "web/dist/w.js",
		"**/*.js":                  "",
		"app/[slug]/*.tsx":         "app/[slug]/page.tsx",
		"**/[[...all]]/*":          "app/[[...all]]/page.tsx",
		"app/[id].{ts,tsx}":        "app/[id].tsx",
		"{{name}}/*.py":            "{{name}}/setup.py",
		"ap[op]/?id?.tsx":          "app/[id].tsx",
	} {
		names := Request{Glob: &Glob{Pattern: glob, Path: "."}}.Do().Text
		lines := Request{Grep: &Grep{Pattern: "needle", Path: ".", Glob: glob}}.Do().Text
		for _, got := range []string{names, strings.ReplaceAll(lines, ":1:needle", "")} {
			got = strings.Join(strings.Fields(got), " ")
			if got != want && (want != "" || !strings.HasPrefix(got, "No ")) {
				t.Errorf("%s: got %q", glob, got)
			}
		}
	}
}

func TestAMatchInAVeryLongLineIsShownWithWhatIsAroundIt(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "min.js", strings.Repeat("é", 300_000)+"before(needle)after"+strings.Repeat("x", 300_000))
	got := Request{Grep: &Grep{Pattern: "needle", Path: "."}}.Do().Text
	if !strings.Contains(got, "éébefore(needle)afterxx") || strings.Contains(got, "\ufffd") ||
		len(got) > 2*longestLine {
		t.Fatalf("got %q", got)
	}
}
