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

	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/provider/catalog"
)

// assumedWindow is used when no source knows a model's window. If it is too large, the provider refuses a request and
// the context is compacted.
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
	client   *Client
	operator config.Operator
	origin   chat.Origin
	// effort is the one that the person asked for, or "".
	effort string
	warn   func(string)

	// Subagents share the model, and the provider's report may come late, so these change under one another.
	known                 atomic.Pointer[Facts]
	refusals              refusals
	serverWindow          atomic.Int64
	runtime               atomic.Pointer[Runtime]
	replied, warnedOfLoss atomic.Bool
	// charges is set if the server has reported a cost, so it is not free, whatever it seemed.
	charges atomic.Bool
}

// Choose resolves flags, config.zon and the environment to a model.
func Choose(
	ctx context.Context, o config.Operator, dirs config.Dirs, choice Choice, warn func(string),
) (*Model, error) {
	p, err := o.Provider(dirs, choice.Provider)
	if err != nil {
		return nil, err
	}
	credential, err := p.Credential(dirs)
	if err != nil {
		return nil, err
	}
	if _, err := p.Header(); err != nil {
		return nil, err
	}
	m := &Model{
		client:   NewClient(o, p, credential),
		operator: o,
		effort:   string(cmp.Or(choice.Reasoning, p.Reasoning)),
		warn:     warn,
	}
	id := cmp.Or(choice.Model, ConfiguredModel(o, dirs, p))
	if choice.Cheap && cmp.Or(choice.Model, o.Defaults.Model) == "" {
		id = cmp.Or(defaultModel(p, true), id)
	}
	if id == "" {
		if id, err = m.onlyModel(ctx); err != nil {
			return nil, err
		}
	}
	if err := m.client.Permit(id); err != nil {
		return nil, err
	}
	m.origin = chat.Origin{Provider: p.Name, Wire: string(p.Kind), Model: spellFor(m.client.provider, id)}
	m.learn(catalog.Traits{})
	awaitReport := m.askProvider(ctx, dirs)
	m.inspect(ctx)
	awaitReport()
	m.warnOfEffort()
	return m, nil
}

// learn takes in what the provider reports of the model.
func (m *Model) learn(reported catalog.Traits) {
	m.known.Store(new(Lookup(m.operator, m.client.provider, m.origin.Model, reported)))
}

func (m *Model) facts() Facts { return *m.known.Load() }

func (m *Model) warnOfEffort() {
	switch given := m.Setup().Reasoning; {
	case m.effort == "" || given == m.effort:
	case given == "":
		m.warn(m.origin.Model + " takes no reasoning effort, so none is set")
	default:
		m.warn(fmt.Sprintf("%s does not take the reasoning effort %s, so it gets %s", m.origin.Model, m.effort, given))
	}
}

func (m *Model) onlyModel(ctx context.Context) (string, error) {
	listed, err := m.client.Models(ctx)
	if err != nil && !errors.Is(err, ErrNoList) {
		return "", fmt.Errorf("no model is named, and %w", err)
	}
	var ids []string
	for _, l := range listed {
		if m.client.Permit(l.ID) == nil {
			ids = append(ids, l.ID)
		}
	}
	if len(ids) == 1 {
		return ids[0], nil
	}
	return "", fmt.Errorf("name a model with .defaults.model in config.zon, "+
		"or with --model for chock or CHALK_MODEL for chalk; provider %s lists: %s",
		m.client.provider.Name, cmp.Or(text.ListSome(ids), "none"))
}

// inspect learns a local server's runtime and window, as far as they are not known yet.
func (m *Model) inspect(ctx context.Context) {
	const cramped = 16_000
	p := m.client.provider
	if p.Kind != config.OpenAICompat && m.facts().Billing == chat.Priced { // a vendor's model, behind a gateway
		return
	}
	if m.serverWindow.Load() > 0 && m.runsOn() != "" {
		return
	}
	server := m.client.Inspect(ctx, m.origin.Model)
	if runtime := server.Runtime(m.origin.Model); runtime != "" {
		m.runtime.Store(&runtime)
	}
	window := server.Window(m.origin.Model)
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

// Window is how many tokens a request and its reply may hold.
func (m *Model) Window() int {
	servers := int(m.serverWindow.Load())
	own := cmp.Or(m.operator.Model(m.origin.Model).ContextTokens, m.client.provider.ContextTokens)
	window := cmp.Or(own, servers, m.facts().Window, assumedWindow)
	return min(window, cmp.Or(servers, window))
}

// CompactAt is the size of the context, in tokens, at which the person wants it compacted, or 0.
func (m *Model) CompactAt() int {
	return cmp.Or(m.operator.Model(m.origin.Model).CompactTokens, m.client.provider.CompactTokens)
}

// Bill prices one request. Usage is nil when the server reported none.
func (m *Model) Bill(u *chat.Usage) (chat.Billing, float64) {
	billing, cost := m.facts().On(m.runsOn()).Bill(u)
	if billing == chat.Free && m.charges.Load() {
		return chat.Unknown, 0
	}
	return billing, cost
}

// ask sends a request, and sends it again without each setting that the server refuses.
func (m *Model) ask(ctx context.Context, req chat.Request, stream chat.Stream) (chat.Reply, error) {
	const mostChanges = 12 // a server could name a new objection for ever
	for changes := 0; ; changes++ {
		req.Setup = m.refusals.apply(req.Setup)
		reply, err := m.client.Reply(ctx, req, stream)
		change := m.refusals.learn(req.Setup, m.client.provider.Kind, err)
		if change == "" || changes == mostChanges {
			return reply, err
		}
		if err := stream.Retry(0, attempts, 0, fmt.Sprintf("%v; %s from now on", err, change)); err != nil {
			return chat.Reply{}, err
		}
	}
}

// Reply asks the model, and watches for a server that drops text silently.
func (m *Model) Reply(ctx context.Context, req chat.Request, stream chat.Stream) (chat.Reply, error) {
	reply, err := m.ask(ctx, req, stream)
	if reply.Cost != nil && *reply.Cost > 0 {
		m.charges.Store(true)
	}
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

// nameWindow adds a local server's window, and what sets it, to an error about a request's length.
func (m *Model) nameWindow(err error) error {
	failure, ok := errors.AsType[*chat.ProviderError](err)
	if window := m.serverWindow.Load(); ok && window > 0 {
		failure.Cause += fmt.Sprintf("; the server's window is %d tokens", window)
		failure.Remedy = "raise it with " + m.runsOn().windowSetting()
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
	if m.client.provider.Kind == config.OpenAICompat && m.client.undercounts(usage, sent) &&
		!m.warnedOfLoss.Swap(true) {
		m.warn(fmt.Sprintf("the server counted %d tokens of about %d sent, so it may be dropping text; "+
			"raise its window (%s) and set .context_tokens to match, or check that its chat template passes tools on",
			usage.Sent(), sent, m.runsOn().windowSetting()))
	}
	return nil
}

const thisMachine = "this machine"

// Endpoint names the machine that gets a provider's requests.
func Endpoint(p config.Provider) string {
	address, err := url.Parse(p.BaseURL)
	if p.Cloud != "" && p.BaseURL == "" {
		return "the address of " + string(p.Cloud)
	}
	if err != nil || address.Hostname() == "" {
		return "its vendor's own address"
	}
	host := strings.ToLower(address.Hostname())
	if host == "localhost" || net.ParseIP(host).IsLoopback() {
		return thisMachine
	}
	return host
}
