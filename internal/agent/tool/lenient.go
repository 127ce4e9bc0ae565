package tool

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"chock/internal/chat"
)

// otherNames are what other agents call an argument, in lower case and without underscores.
// One counts only for a tool that has the argument and lacks the other name.
var otherNames = map[string]string{
	"filepath": "path", "file": "path", "filename": "path", "dirpath": "path", "directory": "path",
	"oldstring": "old_text", "oldstr": "old_text", "newstring": "new_text", "newstr": "new_text",
	"contents": "content", "filetext": "content",
	"cmd": "command", "workdir": "cwd", "workingdirectory": "cwd", "runinbackground": "background",
	"timeout": "timeout_s", "timeoutms": "timeout_s", "timeoutseconds": "timeout_s",
	"include": "glob", "-i": "ignore_case", "caseinsensitive": "ignore_case", "-c": "context",
}

func squeeze(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// ownName returns the argument that a name stands for, or the name itself.
func (s shape) ownName(name string) string {
	if _, known := s.Properties[name]; known {
		return name
	}
	for own := range s.Properties {
		if squeeze(own) == squeeze(name) || own == otherNames[squeeze(name)] {
			return own
		}
	}
	return name
}

// mendFields gives an object's members their own names and types, where what was meant is certain.
func (s shape) mendFields(given chat.Fields) (chat.Fields, error) {
	fixed := chat.Fields{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		own := s.ownName(name)
		value := given[name]
		if string(value) == "null" {
			continue
		}
		if own == "timeout_s" {
			value = inSeconds(squeeze(name), value)
		}
		if _, isCommand := s.Properties["argv"]; isCommand {
			if own == "description" { // other agents show it to the person, and it changes nothing
				continue
			}
			own = lineOrWords(own, value)
		}
		if fixed[own] != nil {
			return nil, callErrorf("The argument %q is given twice, under two names, %s.", own, notRun)
		}
		var err error
		if fixed[own], err = s.Properties[own].coerce(value); err != nil {
			return nil, err
		}
	}
	return fixed, nil
}

// lineOrWords names a command by its form, since agents differ on which name takes a list.
func lineOrWords(name string, value json.RawMessage) string {
	isList := func(value []byte) bool { return json.Unmarshal(value, new([]json.RawMessage)) == nil }
	inner, isString := unquoted(value)
	switch {
	case name == "command" && isList(value):
		return "argv"
	case name == "argv" && isString && !strings.HasPrefix(inner, "["):
		return "command"
	}
	return name
}

func unquoted(value json.RawMessage) (inner string, isString bool) {
	err := json.Unmarshal(value, &inner)
	return strings.TrimSpace(inner), err == nil
}

// inSeconds converts a timeout. Other agents count a bare "timeout" in seconds or in milliseconds,
// and a round number of 5,000 or more is the latter.
func inSeconds(name string, value json.RawMessage) json.RawMessage {
	written := strings.Trim(string(value), `" `)
	number, err := strconv.ParseFloat(written, 64)
	if err != nil {
		duration, err := time.ParseDuration(written)
		if err != nil {
			return value
		}
		number = duration.Seconds()
	} else if name == "timeoutms" || name == "timeout" && number >= 5000 && math.Mod(number, 1000) == 0 {
		number /= 1000
	}
	if converted, err := json.Marshal(number); err == nil {
		return converted
	}
	return value
}

// coerce converts a value that came as a string, or a number that should have.
// Any other is left for decoding to refuse.
func (s shape) coerce(value json.RawMessage) (json.RawMessage, error) {
	inner, isString := unquoted(value)
	var number float64
	if s.Type == "string" {
		if json.Unmarshal(value, &number) == nil && string(value) != "null" {
			return json.Marshal(string(value))
		}
		return value, nil
	}
	if s.Type == "boolean" {
		inner = strings.ToLower(inner)
	}
	if isString && inner != "null" && json.Valid([]byte(inner)) {
		value = json.RawMessage(inner)
	}
	switch {
	case s.Type == "integer" && json.Unmarshal(value, &number) == nil:
		return json.Marshal(number) // 3.0 becomes 3
	case s.Type == "array" && s.Items != nil:
		return s.Items.mendList(value)
	}
	return value, nil
}

// mendList fixes each item of a list.
func (s shape) mendList(list json.RawMessage) (json.RawMessage, error) {
	var items []json.RawMessage
	if !bytes.HasPrefix(list, []byte("[")) || json.Unmarshal(list, &items) != nil {
		return list, nil //nolint:nilerr // decoding names the type that it should have had
	}
	for i, item := range items {
		var fields chat.Fields
		var err error
		if s.Type == "object" && json.Unmarshal(item, &fields) == nil {
			items[i], err = s.object(fields)
		} else {
			items[i], err = s.coerce(item)
		}
		if err != nil {
			return nil, err
		}
	}
	return json.Marshal(items)
}
