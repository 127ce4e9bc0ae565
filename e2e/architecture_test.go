package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestImportsPointDownTheArchitecturesTable(t *testing.T) {
	t.Parallel()
	var order []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(.*?)` \\|").FindAllStringSubmatch(string(must(os.ReadFile("../docs/architecture.md"))), -1) {
		order = append(order, strings.Split(row[1], "`, `")...)
	}
	// A subpackage has its parent's place.
	place := func(path string) int {
		return slices.Index(order, strings.Split(strings.TrimPrefix(path, "chock/internal/"), "/")[0])
	}
	seen := map[int]bool{}
	for line := range strings.Lines(goList("list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../internal/...")) {
		paths := strings.Fields(line)
		if seen[place(paths[0])] = true; place(paths[0]) < 0 {
			t.Errorf("%s is not in the table", paths[0])
		}
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, "chock/") && place(imported) < place(paths[0]) {
				t.Errorf("%s imports %s, which stands before it", paths[0], imported)
			}
		}
	}
	if len(seen) != len(order) {
		t.Errorf("the table has %d packages, and the code %d", len(order), len(seen))
	}
	for program, others := range map[string]string{"chock": "temporal|sqlite|pgx|github/v|gitlab|internal/(ticket|standin)", "chalk": "bubbletea|internal/(tui|standin)"} {
		if linked := regexp.MustCompile(others).FindString(goList("list", "-deps", "../cmd/"+program)); linked != "" {
			t.Errorf("%s links %s", program, linked)
		}
	}
}

func TestOnlyCheckoutHasAGitThatWritesToAProject(t *testing.T) {
	t.Parallel()
	var users []string
	for _, path := range strings.Fields(goList("list", "-f", `{{range .GoFiles}}{{$.Dir}}/{{.}} {{end}}`, "../internal/...", "../cmd/...")) {
		if source := string(must(os.ReadFile(path))); strings.Contains(source, ".Writable()") {
			users = append(users, filepath.Base(filepath.Dir(path)))
		}
	}
	// The demos write only to the project that they have just made.
	if users = slices.Compact(users); !slices.Equal(users, []string{"checkout", "demo"}) {
		t.Errorf("these packages lift the limit on git: %v", users)
	}
}
