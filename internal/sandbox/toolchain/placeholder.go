package toolchain

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"chock/internal/base/secret"
)

// Placeholder is a token in a registry's path or query, and the word that the sandbox gets in its place.
type Placeholder struct{ Shown, Real string }

// tokens returns the secrets in an address's path and query. What the project's own
// files hold is no secret from it, and a stand-in would spoil their addresses.
func (f *finder) tokens(u *url.URL) (found []string) {
	for _, s := range secret.FromVariable("", u.String()) {
		if !strings.Contains(f.manifests(), s.Value) {
			found = append(found, s.Value)
		}
	}
	return found
}

// isPrivate reports whether the person's settings give a stack a registry that is not open to all.
func (f *finder) isPrivate(action string) bool {
	return slices.ContainsFunc(f.found.Registries, func(r Registry) bool {
		return r.Action == action && f.needsLogin(r)
	})
}

// needsLogin reports whether a registry has a credential, beside its address or in it.
func (f *finder) needsLogin(r Registry) bool {
	return r.Authorization != "" || len(f.tokens(r.URL)) > 0
}

// placeholders takes the tokens out of every address that the sandbox or the person is shown.
func (f *finder) placeholders() {
	var all []string
	for i := range f.found.Registries {
		r := &f.found.Registries[i]
		for _, token := range f.tokens(r.URL) {
			if !slices.Contains(all, token) {
				all = append(all, token)
			}
			r.StandIns = append(r.StandIns,
				Placeholder{Shown: fmt.Sprintf("chock-stand-in-%02d", slices.Index(all, token)+1), Real: token})
		}
		if len(r.StandIns) == 0 {
			continue
		}
		r.Real = r.URL
		r.URL, _ = url.Parse(r.Conceal(r.URL.String())) // a stand-in is made of letters, digits and dashes
		for j, entry := range f.env {
			f.env[j] = r.Conceal(entry)
		}
		for j, m := range f.mounts {
			if m.Content != nil {
				f.mounts[j].Content = []byte(r.Conceal(string(m.Content)))
			}
		}
	}
}

// Conceal puts the stand-ins in place of the registry's tokens.
func (r Registry) Conceal(s string) string {
	for _, standIn := range r.StandIns {
		s = strings.ReplaceAll(s, standIn.Real, standIn.Shown)
		if decoded, err := url.PathUnescape(standIn.Real); err == nil {
			s = strings.ReplaceAll(s, decoded, standIn.Shown)
		}
	}
	return s
}

// Restore puts the tokens back in an address under the registry. It changes only the places where the person's
// settings have them, so that no request can have a token echoed back in another form.
func (r Registry) Restore(u *url.URL) {
	if r.Real == nil {
		return
	}
	if rest, found := strings.CutPrefix(u.EscapedPath(), strings.TrimSuffix(r.URL.EscapedPath(), "/")); found {
		u.RawPath = strings.TrimSuffix(r.Real.EscapedPath(), "/") + rest
		u.Path, _ = url.PathUnescape(u.RawPath) // both parts came from valid addresses
	}
	pairs := strings.Split(u.RawQuery, "&")
	for real := range strings.SplitSeq(r.Real.RawQuery, "&") {
		if i := slices.Index(pairs, r.Conceal(real)); i >= 0 {
			pairs[i] = real
		}
	}
	u.RawQuery = strings.Join(pairs, "&")
}
