package provider

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"chock/internal/base/fsutil"
	"chock/internal/config"
	"chock/internal/provider/catalog"
)

const (
	// reportLifetime is how long the provider's word on a model is used before it is asked again.
	reportLifetime = 24 * time.Hour
	// reportPatience bounds the one wait for it: the first time that a model is used which the catalogue lacks.
	reportPatience = 2 * time.Second
)

// askProvider takes the provider's last report on the model from disk, and gets a new one in the background if that
// is old. The function that it returns waits for the new one only if nothing else is known.
func (m *Model) askProvider(ctx context.Context, dirs config.Dirs) (wait func()) {
	p := m.client.provider
	if p.Cloud != "" || vendorOf(p) == catalog.OpenAI { // their lists hold names alone
		return func() {}
	}
	key := sha256.Sum256([]byte(p.URL() + " " + m.origin.Model))
	path := filepath.Join(dirs.Cache, ".models", fmt.Sprintf("%x.json", key[:16]))
	stored, age, found := readReport(path)
	m.learn(stored)
	if found && age >= 0 && age < reportLifetime {
		return func() {}
	}
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		traits, f := m.client.describe(ctx, m.origin.Model)
		if f != nil && f.class != wrongAddress {
			return // the next run asks again
		}
		m.learn(traits)
		if Endpoint(p) == thisMachine && traits.Window == 0 {
			return // asking again costs nothing, and another server may have that port by then
		}
		if encoded, err := json.Marshal(traits); err == nil && dirs.Cache != "" {
			_ = fsutil.WritePrivate(path, string(encoded)) // without the file, the next run asks again
		}
	}()
	return func() {
		if found || m.facts().Catalogued {
			return
		}
		select {
		case <-answered:
		case <-time.After(reportPatience):
		}
	}
}

func readReport(path string) (traits catalog.Traits, age time.Duration, found bool) {
	info, err := os.Stat(path)
	if err != nil {
		return traits, 0, false
	}
	encoded, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(encoded, &traits) != nil {
		return catalog.Traits{}, 0, false
	}
	return traits, time.Since(info.ModTime()), true
}

// describe asks the provider what it knows of one model.
func (c *Client) describe(ctx context.Context, model string) (catalog.Traits, *failure) {
	if c.provider.Kind == config.Anthropic {
		listed, f := get[Listed](ctx, c, c.provider.URL()+"/v1/models/"+url.PathEscape(model), listPatience)
		return listed.Traits, f
	}
	all, f := c.list(ctx, listPatience)
	// OpenRouter lists a model without the suffix that only chooses a route, such as :nitro.
	plain, _, _ := strings.Cut(model, ":")
	for _, name := range []string{model, plain} {
		if i := slices.IndexFunc(all, func(l Listed) bool { return l.ID == name }); i >= 0 {
			return all[i].Traits, nil
		}
	}
	return catalog.Traits{}, f
}
