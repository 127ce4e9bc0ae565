package mcp

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"chock/internal/base/text"
	"chock/internal/chat"
)

// Prefix starts the name of every tool that is a server's.
const Prefix = "mcp__"

// Tool is a server's tool. Def is how a model sees it.
type Tool struct {
	Name string
	Def  chat.ToolDef

	renames renames
}

// Arguments turns a model's arguments into those that the server knows.
func (t Tool) Arguments(given json.RawMessage) json.RawMessage { return t.renames.restore(given) }

// MostTools keeps a session under the 128 that an API may take.
const MostTools = 100

// add keeps one tool past the limit, so that the session can say that there are more.
func (s *Server) add(listed []*sdk.Tool) {
	for _, t := range listed {
		if t == nil || len(s.Tools) > MostTools ||
			len(s.MCPServer.Tools) > 0 && !slices.Contains(s.MCPServer.Tools, t.Name) ||
			slices.ContainsFunc(s.Tools, func(known Tool) bool { return known.Name == t.Name }) {
			continue
		}
		schema, _ := json.Marshal(t.InputSchema) // it was decoded from JSON
		names := renames{}
		s.Tools = append(s.Tools, Tool{Name: t.Name, renames: names, Def: chat.ToolDef{
			Name: Name(s.Name, t.Name), Schema: names.fit(objectSchema(schema)),
			Description: s.maskSecrets(text.Cut(text.Valid(cmp.Or(strings.TrimSpace(t.Description), t.Title, t.Name)),
				2000)),
		}})
	}
}

// Name is valid on every wire format. It depends on no other tool, so it lasts across runs:
// one that had to be changed, or that could be read two ways, ends in a hash after three underscores.
func Name(server, tool string) string {
	const longest = 64
	name := Prefix + server + "__" + tool
	plain := !strings.Contains("_"+server+"_", "__") && !strings.Contains(name, "___")
	if plain && len(name) <= longest && text.Only(name, "-_") {
		return name
	}
	mark := fmt.Sprintf("___%.5x", sha256.Sum256([]byte(server+"\x00"+tool)))
	return text.Head(underscored(name), longest-len(mark)) + mark
}

// underscored replaces each character that an API may refuse in a name.
func underscored(name string) string {
	return strings.Map(func(r rune) rune {
		if text.Only(string(r), "-_") {
			return r
		}
		return '_'
	}, name)
}

// Answer is a tool's result.
type Answer struct {
	Text    string
	Images  [][]byte
	IsError bool
}

func (s *Server) read(result *sdk.CallToolResult) Answer {
	a := Answer{IsError: result.IsError}
	var parts []string
	for _, content := range result.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			parts = append(parts, c.Text)
		case *sdk.ImageContent:
			a.Images = append(a.Images, c.Data)
		case *sdk.ResourceLink:
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("[a link to %s] %s %s", c.URI, c.Name, c.Description)))
		case *sdk.EmbeddedResource:
			if r := cmp.Or(c.Resource, &sdk.ResourceContents{}); r.Blob == nil {
				parts = append(parts, fmt.Sprintf("[%s]\n%s", r.URI, r.Text))
			} else if strings.HasPrefix(r.MIMEType, "image/") {
				a.Images = append(a.Images, r.Blob)
			} else {
				parts = append(parts,
					fmt.Sprintf("[%s is %s of %s, and is left out]", r.URI, text.Size(int64(len(r.Blob))), r.MIMEType))
			}
		default:
			parts = append(parts, "[content that is neither text nor an image is left out]")
		}
	}
	if len(parts) == 0 && result.StructuredContent != nil {
		data, _ := json.Marshal(result.StructuredContent) // it was decoded from JSON
		parts = append(parts, string(data))
	}
	a.Text = s.maskSecrets(strings.Join(parts, "\n"))
	return a
}
