// Package forge opens pull requests on GitHub, and merge requests on GitLab.
package forge

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"chock/internal/text"
)

// Kind is a forge's make.
type Kind string

// The kinds.
const (
	GitHub Kind = "github"
	GitLab Kind = "gitlab"
)

// Request is what a pull request is to say.
type Request struct{ Head, Base, Title, Body string }

// Opened is a request that the forge has.
type Opened struct {
	Number int64  `json:"number"`
	URL    string `json:"url"`
}

// api is one forge's way of doing each step.
type api interface {
	// list returns the open request from head on one page, and the next page or 0.
	list(ctx context.Context, head string, page int) (*Opened, int, error)
	create(context.Context, Request) (Opened, error)
	update(ctx context.Context, number int64, r Request) error
}

// Client talks to one repository.
type Client struct {
	Place
	api   api
	token token
	pause time.Duration
}

// Connect finds the token, and makes no request yet.
func Connect(ctx context.Context, p Place) (_ *Client, err error) {
	c := &Client{Place: p, pause: time.Second}
	if c.token, err = p.findToken(ctx); err != nil {
		return nil, err
	}
	web := &http.Client{Timeout: time.Minute, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if next.URL.Host != via[0].URL.Host || next.URL.Scheme != via[0].URL.Scheme || len(via) > 5 { // the token would go along
			return http.ErrUseLastResponse
		}
		return nil
	}}
	if p.Kind == GitHub {
		c.api, err = newGitHub(web, p, c.token.secret)
	} else {
		c.api, err = newGitLab(web, p, c.token)
	}
	return c, err
}

// TokenSource names where the token came from.
func (c *Client) TokenSource() string { return c.token.source }

// Find returns the open request from a branch, or nil.
func (c *Client) Find(ctx context.Context, head string) (found *Opened, _ error) {
	err := c.retry(ctx, func() (err error) {
		found, err = c.find(ctx, head)
		return err
	})
	return found, err
}

func (c *Client) find(ctx context.Context, head string) (*Opened, error) {
	const mostPages = 200
	for page, n := 1, 0; n < mostPages; n++ {
		found, next, err := c.api.list(ctx, head, page)
		if found != nil || next == 0 || err != nil {
			return found, err
		}
		page = next
	}
	return nil, fmt.Errorf("the list of requests did not end after %d pages", mostPages)
}

// Submit opens the request, or updates the one that is open.
func (c *Client) Submit(ctx context.Context, r Request) (opened Opened, isNew bool, _ error) {
	// Each try looks first, since a request that seemed to fail may have been made.
	err := c.retry(ctx, func() error {
		found, err := c.find(ctx, r.Head)
		if err != nil {
			return err
		}
		if isNew = found == nil; isNew {
			opened, err = c.api.create(ctx, r)
			return err
		}
		opened = *found
		return c.api.update(ctx, found.Number, r)
	})
	return opened, isNew, err
}

// refusal is an error answer.
type refusal struct {
	status int
	words  string
	// limited marks a rate limit, whatever its status.
	limited bool
}

func (r *refusal) Error() string { return fmt.Sprintf("HTTP %d: %s", r.status, r.words) }

func (c *Client) retry(ctx context.Context, try func() error) error {
	const tries = 3
	for n := 1; ; n++ {
		err := try()
		r, answered := errors.AsType[*refusal](err)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case n == tries || answered && r.status < 500 && r.status != http.StatusTooManyRequests && !strings.Contains(r.words, "already exists"):
			return c.explain(err)
		}
		select {
		case <-time.After(c.pause * time.Duration(n)):
		case <-ctx.Done():
		}
	}
}

func (c *Client) explain(err error) error {
	remedy := "check the network and CHALK_FORGE_URL"
	r, answered := errors.AsType[*refusal](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case untrusted:
		remedy = "set CHALK_EXTRA_CA_CERTS to the certificate of your proxy or CA"
	case !answered || r.status/100 == 3:
	case r.limited || r.status == http.StatusTooManyRequests:
		remedy = "wait for the rate limit to end"
	case r.status == http.StatusUnauthorized:
		remedy = "renew the token in " + c.token.source
	case r.status == http.StatusForbidden || r.status == http.StatusNotFound:
		remedy = fmt.Sprintf("check that %s exists, and that the token in %s may write its requests", c.Path, c.token.source)
	case r.status >= 500:
		remedy = "wait for the forge to recover"
	default:
		remedy = "check that the base branch is pushed, or set CHALK_BASE_BRANCH"
	}
	said := strings.ReplaceAll(strings.Join(strings.Fields(err.Error()), " "), c.token.secret, "[token]")
	return fmt.Errorf("%s at %s: %s; %s", c.Kind, c.API.Host, text.Brief(said, 500), remedy)
}
