package fakemodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
)

// validProperty is the pattern that Anthropic's API quotes when it refuses a tool.
var validProperty = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)

// schema is the part of a tool's schema that the APIs have rules for.
type schema struct {
	Type       json.RawMessage
	Properties map[string]*schema
	Items      *schema
}

// UnmarshalJSON passes over what is no object, since a schema may also be true or a list.
func (s *schema) UnmarshalJSON(data []byte) error {
	type plain schema
	_ = json.Unmarshal(data, (*plain)(s))
	return nil
}

// check refuses in Anthropic's words for a property, and in OpenAI's for an array.
func (s *schema) check() error {
	if s == nil {
		return nil
	}
	if string(s.Type) == `"array"` && s.Items == nil {
		return errors.New("invalid schema for function: array schema missing items")
	}
	for name, property := range s.Properties {
		if !validProperty.MatchString(name) {
			return fmt.Errorf("input_schema.properties: Property keys should match pattern '%s'", validProperty)
		}
		if err := property.check(); err != nil {
			return err
		}
	}
	return s.Items.check()
}
