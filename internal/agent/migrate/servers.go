package migrate

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"chock/internal/base/text"
	"chock/internal/base/zon"
	"chock/internal/config"
)

// server has the fields of both agents' entries.
type server struct {
	Type, Command, URL string
	Args               []string
	Env, Headers       map[string]string

	Enabled     *bool
	Cwd         string
	HTTPHeaders map[string]string `toml:"http_headers"`
	EnvHeaders  map[string]string `toml:"env_http_headers"`
	Bearer      string            `toml:"bearer_token_env_var"`
	EnvVars     []string          `toml:"env_vars"`
	Tools       []string          `toml:"enabled_tools"`
	Withheld    []string          `toml:"disabled_tools"`
	Seconds     float64           `toml:"tool_timeout_sec"`
}

func (f *Found) claudeServers(name string) {
	var file struct{ MCPServers map[string]server }
	data, err := text.ReadFile(filepath.Join(f.root, name), 1<<20)
	if err != nil || json.Unmarshal([]byte(text.Clean(data)), &file) != nil || file.MCPServers == nil {
		f.skip(name, `it is not JSON of at most 1 MiB with an object "mcpServers", so no server was carried`)
	} else {
		f.addServer(name, file.MCPServers)
	}
}

func (f *Found) codexServers(name string) {
	var file struct {
		Servers map[string]server `toml:"mcp_servers"`
	}
	data, err := text.ReadFile(filepath.Join(f.root, name), 1<<20)
	if err != nil || toml.Unmarshal([]byte(text.Clean(data)), &file) != nil {
		f.skip(name, "it cannot be read as TOML, so no server was carried")
		return
	}
	f.addServer(name, file.Servers)
	f.skip(name, "only its MCP servers carry over; models go in config.zon")
}

func (f *Found) addServer(file string, servers map[string]server) {
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		s := servers[name]
		what := file + ", server " + text.Truncate(name, 80)
		entry := f.convert(what, name, s)
		switch err := entry.Check(); {
		case s.Enabled != nil && !*s.Enabled || f.servers[entry.Name] == written(entry):
		case f.servers[entry.Name] != "":
			f.skip(what, "another server has that name")
		case s.Type == "sse" || s.Type == "ws":
			f.skip(what, "Chock speaks stdio and streamable HTTP; the server may offer that at /mcp")
		case slices.Contains([]string{"docker", "podman"}, path.Base(s.Command)):
			f.skip(what, "containers do not run in the sandbox; start it yourself, and give its .url")
		case len(s.Withheld) > 0 || s.Cwd != "":
			f.skip(what,
				"Chock has no disabled_tools or cwd; write it under .mcp, and name the tools that you want in .tools")
		case err != nil:
			f.skip(what, err.Error())
		default:
			f.servers[entry.Name] = written(entry)
			f.Carried = append(f.Carried, Entry{"mcp", entry.Name})
		}
	}
}

var secretName = regexp.MustCompile(`(?i)key|token|secret|passw|auth|credential|cookie`)

// convert copies no secret, since the agent reads chock.zon and people commit it.
func (f *Found) convert(what, name string, s server) config.MCPServer {
	entry := config.MCPServer{Name: config.ServerName(name), URL: s.URL, Tools: s.Tools}
	entry.Seconds = int(math.Ceil(s.Seconds)) // half a second must not become 0, which means the default
	if s.Command != "" {
		entry.Command = append([]string{s.Command}, s.Args...)
	}
	list := func(values map[string]string, separator, prefix string) (entries []string) {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			value := values[key]
			u, _ := url.Parse(value)
			if value != "" && !strings.Contains(value, "${") &&
				(secretName.MatchString(key) || u != nil && u.User != nil) {
				variable := key
				if prefix != "" {
					variable = strings.ToUpper(strings.ReplaceAll(prefix+key, "-", "_"))
				}
				value = "${" + variable + "}"
				f.skip(what+", the value of "+key, "it may be a secret; set $"+variable+" in your shell")
			}
			entries = append(entries, key+separator+value)
		}
		return entries
	}
	entry.Env = list(s.Env, "=", "")
	entry.Headers = append(list(s.Headers, ": ", entry.Name+"_"), list(s.HTTPHeaders, ": ", entry.Name+"_")...)
	for _, variable := range s.EnvVars {
		entry.Env = append(entry.Env, variable+"=${"+variable+"}")
	}
	for _, header := range slices.Sorted(maps.Keys(s.EnvHeaders)) {
		entry.Headers = append(entry.Headers, header+": ${"+s.EnvHeaders[header]+"}")
	}
	if s.Bearer != "" {
		entry.Headers = append(entry.Headers, "Authorization: Bearer ${"+s.Bearer+"}")
	}
	return entry
}

func written(s config.MCPServer) string {
	fields := []string{".name = " + zon.Quote(s.Name)}
	if s.URL != "" {
		fields = append(fields, ".url = "+zon.Quote(s.URL))
	}
	for i, list := range [][]string{s.Command, s.Env, s.Headers, s.Tools} {
		quoted := make([]string, len(list))
		for i, value := range list {
			quoted[i] = zon.Quote(value)
		}
		if len(list) > 0 {
			fields = append(fields, fmt.Sprintf(".%s = .{ %s }",
				[]string{"command", "env", "headers", "tools"}[i], strings.Join(quoted, ", ")))
		}
	}
	if s.Seconds > 0 {
		fields = append(fields, fmt.Sprint(".timeout_s = ", s.Seconds))
	}
	return ".{ " + strings.Join(fields, ", ") + " }"
}
