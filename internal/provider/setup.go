package provider

import (
	"cmp"
	"slices"

	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/provider/catalog"
)

// Setup returns the model's part of every request, by what is known now.
func (m *Model) Setup() chat.Setup {
	p := m.client.provider
	facts := m.facts()
	name := catalog.Parse(m.origin.Model)
	setup := chat.Setup{Origin: m.origin, Endpoint: Endpoint(p), Images: facts.Images != nil && *facts.Images}
	setup.Address = LoggedAddress(p.URL())
	setup.Reasoning = facts.fitEffort(m.effort)
	switch {
	case p.Kind == config.Anthropic:
		setup.Thinking = facts.Thinking
		setup.Notes = facts.Thinking == chat.AdaptiveThinking && name.IsClaude() && !firstWithNotes.After(name.Version)
	case m.effort == "" && len(facts.Efforts) > 0: // many of these models do not think unless they are asked to
		setup.Reasoning = facts.usualEffort(name)
	}
	if p.Kind == config.OpenAICompat && m.runsOn() == "" {
		setup.Dialect = dialectOf(vendorOf(p), name)
	}
	// Claude's API demands a bound, and a gateway that is given none may choose a small one.
	if p.Kind == config.Anthropic || name.IsClaude() {
		setup.MaxOutput = facts.outputBound(setup.Reasoning, m.Window())
	}
	setup.MaxOutput = cmp.Or(m.operator.Model(m.origin.Model).OutputTokens, setup.MaxOutput)
	return m.refusals.apply(setup)
}

// firstWithNotes is the first version of Claude that writes progress notes in its thinking blocks.
var firstWithNotes = catalog.Version{5, 5}

func dialectOf(vendor catalog.Vendor, name catalog.Name) chat.Dialect {
	switch {
	case name.IsClaude():
		return chat.ClaudeDialect
	case vendor == catalog.Gemini:
		return chat.GeminiDialect
	case vendor == catalog.DeepSeek:
		return chat.DeepSeekDialect
	case vendor == catalog.Mistral:
		return chat.MistralDialect
	}
	return "" // a gateway that passes one of these rules on says so in a refusal
}

// outputBound leaves room to think. It is not the model's whole limit, because rate limits count the bound.
func (f Facts) outputBound(effort string, window int) int {
	const unknown, usual, atTopEfforts = 8192, 32_000, 64_000
	bound := usual
	if slices.Contains([]string{"xhigh", "max"}, effort) ||
		len(f.Efforts) > 0 && effort == f.Efforts[len(f.Efforts)-1] {
		bound = atTopEfforts
	}
	if f.MaxOutput == 0 {
		return min(unknown, max(window/4, 256))
	}
	return min(bound, f.MaxOutput, max(window/3, 256))
}

// usualEffort is the vendor's default, or a level at which the model thinks.
func (f Facts) usualEffort(name catalog.Name) string {
	switch {
	case f.DefaultEffort != "" && f.DefaultEffort != "none":
		return f.fitEffort(f.DefaultEffort)
	case name.Line() == "gpt":
		return f.fitEffort("medium")
	}
	return f.fitEffort("high")
}

// fitEffort returns the nearest effort that the model takes, since the APIs refuse any other. Of two as near, it is
// the lower. A input for some thinking never becomes none.
func (f Facts) fitEffort(wanted string) string {
	if wanted == "" || f.Efforts == nil {
		return wanted
	}
	names := config.Effort("").Names()
	at := slices.Index(names, wanted)
	for distance := range names {
		for _, i := range []int{at - distance, at + distance} {
			if i >= min(at, 1) && i < len(names) && slices.Contains(f.Efforts, names[i]) {
				return names[i]
			}
		}
	}
	return ""
}
