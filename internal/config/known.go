package config

import (
	"cmp"
	"net"
	"os"
	"slices"
	"strings"
)

// Known lists the providers that need no config.zon, whether or not they have a key, in order of preference.
func Known() []Provider {
	known := []Provider{
		{Name: "anthropic", Kind: Anthropic, BaseURL: os.Getenv("ANTHROPIC_BASE_URL")},
		{Name: "openai", Kind: OpenAI, BaseURL: os.Getenv("OPENAI_BASE_URL")},
	}
	if host := variable("OLLAMA_HOST"); host != "" {
		known = append(known, Provider{Name: ollama, Kind: OpenAICompat, BaseURL: ollamaURL(host)})
	}
	known = append(known,
		vendor("openrouter", "https://openrouter.ai/api/v1"),
		vendor("gemini", "https://generativelanguage.googleapis.com/v1beta/openai"),
		vendor("deepseek", "https://api.deepseek.com"),
		vendor("xai", "https://api.x.ai/v1"),
		vendor("mistral", "https://api.mistral.ai/v1"),
		vendor("groq", "https://api.groq.com/openai/v1"),
	)
	for _, cloud := range knownClouds() {
		if cloud.OnlyIfPicked {
			known = append(known, cloud)
		} else { // a team that sends Claude Code to its cloud does not want its code sent to the vendor
			known = slices.Insert(known, 0, cloud)
		}
	}
	for i := range known {
		known[i].Builtin = true
	}
	return known
}

const ollama = "ollama"

func vendor(name, address string) Provider {
	return Provider{Name: name, Kind: OpenAICompat, BaseURL: address, OnlyIfPicked: true}
}

// knownClouds reads the variables that Claude Code reads, and those of Azure's OpenAI client.
func knownClouds() []Provider {
	claude := func(name string, cloud Cloud, address, toggle string) Provider {
		return Provider{
			Name: name, Kind: Anthropic, Cloud: cloud, BaseURL: address,
			OnlyIfPicked: !isOn("CLAUDE_CODE_USE_" + toggle), SkipsAuth: isOn("CLAUDE_CODE_SKIP_" + toggle + "_AUTH"),
		}
	}
	bedrock := claude("bedrock", Bedrock, variable("ANTHROPIC_BEDROCK_BASE_URL"), "BEDROCK")
	if isOn("CLAUDE_CODE_USE_MANTLE") {
		bedrock = claude("bedrock", BedrockMantle, variable("ANTHROPIC_BEDROCK_MANTLE_BASE_URL"), "MANTLE")
	}
	foundry := variable("ANTHROPIC_FOUNDRY_BASE_URL")
	if resource := variable("ANTHROPIC_FOUNDRY_RESOURCE"); foundry == "" && resource != "" {
		foundry = "https://" + resource + ".services.ai.azure.com/anthropic"
	}
	azure := Provider{Name: "azure", Kind: OpenAI, Cloud: Azure, OnlyIfPicked: true}
	if endpoint := variable("AZURE_OPENAI_ENDPOINT"); endpoint != "" {
		azure.BaseURL = strings.TrimSuffix(strings.TrimRight(endpoint, "/"), "/openai/v1") + "/openai/v1"
	}
	return []Provider{
		claude("foundry", Azure, foundry, "FOUNDRY"),
		claude("vertex", Vertex, variable("ANTHROPIC_VERTEX_BASE_URL"), "VERTEX"),
		bedrock,
		azure,
	}
}

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func isOn(name string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(variable(name)))
}

// KeyVariables names where the vendor's own tools look for a key. A key meant for the vendor is never sent to some
// other configured server.
func (p Provider) KeyVariables() []string {
	switch {
	case !p.takesEnvironment():
		return nil
	case p.Cloud.IsAWS():
		return []string{"AWS_BEARER_TOKEN_BEDROCK"}
	case p.Cloud == Vertex:
		return nil
	case p.Cloud == Azure && p.Kind == Anthropic:
		return []string{"ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN"}
	case p.Cloud == Azure:
		return []string{"AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"}
	case p.Kind == Anthropic:
		return []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"}
	case p.Kind == OpenAI:
		return []string{"OPENAI_API_KEY"}
	case p.OnlyIfPicked:
		return []string{strings.ToUpper(p.Name) + "_API_KEY"}
	}
	return nil
}

// takesEnvironment reports whether the vendor's variables are meant for this provider's address.
func (p Provider) takesEnvironment() bool { return p.Builtin || p.BaseURL == "" }

// ModelFromEnvironment is the model that Claude Code's variables pin at a cloud, or "".
func (p Provider) ModelFromEnvironment(cheap bool) string {
	if p.Cloud == "" || p.Kind != Anthropic || !p.Builtin {
		return ""
	}
	if cheap {
		return cmp.Or(variable("ANTHROPIC_DEFAULT_HAIKU_MODEL"), variable("ANTHROPIC_SMALL_FAST_MODEL"))
	}
	named := cmp.Or(variable("ANTHROPIC_MODEL"), "sonnet")
	if slices.Contains([]string{"sonnet", "opus", "haiku", "fable"}, named) {
		return variable("ANTHROPIC_DEFAULT_" + strings.ToUpper(named) + "_MODEL")
	}
	return strings.TrimSuffix(named, "[1m]") // Claude Code's mark for a large window is no part of the name
}

// ollamaURL accepts what Ollama does: a URL, host:port, a host or a port alone.
func ollamaURL(value string) string {
	value = strings.TrimSuffix(strings.TrimRight(value, "/"), "/v1")
	if strings.Contains(value, "://") {
		return value + "/v1"
	}
	host, port, err := net.SplitHostPort(value)
	if err != nil {
		host = strings.Trim(value, "[]")
		port = "11434"
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port) + "/v1"
}
