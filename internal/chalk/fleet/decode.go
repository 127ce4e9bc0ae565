package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"chock/internal/base/text"
)

const maxNesting = 64

// fields are the names that an object may have, by how deep it lies.
var fields = map[int][]string{1: {"workstreams"}, 3: {"ticket", "title", "context", "checkpoints", "after"}}

// decodePlan is stricter than encoding/json, which takes a name in any case, and the last of two.
func decodePlan(source string) (p Plan, _ error) {
	if !utf8.ValidString(source) {
		return p, errors.New("it is not UTF-8 text; save it as that")
	}
	at := func(offset int64, err error) error {
		return fmt.Errorf("line %d: %w", 1+strings.Count(source[:min(int(offset), len(source))], "\n"), err)
	}
	tokens := json.NewDecoder(strings.NewReader(source))
	if err := walk(tokens, 1); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return p, errors.New("the JSON ends too soon; close each string, list and object")
	} else if err != nil {
		return p, at(tokens.InputOffset(), err)
	}
	err := json.Unmarshal([]byte(source), &p)
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		return p, at(bad.Offset, err)
	}
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		name := bad.Field[strings.LastIndex(bad.Field, ".")+1:]
		want := map[string]string{"": `the plan must be an object with "workstreams"`, "workstreams": `"workstreams" must be a list of objects`,
			"checkpoints": `"checkpoints" must be a list of strings`, "after": `"after" must be a list of tickets' names`}[name]
		if want == "" {
			want = fmt.Sprintf("%q must be a string", name)
		}
		return p, at(bad.Offset, errors.New(want))
	}
	return p, err
}

// walk reads one value, and checks the names in its objects.
func walk(tokens *json.Decoder, depth int) error {
	opening, err := tokens.Token()
	if _, nests := opening.(json.Delim); err != nil || !nests {
		return err
	}
	if depth > maxNesting {
		return fmt.Errorf("it is nested deeper than the limit of %d", maxNesting)
	}
	for seen := []string{}; tokens.More(); {
		if opening == json.Delim('{') {
			token, err := tokens.Token()
			name, _ := token.(string)
			switch known := fields[depth]; {
			case err != nil:
				return err
			case known == nil: // its type is wrong, which is said later
			case !slices.Contains(known, name):
				return fmt.Errorf("there is no field %q; the nearest is %q", text.Brief(name, 60), text.Nearest(text.Head(name, 60), known))
			case slices.Contains(seen, name):
				return fmt.Errorf("the field %q is given twice", name)
			default:
				seen = append(seen, name)
			}
		}
		if err := walk(tokens, depth+1); err != nil {
			return err
		}
	}
	_, err = tokens.Token()
	return err
}
