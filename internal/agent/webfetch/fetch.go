// Package webfetch fetches web pages as plain text, and queries search engines.
//
// It runs on the host, outside the sandbox. So it decides nothing about what may be reached: the caller's [Admit]
// function is asked about every address, including each redirect.
package webfetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/html/charset"

	"chock/internal/base/text"
)

const (
	// MaxPage bounds a page, in bytes, after any compression is undone.
	MaxPage  = 16 << 20
	mostHops = 10
)

// Admit decides one hop, and returns the way there.
type Admit func(context.Context, *url.URL) (http.RoundTripper, error)

// Page is a fetched resource, as text.
type Page struct {
	// URL is where the redirects led.
	URL    string
	Status int
	Text   string
}

// Fetch gets a URL. Each hop has timeout to itself, so that a person's answer does not count against it.
func Fetch(ctx context.Context, address string, timeout time.Duration, admit Admit) (Page, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return Page{}, errors.New("it is not a URL")
	}
	for hop := range mostHops + 1 {
		page, next, err := fetchOne(ctx, u, timeout, admit)
		if err != nil && hop > 0 {
			err = fmt.Errorf("it redirects to %s: %w", text.Truncate(u.Redacted(), 300), err)
		}
		u = next
		if next == nil {
			return page, err
		}
	}
	return Page{}, fmt.Errorf("it redirects more than %d times", mostHops)
}

func fetchOne(ctx context.Context, u *url.URL, timeout time.Duration, admit Admit) (_ Page, next *url.URL, _ error) {
	if u.Scheme != "http" && u.Scheme != "https" || u.User != nil || len(u.String()) > 8<<10 {
		return Page{}, nil, errors.New("a URL must start with http:// or https://, " +
			"hold no user or password, and be at most 8 KiB")
	}
	way, err := admit(ctx, u)
	if err != nil {
		return Page{}, nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the page did not end within %v", timeout))
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return Page{}, nil, err
	}
	req.Header.Set("User-Agent", "chock")
	req.Header.Set("Accept", "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5")
	resp, err := way.RoundTrip(req)
	if err != nil {
		return Page{}, nil, cmp.Or(context.Cause(ctx), err)
	}
	defer resp.Body.Close()
	if next, err := resp.Location(); err == nil && resp.StatusCode/100 == 3 {
		return Page{}, next, nil
	}
	body, err := readBody(resp)
	if err != nil {
		return Page{}, nil, cmp.Or(context.Cause(ctx), err)
	}
	message, err := asText(body, resp.Header.Get("Content-Type"), u)
	return Page{u.String(), resp.StatusCode, message}, nil, err
}

func readBody(resp *http.Response) ([]byte, error) {
	if resp.ContentLength > MaxPage {
		return nil, fmt.Errorf("the page is %s, larger than the limit of %s",
			text.Size(resp.ContentLength), text.Size(MaxPage))
	}
	return text.ReadAll(resp.Body, "the page", MaxPage)
}

// asText decodes a page, and turns HTML into plain text.
func asText(body []byte, contentType string, base *url.URL) (string, error) {
	if len(body) == 0 {
		return "", nil
	}
	kind, params, _ := mime.ParseMediaType(contentType)
	sniffed, _, _ := mime.ParseMediaType(http.DetectContentType(body))
	if kind == "" || kind == "application/octet-stream" {
		kind = sniffed
	}
	if !strings.HasPrefix(sniffed, "text/") && !strings.HasPrefix(kind, "text/") {
		return "", fmt.Errorf("it is %s of %s, which is not text", text.Size(int64(len(body))), text.Truncate(kind, 80))
	}
	isHTML := kind == "text/html" || kind == "application/xhtml+xml"
	if !isHTML && params["charset"] == "" { // only HTML defaults to a legacy encoding
		contentType = "text/plain; charset=utf-8"
	}
	decoded, err := charset.NewReader(bytes.NewReader(body), contentType)
	if err == nil {
		body, err = io.ReadAll(decoded)
	}
	if err != nil {
		return "", fmt.Errorf("its text cannot be decoded: %w", err)
	}
	if isHTML {
		return FromHTML(text.Clean(body), base), nil
	}
	return text.Clean(body), nil
}
