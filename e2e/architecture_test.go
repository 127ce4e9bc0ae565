package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestOnlyCheckoutHasAGitThatWritesToAProject(t *testing.T) {
	t.Parallel()
	var users []string
	for _, path := range strings.Fields(goList("list", "-f", `{{range .GoFiles}}{{$.Dir}}/{{.}} {{end}}`,
		"../internal/...", "../cmd/...")) {
		if source := string(must(os.ReadFile(path))); strings.Contains(source, ".Writable()") {
			users = append(users, filepath.Base(filepath.Dir(path)))
		}
	}
	// The demos write only to the project that they have just made.
	users = slices.Compact(users)
	if !slices.Equal(users, []string{"checkout", "demo"}) {
		t.Errorf("these packages lift the limit on git: %v", users)
	}
}
