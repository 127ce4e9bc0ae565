package mcp

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"chock/internal/base/text"
	"chock/internal/chat"
)

// renames maps the name that a model sees for a property to the server's own.
type renames map[string]string

// The keywords of JSON Schema under which further schemas stand.
var (
	holdSchemas = []string{
		"items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf", "not", "if",
		"then", "else", "contains",
	}
	holdNamedSchemas = []string{"properties", "patternProperties", "$defs", "definitions"}
)

// valid returns a property's name as every API takes it. One that had to change ends in
// a hash, so that it is no other name in the schema or in a call.
func (r renames) valid(name string) string {
	const longest = 64
	if name != "" && len(name) <= longest && text.Only(name, "-_.") {
		return name
	}
	mark := fmt.Sprintf("_%.2x", sha256.Sum256([]byte(name)))
	valid := text.Head(strings.Trim(underscored(name), "_"), longest-len(mark)) + mark
	r[valid] = name
	return valid
}

// fit rewrites a schema, or a list of them, to what the APIs take: valid property names, and items for every array.
func (r renames) fit(schema json.RawMessage) json.RawMessage {
	if list, isList := mapList(schema, r.fit); isList {
		return list
	}
	var fields chat.Fields
	if json.Unmarshal(schema, &fields) != nil || fields == nil {
		return schema
	}
	for _, keyword := range holdSchemas {
		if fields[keyword] != nil {
			fields[keyword] = r.fit(fields[keyword])
		}
	}
	for _, keyword := range holdNamedSchemas {
		if fields[keyword] != nil {
			fields[keyword] = r.fitNamed(fields[keyword], keyword == "properties")
		}
	}
	var required []string
	if json.Unmarshal(fields["required"], &required) == nil {
		for i, name := range required {
			required[i] = r.valid(name)
		}
		fields["required"] = encode(required)
	}
	var pointer string
	if json.Unmarshal(fields["$ref"], &pointer) == nil {
		fields["$ref"] = encode(r.fitPointer(pointer))
	}
	if bytes.Contains(fields["type"], []byte(`"array"`)) && fields["items"] == nil {
		fields["items"] = json.RawMessage("{}")
	}
	return encode(fields)
}

func (r renames) fitNamed(schemas json.RawMessage, areProperties bool) json.RawMessage {
	rename := func(name string) string { return name }
	if areProperties {
		rename = r.valid
	}
	return mapFields(schemas, rename, r.fit)
}

func (r renames) fitPointer(pointer string) string {
	steps := strings.Split(pointer, "/")
	for i := 1; i < len(steps); i++ {
		if steps[i-1] == "properties" && steps[i] != "properties" {
			steps[i] = r.valid(steps[i])
		}
	}
	return strings.Join(steps, "/")
}

// restore gives a call's arguments the server's own names again.
func (r renames) restore(args json.RawMessage) json.RawMessage {
	if len(r) == 0 {
		return args
	}
	if list, isList := mapList(args, r.restore); isList {
		return list
	}
	own := func(name string) string {
		if original, renamed := r[name]; renamed {
			return original
		}
		return name
	}
	return mapFields(args, own, r.restore)
}

func mapList(value json.RawMessage, change func(json.RawMessage) json.RawMessage) (_ json.RawMessage, isList bool) {
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil || items == nil {
		return nil, false
	}
	for i, item := range items {
		items[i] = change(item)
	}
	return encode(items), true
}

// mapFields leaves a value that is no object as it is.
func mapFields(
	value json.RawMessage, rename func(string) string, change func(json.RawMessage) json.RawMessage,
) json.RawMessage {
	var fields chat.Fields
	if json.Unmarshal(value, &fields) != nil || fields == nil {
		return value
	}
	changed := chat.Fields{}
	for name, field := range fields {
		changed[rename(name)] = change(field)
	}
	return encode(changed)
}

// encode takes only values that were decoded from JSON, so it cannot fail.
func encode[V string | []string | []json.RawMessage | chat.Fields](value V) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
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
