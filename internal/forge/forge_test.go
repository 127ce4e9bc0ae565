package forge

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"chock/internal/testutil/fakeforge"
)

func eachForge(t *testing.T, test func(*testing.T, *fakeforge.Server, *Client)) {
	for kind, suffix := range map[Kind]string{GitHub: "", GitLab: "/api/v4"} {
		t.Run(string(kind), func(t *testing.T) {
			server := fakeforge.Start()
			defer server.Close()
			t.Setenv("GITHUB_TOKEN", fakeforge.Token)
			t.Setenv("GITLAB_TOKEN", fakeforge.Token)
			place, err := Locate(ParseRemote("git@"+string(kind)+".example:"+fakeforge.Path+".git"),
				"", server.URL+suffix)
			if err != nil {
				t.Fatal(err)
			}
			c, err := Connect(t.Context(), place)
			if err != nil || c.Kind != kind {
				t.Fatal(c, err)
			}
			c.after = func(time.Duration) <-chan time.Time { return time.After(0) }
			test(t, server, c)
		})
	}
}

var wanted = Request{Head: "chalk/T-1", Base: "main", Title: "T-1: a title", Body: "a body"}

func TestARequestIsOpenedOnceAndThenUpdated(t *testing.T) {
	eachForge(t, func(t *testing.T, server *fakeforge.Server, c *Client) {
		// These fill two pages, and none is the ticket's.
		fork := fakeforge.Request{Head: wanted.Head, FromFork: true}
		server.Edit(func([]fakeforge.Request) []fakeforge.Request {
			return []fakeforge.Request{
				fork, fork, {Head: "old/" + wanted.Head}, fork, {Head: wanted.Head, Closed: true},
			}
		})
		again := wanted
		again.Body = "another body"
		for i, r := range []Request{wanted, again} {
			opened, isNew, err := c.Submit(t.Context(), r)
			if err != nil || isNew != (i == 0) || opened != (Opened{Number: 6, URL: "https://forge.example/pull/6"}) {
				t.Fatal(i, opened, isNew, err)
			}
		}
		if all := server.Requests(); len(all) != 6 || all[5].Body != again.Body || all[5].Base != "main" ||
			all[0].Updates != 0 {
			t.Fatalf("%+v", all)
		}
	})
}

func TestALostAnswerOrARaceMakesNoSecondRequest(t *testing.T) {
	for _, failure := range []fakeforge.Fault{
		{Method: http.MethodPost, Status: http.StatusBadGateway, Body: "<html>", After: true},
		{Method: http.MethodGet, Status: http.StatusOK, Body: "[]"},
	} {
		eachForge(t, func(t *testing.T, server *fakeforge.Server, c *Client) {
			if !failure.After {
				server.Edit(func([]fakeforge.Request) []fakeforge.Request {
					return []fakeforge.Request{{Head: wanted.Head}}
				})
			}
			server.Fail(failure)
			if opened, _, err := c.Submit(t.Context(), wanted); err != nil || opened.Number != 1 ||
				len(server.Requests()) != 1 {
				t.Fatal(opened, err, server.Requests())
			}
		})
	}
}

func TestEachErrorHasItsRemedyAndNoToken(t *testing.T) {
	elsewhere := fakeforge.Start()
	defer elsewhere.Close()
	for remedy, f := range map[string]fakeforge.Fault{
		"renew the token":  {Status: 401, Body: `{"message":"Bad credentials: ` + fakeforge.Token + `"}`},
		"may write":        {Status: 403, Body: `{"message":"Resource not accessible"}`},
		"acme/shop exists": {Status: 404, Body: `{"message":"Not Found"}`},
		"rate limit":       {Status: 429, Body: `{"message":"slow down"}`},
		"forge to recover": {Status: 503, Body: "<html>"},
		"CHALK_BASE_BRANCH": {
			Status: 422,
			Body:   `{"message":"Validation Failed","errors":[{"field":"base","code":"invalid"}]}`,
		},
		"CHALK_FORGE_URL": {Status: 307, Header: http.Header{"Location": {elsewhere.URL + "/repos/acme/shop/pulls"}}},
	} {
		eachForge(t, func(t *testing.T, server *fakeforge.Server, c *Client) {
			f.Method = http.MethodPost
			server.Fail(f, f, f)
			_, _, err := c.Submit(t.Context(), wanted)
			if err == nil || !strings.Contains(err.Error(), remedy) || strings.Contains(err.Error(), fakeforge.Token) ||
				len(elsewhere.Requests()) > 0 {
				t.Fatalf("want %q: %v", remedy, err)
			}
		})
	}
}

