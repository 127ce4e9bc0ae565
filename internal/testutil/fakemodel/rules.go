package fakemodel

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

func checkFormat(wire Wire, b body, data []byte) error {
	switch {
	case b.Model == "":
		return errors.New("model is required")
	case !utf8.Valid(data):
		return errors.New("the body is not UTF-8")
	case wire != Anthropic:
		return nil
	case b.MaxTokens < 1:
		return errors.New("max_tokens is required")
	case bytes.Count(data, []byte(`"cache_control":`)) > 4:
		return errors.New("at most 4 blocks may have cache_control")
	}
	for i, m := range b.Messages {
		if m.Role != []string{"user", "assistant"}[i%2] {
			return fmt.Errorf("messages.%d: roles must alternate, starting with user", i)
		}
	}
	return nil
}

// The strictest of the three APIs' patterns.
var (
	validID   = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,40}$`)
	validName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
)

func callProblem(call Item, used map[string]bool) string {
	var object map[string]json.RawMessage
	switch {
	case !validID.MatchString(call.ID) || used[call.ID]:
		return "has an id that is malformed or repeated"
	case !validName.MatchString(call.Name):
		return "has a malformed name"
	case json.Unmarshal([]byte(call.Text), &object) != nil || object == nil:
		return "has arguments that are not an object"
	}
	return ""
}

// checkItems holds the rules that the APIs share.
func checkItems(items []Item) error {
	if len(items) == 0 || items[0].Kind != User {
		return errors.New("the conversation must start with the user")
	}
	open := map[string]bool{}
	used := map[string]bool{}
	answering := false
	for i, item := range items {
		var problem string
		switch {
		case strings.TrimSpace(item.Text) == "":
			problem = "is blank, or unsigned"
		case item.Kind == Result && !open[item.ID]:
			problem = "answers no open call"
		case len(open) > 0 && item.Kind != Result && (answering || item.Kind == User):
			problem = "stands between calls and their results"
		case item.Kind == Thought && (i+1 == len(items) || items[i+1].Kind == User || items[i+1].Kind == Result):
			problem = "lacks the item that must follow it"
		case item.Kind == ToolCall:
			problem = callProblem(item, used)
			open[item.ID] = true
			used[item.ID] = true
		}
		if problem != "" {
			return fmt.Errorf("item %d (%s) %s", i, item.Kind, problem)
		}
		answering = item.Kind == Result
		if answering {
			delete(open, item.ID)
		}
	}
	if last := items[len(items)-1].Kind; len(open) > 0 || last != User && last != Result {
		return errors.New("the conversation must end with the user, every call answered")
	}
	return nil
}
