package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync/atomic"

	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/text"
)

// assumedWindow stands in for one that nobody can tell. If it is too large,
// the provider says so and the context is compacted.
const assumedWindow = 128_000

// Choice is what a run's flags ask for. Any field may be empty.
type Choice struct {
	Provider, Model string
	Reasoning       config.Effort
	// Cheap picks the vendor's small model, unless a model is named here or in config.zon.
	Cheap bool
}

// Model is one model of one provider, ready for a session.
type Model struct {
	client *Client
	setup  chat.Setup
	facts  Facts
	warn   func(string)

	// Subagents share the model, so these change under one another.
	serverWindow          atomic.Int64
	runtime               atomic.Pointer[Runtime]
	replied, warnedOfLoss atomic.Bool
}

// Choose resolves flags, config.zon and the environment to a model.
func Choose(ctx context.Context, o config.Operator, dirs config.Dirs, choice Choice, warn func(string)) (*Model, error) {
	p, err := o.Provider(dirs, choice.Provider)
	if err != nil {
		return nil, err
	}
	credential, err := p.Credential(dirs)
	if err != nil {
		return nil, err
	}
	m := &Model{client: NewClient(p, credential), warn: warn}
	id := cmp.Or(choice.Model, ConfiguredModel(o, dirs, p))
	if choice.Cheap && cmp.Or(choice.Model, o.Defaults.Model) == "" && p.Kind != config.OpenAICompat {
		id = cmp.Or(vendors(p)[0].DefaultSmallModelID, id)
	}
	if id == "" {
		if id, err = m.onlyModel(ctx); err != nil {
			return nil, err
		}
	}
	m.facts = Lookup(p, id, o.Prices)
	m.setup = chat.Setup{Origin: chat.Origin{Provider: p.Name, Wire: string(p.Kind), Model: id}, Images: p.Capabilities.Images}
	m.setup.Endpoint = Endpoint(p)
	wanted := string(cmp.Or(choice.Reasoning, p.Reasoning))
	if m.setup.Reasoning = m.facts.fitEffort(wanted, p.Kind); m.setup.Reasoning == "" && wanted != "" {
		warn(id + " takes no reasoning effort, so none is set")
	} else if m.setup.Reasoning != wanted {
		warn(fmt.Sprintf("%s does not take the reasoning effort %s, so it gets %s", id, wanted, m.setup.Reasoning))
	}
	m.inspect(ctx)
	if p.Kind == config.Anthropic { // the only API that demands a bound
		m.setup.MaxOutput = min(cmp.Or(m.facts.MaxOutput, 8192), 32_000, max(m.Window()/4, 256))
	}
	return m, nil
}

// ConfiguredModel is the model that p runs when no flag names one, or "".
func ConfiguredModel(o config.Operator, dirs config.Dirs, p config.Provider) string {
	if usual, err := o.Provider(dirs, ""); err == nil && usual.Name == p.Name && o.Defaults.Model != "" {
		return o.Defaults.Model
	}
	return DefaultModel(p)
}

func (m *Model) onlyModel(ctx context.Context) (string, error) {
	listed, err := m.client.Models(ctx)
	if err != nil && !errors.Is(err, ErrNoList) {
		return "", fmt.Errorf("no model is named, and %w", err)
	}
	var ids []string
	for _, l := range listed {
		ids = append(ids, l.ID)
	}
	if len(ids) == 1 {
		return ids[0], nil
	}
	return "", fmt.Errorf("name a model with .defaults.model in config.zon, or with --model for chock or CHALK_MODEL for chalk; provider %s lists: %s",
		m.client.provider.Name, cmp.Or(text.Some(ids), "none"))
}

// inspect learns a local server's runtime and window, as far as they are not known yet.
func (m *Model) inspect(ctx context.Context) {
	const cramped = 16_000
	p := m.client.provider
	if p.Kind != config.OpenAICompat && m.facts.Billing == chat.Priced { // a vendor's model, behind a gateway
		return
	}
	if m.serverWindow.Load() > 0 && m.runsOn() != "" {
		return
	}
	server := m.client.Inspect(ctx, m.setup.Model)
	if runtime := server.Runtime(m.setup.Model); runtime != "" {
		m.runtime.Store(&runtime)
	}
	window := server.Window(m.setup.Model)
	if window <= 0 {
		return
	}
	known := m.serverWindow.Swap(int64(window)) > 0
	if !known && window < cmp.Or(p.ContextTokens, cramped) {
		m.warn(fmt.Sprintf("the server's window is only %d tokens, so the context will be compacted early; "+
			"raise it with %s", window, m.runsOn().windowSetting()))
	}
}

// runsOn is the runtime that the server has shown itself to be, or "".
func (m *Model) runsOn() Runtime {
	if runtime := m.runtime.Load(); runtime != nil {
		return *runtime
	}
	return ""
}

// Setup returns the model's part of every request.
func (m *Model) Setup() chat.Setup { return m.setup }

// Window is how many tokens a request and its reply may hold.
func (m *Model) Window() int {
	servers := int(m.serverWindow.Load())
	window := cmp.Or(m.client.provider.ContextTokens, servers, m.facts.Window, assumedWindow)
	return min(window, cmp.Or(servers, window))
}

// Bill prices one request. Usage is nil when the server reported none.
func (m *Model) Bill(u *chat.Usage) (chat.Billing, float64) { return m.facts.On(m.runsOn()).Bill(u) }

// Reply asks the model, and watches for a server that drops text silently.
func (m *Model) Reply(ctx context.Context, req chat.Request, stream chat.Stream) (chat.Reply, error) {
	reply, err := m.client.Reply(ctx, req, stream)
	if errors.Is(err, chat.ErrTooLong) {
		m.inspect(ctx)
		return reply, m.nameWindow(err)
	}
	if err != nil {
		return reply, err
	}
	if !m.replied.Swap(true) {
		m.inspect(ctx) // Ollama can give its window only once the model is loaded
	}
	return reply, m.checkCount(req, reply.Usage)
}

// nameWindow adds a local server's window, and what sets it, to a fault about a request's length.
func (m *Model) nameWindow(err error) error {
	fault, ok := errors.AsType[*chat.Fault](err)
	if window := m.serverWindow.Load(); ok && window > 0 {
		fault.Cause += fmt.Sprintf("; the server's window is %d tokens", window)
		fault.Remedy = "raise it with " + m.runsOn().windowSetting()
	}
	return err
}

// checkCount stops a large request that the server counted under half of, and warns once of a small one.
func (m *Model) checkCount(req chat.Request, usage *chat.Usage) error {
	if !m.client.undercounts(usage, req.Tokens()) { // the usual case, which need not read the whole text
		return nil
	}
	sent := leastTokens(req)
	if err := m.client.CheckCount(usage, sent, m.runsOn()); err != nil {
		return err
	}
	if m.client.provider.Kind == config.OpenAICompat && m.client.undercounts(usage, sent) && !m.warnedOfLoss.Swap(true) {
		m.warn(fmt.Sprintf("the server counted %d tokens of about %d sent, so it may be dropping text; "+
			"raise its window (%s) and set .context_tokens to match, or check that its chat template passes tools on",
			usage.Sent(), sent, m.runsOn().windowSetting()))
	}
	return nil
}

// Endpoint names the machine that gets a provider's requests.
func Endpoint(p config.Provider) string {
	address, err := url.Parse(p.BaseURL)
	if err != nil || address.Hostname() == "" {
		return "its vendor's own address"
	}
	host := strings.ToLower(address.Hostname())
	if host == "localhost" || net.ParseIP(host).IsLoopback() {
		return "this machine"
	}
	return host
}
