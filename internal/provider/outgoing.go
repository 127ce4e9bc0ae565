package provider

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Outgoing is a request on its way to a provider, as far as Chock understands it. It may be another program's.
type Outgoing struct {
	Method string
	URL    *url.URL
	// Models are all that the request names, in its path or its body. The one that is to answer comes first.
	Models []string
	// Size is the length of the body, in bytes.
	Size int
	// MaxOutput is the request's bound on the reply's tokens, or 0.
	MaxOutput int
	// Background is set if the reply is to be collected later.
	Background bool
}

// ErrUnreadable means that a request's body is not one JSON object.
var ErrUnreadable = errors.New("its body is not a JSON object")

// ReadOutgoing reads a request. With ErrUnreadable, the result holds what the method and the URL say.
//
// Servers differ on the case of a name and on which of a repeated pair counts, so every reading is taken.
func ReadOutgoing(method string, u *url.URL, body []byte) (Outgoing, error) {
	out := Outgoing{Method: method, URL: u, Size: len(body)}
	if out.OnlyAsks() && len(body) == 0 {
		return out, nil
	}
	out.Models = append(modelsInPath(u), u.Query()["model"]...)
	if len(body) == 0 {
		return out, nil
	}
	if !json.Valid(body) || !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return out, ErrUnreadable
	}
	var others []string
	for name, value := range members(body) {
		switch name {
		case "model":
			out.Models = append(out.Models, modelsIn(value, 0)...)
		case "models", "fallbacks", "tools", "requests":
			others = append(others, modelsBelow(name, value)...)
		case "max_tokens", "max_output_tokens", "max_completion_tokens":
			var most int
			_ = json.Unmarshal(value, &most) // a value of another kind sets no bound
			out.MaxOutput = max(out.MaxOutput, most)
		case "background":
			out.Background = out.Background || string(value) != "false" && string(value) != "null"
		}
	}
	out.Models = append(out.Models, others...)
	return out, nil
}

// OnlyAsks reports whether the request only fetches something, such as the list of models.
func (o Outgoing) OnlyAsks() bool {
	return o.Size == 0 && (o.Method == http.MethodGet || o.Method == http.MethodHead)
}

// modelsInPath finds the model where Bedrock, Vertex, Gemini and Azure take it.
func modelsInPath(u *url.URL) (models []string) {
	segments := strings.Split(u.EscapedPath(), "/")
	for i, segment := range segments {
		segments[i], _ = url.PathUnescape(segment) // EscapedPath is valid
	}
	segments = slices.DeleteFunc(segments, func(segment string) bool { return segment == "" })
	for i := 1; i < len(segments); i++ {
		switch name := segments[i]; strings.ToLower(segments[i-1]) {
		case "model", "deployments":
			models = append(models, name)
		case "models":
			if method := strings.LastIndexByte(name, ':'); method >= 0 {
				models = append(models, name[:method])
			}
		}
	}
	return models
}

// modelsBelow finds the models that a request would also use: its fallbacks, a tool's own, and those of a batch.
func modelsBelow(name string, value json.RawMessage) []string {
	if name == "requests" {
		return modelsIn(value, 2)
	}
	return modelsIn(value, 1)
}

// modelsIn returns the strings in a value, and those of each member "model" in objects down to a depth.
func modelsIn(value json.RawMessage, depth int) (models []string) {
	var name string
	var list []json.RawMessage
	switch {
	case string(value) == "null":
	case json.Unmarshal(value, &name) == nil:
		return []string{name}
	case depth > 0 && json.Unmarshal(value, &list) == nil:
		for _, item := range list {
			if item[0] != '[' {
				models = append(models, modelsIn(item, depth)...)
			}
		}
	case depth > 0 && value[0] == '{':
		for key, member := range members(value) {
			if key == "model" || key == "params" {
				models = append(models, modelsIn(member, depth-1)...)
			}
		}
	case depth == 0: // no list allows it, and the server may read it in any way
		return []string{string(value)}
	}
	return models
}

// members yields each member of a valid JSON object, repeated ones too, with its name in lower case.
func members(object []byte) iter.Seq2[string, json.RawMessage] {
	return func(yield func(string, json.RawMessage) bool) {
		tokens := json.NewDecoder(bytes.NewReader(object))
		_, err := tokens.Token()
		for err == nil && tokens.More() {
			var value json.RawMessage
			token, _ := tokens.Token()
			name, _ := token.(string)
			err = tokens.Decode(&value)
			if err == nil && !yield(strings.ToLower(strings.ToUpper(name)), value) {
				return
			}
		}
	}
}
