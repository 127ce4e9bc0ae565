package mcp

import (
	"encoding/json"
	"regexp"
	"testing"

	"pgregory.net/rapid"

	"chock/internal/chat"
	_ "chock/internal/testutil/rapidseed"
)

func TestNamesAreValidAndDistinct(t *testing.T) {
	valid := regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	seen := map[string][2]string{}
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			pair := [2]string{
				rapid.StringMatching(`[a_]{1,4}`).Draw(t, "server"),
				rapid.StringMatching(`(x{60})?[a_.é]{0,4}`).Draw(t, "tool"),
			}
			name := Name(pair[0], pair[1])
			if other, taken := seen[name]; taken && other != pair || !valid.MatchString(name) {
				t.Fatalf("%q and %q are named %q", pair, other, name)
			}
			seen[name] = pair
		}
	})
}

func TestAChoiceAtTheTopOfASchemaIsFlattened(t *testing.T) {
	got := objectSchema([]byte(
		`{"$schema":"x","required":null,"oneOf":[{"properties":{"a":{"type":"string"}}},{"properties":{"b":{}}}]}`))
	if want := `{"properties":{"a":{"type":"string"},"b":{}},"type":"object"}`; string(got) != want {
		t.Fatalf("got %s", got)
	}
}

func FuzzSchema(f *testing.F) {
	for _, schema := range []string{
		"null", "[]", `{"type":"string","properties":3,"anyOf":[null,{"properties":null}],"required":true}`,
	} {
		f.Add([]byte(schema))
	}
	f.Fuzz(func(t *testing.T, schema []byte) {
		var got chat.Fields
		if err := json.Unmarshal(objectSchema(schema), &got); err != nil || string(got["type"]) != `"object"` ||
			got["properties"][0] != '{' || got["anyOf"] != nil {
			t.Fatalf("got %s, %v", got, err)
		}
	})
}
