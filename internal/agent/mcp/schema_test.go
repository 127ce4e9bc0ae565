package mcp

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"chock/internal/testutil/fakemodel"
)

func refusalOf(schema json.RawMessage) error {
	const request = `{"model":"m","max_tokens":1,"tools":[{"name":"t","input_schema":%s}],"messages":[{"role":"user","content":"task"}]}`
	return fakemodel.Parse(fakemodel.Anthropic, fmt.Appendf(nil, request, schema)).Fault
}

func TestASchemaIsFittedToTheAPIsAndCallsAreMappedBack(t *testing.T) {
	for _, refused := range []string{`{"properties":{"$filter":{}}}`, `{"properties":{"ids":{"type":"array"}}}`} {
		if refusalOf(json.RawMessage(refused)) == nil {
			t.Fatalf("the API should refuse %s", refused)
		}
	}
	names := renames{}
	fitted := names.fit(objectSchema(
		[]byte(`{"required":["$filter"],"properties":{"$filter":{"type":"string"},"filter":{"type":"array"},
		"same":{"$ref":"#/properties/$filter"},"rows":{"type":"array","items":{"properties":{"a b":{"const":{"$kept":1}}}}}}}`)))
	if err := refusalOf(fitted); err != nil {
		t.Fatal(err)
	}
	filter := names.valid("$filter")
	spaced := names.valid("a b")
	for _, want := range []string{`"required":["` + filter + `"]`, `"#/properties/` + filter + `"`, `{"$kept":1}`} {
		if !strings.Contains(string(fitted), want) {
			t.Errorf("%s lacks %s", fitted, want)
		}
	}
	call := fmt.Sprintf(`{%q:%[1]q,"filter":[12345678901234567890],"rows":[{%q:null}]}`, filter, spaced)
	want := fmt.Sprintf(`{"$filter":%q,"filter":[12345678901234567890],"rows":[{"a b":null}]}`, filter)
	if got := string(names.restore(json.RawMessage(call))); got != want {
		t.Errorf("got %s", got)
	}
}
