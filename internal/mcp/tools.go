package mcp

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"chock/internal/chat"
	"chock/internal/text"
)

// Prefix starts the name of every tool that is a server's.
const Prefix = "mcp__"

// Tool is a server's tool. Def is how a model sees it.
type Tool struct {
	Name string
	Def  chat.ToolDef
}

// MostTools keeps a session under the 128 that an API may take.
const MostTools = 100

// add keeps one tool past the limit, so that the session can say that there are more.
func (s *Server) add(listed []*sdk.Tool) {
	for _, t := range listed {
		if t == nil || len(s.Tools) > MostTools || len(s.MCPServer.Tools) > 0 && !slices.Contains(s.MCPServer.Tools, t.Name) ||
			slices.ContainsFunc(s.Tools, func(known Tool) bool { return known.Name == t.Name }) {
			continue
		}
		schema, _ := json.Marshal(t.InputSchema) // it was decoded from JSON
		s.Tools = append(s.Tools, Tool{t.Name, chat.ToolDef{
			Name: Name(s.Name, t.Name), Schema: objectSchema(schema),
			Description: s.hide(text.Cut(text.Valid(cmp.Or(strings.TrimSpace(t.Description), t.Title, t.Name)), 2000)),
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
	valid := strings.Map(func(r rune) rune {
		if text.Only(string(r), "-_") {
			return r
		}
		return '_'
	}, name)
	mark := fmt.Sprintf("___%.5x", sha256.Sum256([]byte(server+"\x00"+tool)))
	return text.Head(valid, longest-len(mark)) + mark
}

// objectSchema makes a schema one that the APIs take: an object, with properties, and no choice at its top.
// That only widens it, and the server checks the arguments itself.
func objectSchema(schema []byte) json.RawMessage {
	var fields chat.Fields
	if len(schema) > 64<<10 || json.Unmarshal(schema, &fields) != nil || fields == nil {
		fields = chat.Fields{}
	}
	var properties chat.Fields
	if json.Unmarshal(fields["properties"], &properties) != nil || properties == nil {
		properties = chat.Fields{}
	}
	for _, choice := range []string{"allOf", "anyOf", "oneOf"} {
		var branches []struct{ Properties chat.Fields }
		_ = json.Unmarshal(fields[choice], &branches) // most schemas have none
		for _, branch := range branches {
			for name, property := range branch.Properties {
				if properties[name] == nil {
					properties[name] = property
				}
			}
		}
	}
	for _, key := range []string{"allOf", "anyOf", "oneOf", "not", "enum", "$schema"} {
		delete(fields, key)
	}
	if json.Unmarshal(fields["required"], new([]string)) != nil || string(fields["required"]) == "null" {
		delete(fields, "required")
	}
	fields["type"] = json.RawMessage(`"object"`)
	fields["properties"], _ = json.Marshal(properties)
	whole, _ := json.Marshal(fields)
	return whole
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
				parts = append(parts, fmt.Sprintf("[%s is %s of %s, and is left out]", r.URI, text.Size(int64(len(r.Blob))), r.MIMEType))
			}
		default:
			parts = append(parts, "[content that is neither text nor an image is left out]")
		}
	}
	if len(parts) == 0 && result.StructuredContent != nil {
		data, _ := json.Marshal(result.StructuredContent) // it was decoded from JSON
		parts = append(parts, string(data))
	}
	a.Text = s.hide(strings.Join(parts, "\n"))
	return a
}
