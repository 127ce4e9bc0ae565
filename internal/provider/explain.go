package provider

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/provider/wire"
)

// explain describes a failure that no wait will fix, with its remedy.
func (c *Client) explain(f *failure) error {
	name := c.provider.Name
	said := c.cleanMessage(f.err.Error())
	is := func(kind error, remedy, format string, args ...any) error {
		return &chat.ProviderError{
			Class:  f.faultClass(),
			Cause:  fmt.Sprintf(format, args...),
			Remedy: remedy,
			Kind:   kind,
			Until:  f.reset(),
		}
	}
	switch login := "run `chock login " + text.ShellWord(name) + "`"; f.class {
	case forbidden:
		return f.err
	case badKey:
		if c.credential.FromCloud || c.credential.Command != nil {
			return is(chat.ErrSetup, c.signInRemedy(), "provider %s rejected %s, also once it was renewed (%s)",
				name, c.credential, said)
		}
		if c.credential.Secret == "" {
			return is(chat.ErrSetup, login, "provider %s wants a key (%s)", name, said)
		}
		return is(chat.ErrSetup, "put a valid key there, or remove it and "+login, "provider %s rejected %s (%s)",
			name, c.credential, said)
	case unsigned:
		return is(chat.ErrSetup, c.signInRemedy(), "provider %s has no credentials: %s", name, said)
	case noWorkspace:
		return is(chat.ErrSetup, "set ANTHROPIC_WORKSPACE_ID to the workspace that should pay, "+
			"or give the header in the provider's .headers",
			"provider %s wants to be told which of the key's workspaces to use (%s)", name, said)
	case wrongAddress:
		return is(chat.ErrSetup, "check the base URL, and the model against `chock models`",
			"provider %s at %s has no such model or endpoint (%s)", name, c.provider.URL(), said)
	case noBalance:
		return is(nil, "add credit there, or choose another --provider",
			"the account at provider %s is out of credit (%s)", name, said)
	case untrusted:
		return is(nil, "check the URL's scheme, or set SSL_CERT_FILE to the certificate of your proxy or CA",
			"TLS to %s failed (%s)", c.provider.URL(), said)
	case tooLong:
		if strings.Contains(strings.ToLower(said), lostTaskWords) {
			return is(chat.ErrTooLong, "raise the window with "+Ollama.windowSetting(),
				"the request does not fit the server's window, so the server dropped the task (%s)", said)
		}
		return is(chat.ErrTooLong, "", "the request is too long for the model (%s)", said)
	case broken, oversized:
		return is(nil, "none of its tool calls ran", "the reply from provider %s broke off (%s)", name, said)
	case usedUp:
		return is(chat.ErrRateLimited, "continue when it resets", "the usage limit at provider %s is reached (%s)",
			name, said)
	case passing, rateLimited:
		return is(nil, "", "provider %s at %s did not answer (%s)", name, c.provider.URL(), said)
	default:
		return is(rejection(said), "", "provider %s rejected the request (%s)", name, said)
	}
}

func (c *Client) signInRemedy() string {
	switch cloud := c.provider.Cloud; {
	case !c.credential.FromCloud:
		return "check the provider's entry in config.zon, and that its command or file gives a valid token"
	case cloud.IsAWS():
		return "run `aws sso login` or `aws configure`, or set AWS_BEARER_TOKEN_BEDROCK, " +
			"and check that you may invoke the model"
	case cloud == config.Vertex:
		return "run `gcloud auth application-default login`, and check that the project may use the model"
	}
	return strings.Join(append([]string{"run `az login`"}, c.provider.KeyVariables()...), ", or set ")
}

// faultClass names the failure for a program that must choose a remedy.
func (f *failure) faultClass() chat.Class {
	said, isServers := errors.AsType[*wire.Error](f.err)
	switch {
	case f.class == badKey, f.class == unsigned, f.class == noWorkspace:
		return chat.Auth
	case f.class == untrusted:
		return chat.TLS
	case f.class == noBalance, f.class == usedUp, f.class == rateLimited && f.wait != nil && *f.wait > longestWait:
		return chat.UsageLimit
	case f.class == rateLimited:
		return chat.RateLimit
	case f.class != passing && f.class != broken:
		return chat.Other
	case errors.Is(f.err, errStalled):
		return chat.Timeout
	case !isServers && !errors.Is(f.err, wire.ErrAborted):
		return chat.Network
	case isServers && (said.Status == 529 || strings.Contains(strings.ToLower(said.Error()), "overloaded")):
		return chat.Overloaded
	}
	return chat.Server
}

// reset is when the server says that it will answer again, or the zero time.
func (f *failure) reset() time.Time {
	if f.wait != nil && f.class != noBalance {
		return time.Now().Add(*f.wait)
	}
	if said, ok := errors.AsType[*wire.Error](f.err); ok && said.ResetsAt > 0 {
		return time.Unix(said.ResetsAt, 0)
	}
	_, when, _ := strings.Cut(f.err.Error(), "regain access on ") // Anthropic reports it only in the message
	const layout = "2006-01-02 at 15:04 UTC"
	at, _ := time.Parse(layout, text.Head(when, len(layout)))
	return at
}
