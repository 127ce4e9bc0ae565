package fakemodel

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Request is what a client sent, read in no format's terms.
type Request struct {
	Wire   Wire
	Header http.Header
	Body   []byte
	// Arrived is when the body had come, and Answered when the reply set out.
	Arrived, Answered time.Time

	Model, System string
	Tools         []string
	Items         []Item
	// Images are data URLs.
	Images []string
	// Fault is the first of the API's rules that the request breaks.
	Fault error
}

// Kind says what an Item is.
type Kind string

// The kinds of item.
const (
	User      Kind = "user"
	Assistant Kind = "assistant"
	Thought   Kind = "reasoning"
	ToolCall  Kind = "call"
	Result    Kind = "result"
)

// Item is one piece of the conversation.
type Item struct {
	Kind     Kind
	ID, Name string
	// Text is words, arguments, a result or a signature.
	Text string
}

// Texts returns the text of each item of one kind.
func (r Request) Texts(kind Kind) (texts []string) {
	for _, item := range r.Items {
		if item.Kind == kind {
			texts = append(texts, item.Text)
		}
	}
	return texts
}

// Told is all that was sent in the user's role.
func (r Request) Told() string { return strings.Join(r.Texts(User), "\n") }

// Repeats reports whether the body starts with all of an earlier one, cache markers aside.
func (r Request) Repeats(earlier Request) bool {
	unmarked := func(body []byte) []byte {
		return bytes.ReplaceAll(body, []byte(`,"cache_control":{"type":"ephemeral"}`), nil)
	}
	return bytes.HasPrefix(unmarked(r.Body), bytes.TrimSuffix(unmarked(earlier.Body), []byte("]}")))
}

// node has the fields of a message, a block or an item, in any format.
type node struct {
	Type, Role, ID, Name, Text string
	Signature, Arguments       string
	Output                     content
	// An image is in one of these, by format.
	Source *struct {
		Type, Data string
		MediaType  string `json:"media_type"`
	}
	ImageURL    json.RawMessage `json:"image_url"`
	Encrypted   string          `json:"encrypted_content"`
	CallID      string          `json:"call_id"`
	ToolUseID   string          `json:"tool_use_id"`
	ToolCallID  string          `json:"tool_call_id"`
	Input       json.RawMessage
	Content     content
	Function    *node
	Parameters  *schema
	InputSchema *schema `json:"input_schema"`
	ToolCalls   []node  `json:"tool_calls"`
	Details     []node  `json:"reasoning_details"`
}

// content is a list of nodes, which may be written as one string.
type content []node

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]node)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c content) text() (all string) {
	for _, n := range c {
		all += n.Text
	}
	return all
}

type body struct {
	Model, Instructions string
	MaxTokens           int `json:"max_tokens"`
	System              content
	Tools               []node
	Messages, Input     []node
}

// Parse reads a request's body, and checks it against the rules that its API documents.
func Parse(wire Wire, data []byte) *Request {
	var b body
	r := &Request{Wire: wire, Body: data}
	err := json.Unmarshal(data, &b)
	r.Model = b.Model
	r.System = b.Instructions + b.System.text()
	for _, tool := range b.Tools {
		name := cmp.Or(tool.Function, &tool).Name
		if !validName.MatchString(name) || slices.Contains(r.Tools, name) {
			err = fmt.Errorf("the tool name %q is malformed or repeated", name)
		}
		err = errors.Join(err, tool.InputSchema.check(), cmp.Or(tool.Function, &tool).Parameters.check())
		r.Tools = append(r.Tools, name)
	}
	for _, n := range append(b.Messages, b.Input...) {
		err = errors.Join(err, r.read(n), r.images(n, n.Role))
	}
	r.Fault = errors.Join(err, checkFormat(wire, b, data), checkItems(r.Items))
	return r
}

// images takes each image that has its format's shape, and stands where that format allows one.
func (r *Request) images(n node, within string) (err error) {
	for _, part := range slices.Concat(n.Content, n.Output) {
		var link struct{ URL string }
		switch {
		case !strings.Contains(part.Type, "image"):
			err = errors.Join(err, r.images(part, part.Type))
			continue
		case r.Wire == Anthropic && part.Type == "image" && (within == "tool_result" || within == "user") &&
			part.Source != nil && part.Source.Type == "base64":
			link.URL = "data:" + part.Source.MediaType + ";base64," + part.Source.Data
		case r.Wire == Responses && part.Type == "input_image" && json.Unmarshal(part.ImageURL, &link.URL) == nil:
		case r.Wire == Completions && part.Type == "image_url" && within == "user" &&
			json.Unmarshal(part.ImageURL, &link) == nil:
		default:
			return fmt.Errorf("an image of type %q cannot stand in %q", part.Type, within)
		}
		r.Images = append(r.Images, link.URL)
	}
	return err
}

func (r *Request) read(n node) (err error) {
	add := func(kind Kind, id, name, text string) { r.Items = append(r.Items, Item{kind, id, name, text}) }
	foreign := func(kind string, home Wire) {
		if r.Wire != home {
			err = fmt.Errorf("%q belongs to another API", kind)
		}
	}
	switch {
	case n.Role == "system" || n.Role == "developer":
		r.System += n.Content.text()
	case n.Role == "tool":
		add(Result, n.ToolCallID, "", n.Content.text())
	case n.Type == "function_call":
		add(ToolCall, n.CallID, n.Name, n.Arguments)
	case n.Type == "function_call_output":
		add(Result, n.CallID, "", n.Output.text())
	case n.Type == "reasoning":
		foreign(n.Type, Responses)
		add(Thought, n.ID, "", n.Encrypted)
	case n.Role != string(User) && n.Role != string(Assistant):
		return fmt.Errorf("unknown role %q or type %q", n.Role, n.Type)
	case len(n.Content)+len(n.ToolCalls) == 0:
		return errors.New("a message has no content")
	default:
		for _, detail := range n.Details {
			foreign("reasoning_details", Completions)
			add(Thought, "", "", detail.Signature)
		}
		for _, block := range n.Content {
			switch block.Type {
			case "text", "input_text", "output_text":
				add(Kind(n.Role), "", "", block.Text)
			case "image_url", "image", "input_image":
			case "thinking":
				foreign(block.Type, Anthropic)
				add(Thought, "", "", block.Signature)
			case "tool_use":
				add(ToolCall, block.ID, block.Name, string(block.Input))
			case "tool_result":
				add(Result, block.ToolUseID, "", block.Content.text())
			default:
				err = fmt.Errorf("unknown block type %q", block.Type)
			}
		}
		for _, call := range n.ToolCalls {
			function := cmp.Or(call.Function, &node{})
			add(ToolCall, call.ID, function.Name, function.Arguments)
		}
	}
	return err
}
