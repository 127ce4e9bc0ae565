package acp

import (
	"context"
	"errors"

	sdk "github.com/coder/acp-go-sdk"

	"chock/internal/base/text"
	"chock/internal/protocol"
)

// LoginFlag makes `chock acp` ask for a key in place of serving. An editor appends it to its own command line.
const LoginFlag = "login"

const (
	terminalLogin sdk.AuthMethodId = "login"
	storedKey     sdk.AuthMethodId = "stored-key"
)

// authMethods lists the ways to log in. The protocol allows the terminal's only for an editor that asks for it.
func authMethods(editor sdk.ClientCapabilities) []sdk.AuthMethod {
	var methods []sdk.AuthMethod
	if editor.Auth.Terminal {
		methods = append(methods, sdk.AuthMethod{Terminal: &sdk.AuthMethodTerminalInline{
			Type:        "terminal",
			Id:          terminalLogin,
			Name:        "Enter an API key",
			Description: new("Chock tries the key, and stores it in a file that only you can read."),
			Args:        []string{"--" + LoginFlag},
		}})
	}
	return append(methods, sdk.AuthMethod{Agent: &sdk.AuthMethodAgent{
		Id:          storedKey,
		Name:        "Use the key from `chock login`",
		Description: new("Run `chock login` in a terminal first."),
	}})
}

// Authenticate succeeds once there is a key. No key ever passes through the editor.
func (a *agent) Authenticate(_ context.Context, req sdk.AuthenticateRequest) (sdk.AuthenticateResponse, error) {
	if req.MethodId != storedKey && req.MethodId != terminalLogin {
		return sdk.AuthenticateResponse{}, misuse("there is no auth method %q", text.Truncate(string(req.MethodId), 80))
	}
	return sdk.AuthenticateResponse{}, requestError(a.config.FindKey())
}

// authRequired returns the error that has an editor offer its auth methods, or nil if err is of another kind.
func authRequired(err error) error {
	if _, noKey := errors.AsType[protocol.NoKeyError](err); !noKey {
		return nil
	}
	required := sdk.NewAuthRequired(nil)
	required.Message += ": " + err.Error()
	return required
}
