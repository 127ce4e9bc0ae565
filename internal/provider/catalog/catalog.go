// Package catalog knows the limits, abilities and prices of the vendors' models without asking anyone.
//
// No catalogue is current for long, so a lookup has two steps. Find matches a name in any cloud's spelling.
// Relative finds the newest earlier model of the same family, whose limits are the best guess for a new one.
package catalog

import (
	_ "embed"
	"encoding/json"
	"iter"
	"slices"
	"strings"
)

//go:generate go run chock/dev/catalog -o models.tsv

// table has a line for each model: its vendor, its id and its traits, with tabs between them.
// The facts come from LiteLLM's public list of models and prices.
//
//go:embed models.tsv
var table string

// Vendor is a company that sells models at its own address.
type Vendor string

// The vendors. Bedrock has entries of its own because its prices differ by region, and OpenRouter has none because
// it lists its models itself.
const (
	Anthropic  Vendor = "anthropic"
	OpenAI     Vendor = "openai"
	Gemini     Vendor = "gemini"
	DeepSeek   Vendor = "deepseek"
	XAI        Vendor = "xai"
	Mistral    Vendor = "mistral"
	Groq       Vendor = "groq"
	Bedrock    Vendor = "bedrock"
	OpenRouter Vendor = "openrouter"
)

// Defaults are a vendor's mainstream model for coding, and its cheap one.
type Defaults struct{ Coding, Cheap string }

// DefaultsOf holds the models that run when nobody names one.
var DefaultsOf = map[Vendor]Defaults{
	Anthropic:  {"claude-sonnet-5-5", "claude-haiku-5-5"},
	OpenAI:     {"gpt-6.2-sol", "gpt-6-luna"},
	Gemini:     {"gemini-4-carbon", "gemini-3.8-flash"},
	DeepSeek:   {"deepseek-v4-pro", "deepseek-flash"},
	XAI:        {"grok-4.7", "grok-code-fast"},
	Mistral:    {"mistral-medium-latest", "mistral-small-latest"},
	Groq:       {"openai/gpt-oss-120b", "openai/gpt-oss-20b"},
	OpenRouter: {"anthropic/claude-sonnet-5.5", "anthropic/claude-haiku-5.5"},
}

// Model is one entry of the catalogue.
type Model struct {
	Vendor Vendor
	ID     string
	// traits is JSON. It is decoded only for the model in use, since decoding them all would slow every start.
	traits string
}

// Traits returns what the catalogue knows of the model. The zero Model has none.
func (m Model) Traits() (traits Traits) {
	_ = json.Unmarshal([]byte(m.traits), &traits) // a test decodes every entry
	return traits
}

// SoldBy yields the entries of some vendors.
func SoldBy(vendors ...Vendor) iter.Seq[Model] {
	return func(yield func(Model) bool) {
		for line := range strings.Lines(table) {
			vendor, rest, _ := strings.Cut(line, "\t")
			id, traits, _ := strings.Cut(rest, "\t")
			if slices.Contains(vendors, Vendor(vendor)) && !yield(Model{Vendor(vendor), id, traits}) {
				return
			}
		}
	}
}

// Find returns the entry that a name stands for at one of the vendors. An exact name wins over another spelling.
func Find(name string, vendors ...Vendor) (Model, bool) {
	wanted := Canonical(name)
	var found Model
	for m := range SoldBy(vendors...) {
		if m.ID == name {
			return m, true
		}
		if found.ID == "" && m.Vendor != Bedrock && Canonical(m.ID) == wanted {
			found = m
		}
	}
	return found, found.ID != ""
}

// Relative returns the newest known model of the name's family that is not newer than the name. A new family of a
// known line, such as gpt-7-nova, gets the line's default model.
func Relative(name string, vendors ...Vendor) (Model, bool) {
	wanted := Parse(name)
	var best Model
	var newest Version
	for m := range SoldBy(vendors...) {
		if m.Vendor == Bedrock {
			continue
		}
		known := Parse(m.ID)
		if known.Family != wanted.Family || wanted.Version != nil && known.Version.After(wanted.Version) {
			continue
		}
		if known.Version.After(newest) {
			best = m
			newest = known.Version
		}
	}
	if newest != nil {
		return best, true
	}
	for _, vendor := range vendors {
		usual := Parse(DefaultsOf[vendor].Coding)
		if usual.Line() == wanted.Line() && usual.Version != nil && wanted.Version != nil &&
			wanted.Version[0] >= usual.Version[0] && wanted.Version[0] <= usual.Version[0]+mostGenerations {
			return Find(DefaultsOf[vendor].Coding, vendor)
		}
	}
	return Model{}, false
}

// mostGenerations keeps a number that is no version, such as a size, from passing for a later generation.
const mostGenerations = 5
