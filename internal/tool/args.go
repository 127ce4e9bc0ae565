package tool

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"chock/internal/text"
)

// shape is the part of a tool's schema that arguments are checked against.
type shape struct {
	Properties map[string]struct{ Type string }
	Required   []string
}

// decode reads arguments strictly: a misspelt one that was ignored would make
// the call do something other than what was meant.
func decode[A any](args, schema string) (a A, err error) {
	var s shape
	if err := json.Unmarshal([]byte(schema), &s); err != nil {
		return a, err
	}
	if text.Blank(args) {
		args = "{}"
	}
	names := strings.Join(slices.Sorted(maps.Keys(s.Properties)), ", ")
	var given map[string]json.RawMessage
	if err := json.Unmarshal([]byte(args), &given); err != nil {
		if _, ok := errors.AsType[*json.SyntaxError](err); ok {
			return a, mistakef("The arguments are not valid JSON (%v), so the call did not run. Send one object with: %s.", err, names)
		}
		return a, mistakef("The arguments are not a JSON object, so the call did not run. Send one with: %s.", names)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, known := s.Properties[name]; !known {
			return a, mistakef("This tool has no argument %q, so the call did not run. It takes: %s.", text.Brief(name, 80), names)
		}
	}
	for _, name := range s.Required {
		if value := given[name]; value == nil || string(value) == "null" {
			return a, mistakef("The argument %q is missing, so the call did not run.", name)
		}
	}
	err = json.Unmarshal([]byte(args), &a)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		name := strings.ToLower(wrong.Field)
		return a, mistakef("The argument %q must be %s, so the call did not run.", name, typeNames[s.Properties[name].Type])
	}
	return a, err
}

var typeNames = map[string]string{
	"string": "a string", "integer": "a whole number", "number": "a number", "boolean": "true or false",
	"array": `a list of strings, such as ["go","test","./..."]`,
}

// seconds reads a timeout that a model gave. Only 0 itself asks for the usual one.
func seconds(given float64, usual, most time.Duration) (time.Duration, error) {
	if given < 0 || given > most.Seconds() {
		return 0, mistakef("timeout_s must be between 0 and %.0f.", most.Seconds())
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
