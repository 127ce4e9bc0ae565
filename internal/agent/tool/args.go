package tool

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"chock/internal/base/text"
	"chock/internal/chat"
)

// shape is the part of a tool's schema that arguments are checked against.
type shape struct {
	Type       string
	Properties map[string]shape
	Required   []string
	Items      *shape
}

func (s shape) names() string { return strings.Join(slices.Sorted(maps.Keys(s.Properties)), ", ") }

// notRun is in the result of every call whose arguments were refused.
const notRun = "so the call did not run"

// WasRefused reports whether a logged call did nothing, because its arguments or its edit were refused.
func WasRefused(name string, r Result) bool {
	firstLine, _, _ := strings.Cut(r.Text, "\n")
	return r.IsError && (name == editFile.Name || strings.Contains(firstLine, notRun))
}

// decode takes an argument whose meaning is certain, and refuses any other: a misspelt
// one that was ignored would make the call do something other than what was meant.
func decode[A any](args, schema string) (a A, err error) {
	var s shape
	if err := json.Unmarshal([]byte(schema), &s); err != nil {
		return a, err
	}
	if text.Blank(args) {
		args = "{}"
	}
	var given chat.Fields
	if err := json.Unmarshal([]byte(args), &given); err != nil {
		if _, ok := errors.AsType[*json.SyntaxError](err); ok {
			return a, callErrorf("The arguments are not valid JSON (%v), %s. Send one object with: %s.",
				err, notRun, s.names())
		}
		return a, callErrorf("The arguments are not a JSON object, %s. Send one with: %s.", notRun, s.names())
	}
	fixed, err := s.object(given)
	if err != nil {
		return a, err
	}
	err = json.Unmarshal(fixed, &a)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		name, wanted := s.at(wrong.Field)
		return a, callErrorf("The argument %q must be %s, %s.", name, wanted.typeName(), notRun)
	}
	return a, err
}

// object fixes an object, and checks the names of its members.
func (s shape) object(given chat.Fields) (json.RawMessage, error) {
	given, err := s.mendFields(given)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, known := s.Properties[name]; !known {
			return nil, callErrorf("This tool has no argument %q, %s. It takes: %s.",
				text.Truncate(name, 80), notRun, s.names())
		}
	}
	for _, name := range s.Required {
		if given[name] == nil {
			return nil, callErrorf("The argument %q is missing, %s.", name, notRun)
		}
	}
	return json.Marshal(given)
}

// at finds the argument that a decoding error names. The error's path also holds Go's embedded structs.
func (s shape) at(path string) (name string, found shape) {
	found = s
	for step := range strings.SplitSeq(strings.ToLower(path), ".") {
		within := cmp.Or(found.Items, &found)
		if next, known := within.Properties[step]; known {
			name = step
			found = next
		}
	}
	return name, found
}

func (s shape) typeName() string {
	if s.Items != nil && s.Items.Type == "object" {
		return "a list of objects with " + s.Items.names()
	}
	return typeNames[s.Type]
}

var typeNames = map[string]string{
	"string": "a string", "integer": "a whole number", "number": "a number", "boolean": "true or false",
	"array": `a list of strings, such as ["go","test","./..."]`,
}

// seconds reads a timeout that a model gave. Only 0 itself asks for the usual one.
func seconds(given float64, usual, most time.Duration) (time.Duration, error) {
	if given < 0 || given > most.Seconds() {
		return 0, callErrorf("timeout_s must be between 0 and %.0f.", most.Seconds())
	}
	if given == 0 {
		return usual, nil
	}
	return duration(given), nil
}

// duration converts a positive number of seconds. It never rounds down to 0, which would mean no timeout.
func duration(seconds float64) time.Duration {
	return max(time.Duration(seconds*float64(time.Second)), time.Millisecond)
}
