package migrate

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"chock/internal/base/fsutil"
	"chock/internal/config"
)

func migrated(t *testing.T, name, content string) (config.Project, *Found) {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	if err := fsutil.WritePrivate(filepath.Join(root, name), content); err != nil {
		t.Fatal(err)
	}
	found := Find(root)
	_, err := found.Write()
	settings, readErr := config.LoadProject(root)
	if err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	return settings, found
}

func TestCodexServers(t *testing.T) {
	settings, found := migrated(t, ".codex/config.toml", `
[mcp_servers.db]
command = "srv"
args = ['a "b"']
env = { DATABASE_URL = "postgres://me:pw@host/db", MODE = "ro" }
enabled_tools = ["query"]
[mcp_servers.docs]
url = "https://example.org/mcp"
bearer_token_env_var = "DOCS"
[mcp_servers.off]
command = "srv"
enabled = false
[mcp_servers.boxed]
command = "/usr/bin/docker"`)
	want := []config.MCPServer{
		{
			Name:    "db",
			Command: []string{"srv", `a "b"`},
			Env:     []string{"DATABASE_URL=${DATABASE_URL}", "MODE=ro"},
			Tools:   []string{"query"},
		},
		{Name: "docs", URL: "https://example.org/mcp", Headers: []string{"Authorization: Bearer ${DOCS}"}},
	}
	if !reflect.DeepEqual(settings.MCP, want) || !strings.Contains(found.Left[0], "containers") {
		t.Fatalf("got %+v, leaving %q", settings.MCP, found.Left)
	}
}

func FuzzServers(f *testing.F) {
	f.Add(`{"mcpServers":{"a ` +
		`b":{"command":"x","args":["\u0000${"],"env":{"=":"\n"}},"":{"url":"http://h","headers":{"K":"v"}}}}`)
	f.Fuzz(func(t *testing.T, content string) {
		if settings, found := migrated(t, ".mcp.json", content); len(settings.MCP) != len(found.Carried) {
			t.Fatalf("%v were carried, and %v written", found.Carried, settings.MCP)
		}
	})
}