func TestARateLimitIsSatOutForAsLongAsTheForgeAsks(t *testing.T) {
	resetIn := func(d time.Duration) http.Header {
		return http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {fmt.Sprint(time.Now().Add(d).Unix())}}
	}
	for want, f := range map[time.Duration]fakeforge.Fault{
		3 * time.Minute:  {Status: 429, Header: http.Header{"Retry-After": {"180"}}},
		time.Minute:      {Status: 403, Body: `{"message":"You have exceeded a secondary rate limit"}`},
		20 * time.Minute: {Status: 403, Header: resetIn(20 * time.Minute)},
		0:                {Status: 403, Header: resetIn(2 * time.Hour)},
	} {
		eachForge(t, func(t *testing.T, server *fakeforge.Server, c *Client) {
			var waited time.Duration
			c.Limited = func(d time.Duration) { waited += d }
			f.Method = http.MethodPost
			server.Fail(f)
			if _, _, err := c.Submit(t.Context(), wanted); waited.Round(time.Minute) != want ||
				(err == nil) != (want > 0) {
				t.Fatalf("want a wait of %v: %v, %v", want, waited, err)
			}
		})
	}
}

func TestAnUpdateLeavesADraftADraft(t *testing.T) {
	eachForge(t, func(t *testing.T, server *fakeforge.Server, c *Client) {
		server.Edit(func([]fakeforge.Request) []fakeforge.Request {
			return []fakeforge.Request{{Head: wanted.Head, Title: "Draft: old"}}
		})
		_, _, err := c.Submit(t.Context(), wanted)
		if got := server.Requests()[0].Title; err != nil ||
			got != map[Kind]string{GitLab: "Draft: "}[c.Kind]+wanted.Title {
			t.Fatal(got, err)
		}
	})
}

func TestRemotes(t *testing.T) {
	for address, want := range map[string]string{
		"git@github.com:acme/shop.git":                "github https://api.github.com/ acme/shop",
		"https://user:s3cret@GitHub.com/acme/shop/":   "github https://api.github.com/ acme/shop",
		"ssh://git@ssh.github.com:443/acme/shop.git":  "github https://api.github.com/ acme/shop",
		"acme@acme.ghe.com:acme/shop.git":             "github https://api.acme.ghe.com/ acme/shop",
		"https://github.corp.example/acme/shop":       "github https://github.corp.example/api/v3/ acme/shop",
		"ssh://git@gitlab.example:2222/a/b/shop.git":  "gitlab https://gitlab.example/api/v4/ a/b/shop",
		"https://gitlab.example:8443/acme/github.git": "gitlab https://gitlab.example:8443/api/v4/ acme/github",
	} {
		p, err := Locate(ParseRemote(address), "", "")
		if got := fmt.Sprint(p.Kind, " ", p.API, " ", p.Path); err != nil || got != want {
			t.Errorf("%s: %s, %v", address, got, err)
		}
	}
	for address, want := range map[string]string{
		"https://git.example/lab/a/b": "a/b",
		"git@git.example:lab/b":       "lab/b",
	} {
		if p, err := Locate(ParseRemote(address), "", "https://git.example/lab/api/v4"); err != nil || p.Path != want {
			t.Errorf("%s, on a GitLab under a folder: %s, %v", address, p.Path, err)
		}
	}
	if _, err := Locate(ParseRemote("https://me:s3cret@git.example/a/b"), "", ""); err == nil ||
		strings.Contains(err.Error(), "s3cret") {
		t.Error(err)
	}
}

func TestAVariablesTokenGoesOnlyWhereItWasMeantTo(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	t.Setenv("GITHUB_TOKEN", "from-variable")
	find := func(remote string) string {
		p, _ := Locate(ParseRemote(remote), "", "")
		found, _ := p.findToken(t.Context())
		return found.secret
	}
	if public, other := find("git@github.com:a/b"), find("git@github.evil.example:a/b"); public != "from-variable" ||
		other != "" {
		t.Fatalf("%q, %q", public, other)
	}
	if err := os.WriteFile(filepath.Join(bin, "gh"),
		[]byte("#!/bin/sh\necho login$GITHUB_TOKEN$3\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	if got := find("git@github.corp.example:a/b"); got != "login--hostname=github.corp.example" {
		t.Fatal(got)
	}
}
