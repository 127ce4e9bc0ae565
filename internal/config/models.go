package config

import (
	"errors"

	"chock/internal/chat"
)

// Model is an entry of .models. What it gives overrides the provider's word and the catalogue's.
type Model struct {
	Model         string        `zon:"model,required"`
	ContextTokens int           `zon:"context_tokens"`
	OutputTokens  int           `zon:"max_output_tokens"`
	CompactTokens int           `zon:"compact_tokens"`
	Images        *bool         `zon:"images"`
	Efforts       []Effort      `zon:"efforts"`
	Thinking      chat.Thinking `zon:"thinking"`
}

// Check implements zon.Checker.
func (m Model) Check() error {
	if m.ContextTokens < 0 || m.OutputTokens < 0 || m.CompactTokens < 0 {
		return errors.New("a number of tokens cannot be negative")
	}
	return nil
}

// Model returns the last entry of .models for a model, or an empty one.
func (o Operator) Model(id string) Model {
	var found Model
	for _, m := range o.Models {
		if m.Model == id {
			found = m
		}
	}
	return found
}
