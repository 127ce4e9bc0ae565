package chock

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"chock/internal/agent/mcp/oauth"
	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/cli"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/runenv"
	"chock/internal/sandbox/proxy"
	"chock/internal/sandbox/toolchain"
	"chock/internal/sessionlog"
)

// loginFlags are the flags of `chock mcp login`.
type loginFlags struct {
	config.OAuth
	secretVariable string
	noBrowser      bool
}

func (a mcpCommands) loginCommand() *cobra.Command {
	var f loginFlags
	cmd := &cobra.Command{
		Use: "login NAME", Short: "Log in to a server with OAuth", Args: cobra.ExactArgs(1),
		Long: "Log in to a server in a browser, and store its tokens where only you can read them.\n" +
			"Over ssh, open the address on any machine, and paste the address that the browser ends at.",
		RunE: a.RunE(func(args []string) error { return a.login(args[0], f) }),
	}
	flags := cmd.Flags()
	flags.Var(cli.Named(&f.ClientID, "ID"), "client-id", "the client that you have registered with the server")
	flags.Var(cli.Named(&f.secretVariable, "NAME"), "client-secret-env", "the variable that holds that client's secret")
	flags.IntVar(&f.CallbackPort, "callback-port", 0, "redirect to http://localhost:`PORT`/callback")
	flags.Var(cli.Repeated(&f.Scopes, "SCOPE"), "scope", "ask for this scope too")
	flags.BoolVar(&f.noBrowser, "no-browser", false, "only print the address")
	return cmd
}

// request lays the flags over the server's entry.
func (f loginFlags) request(server config.MCPServer) (r oauth.Request, err error) {
	r = oauth.Request{OAuth: server.OAuth, MoreScopes: f.Scopes}
	r.ClientID = cmp.Or(f.ClientID, r.ClientID)
	r.CallbackPort = cmp.Or(f.CallbackPort, r.CallbackPort)
	switch {
	case server.URL == "":
		return r, fmt.Errorf("%s is a command, and only a server with a URL has a login", server.Name)
	case server.HasAuthorization():
		return r, fmt.Errorf("%s has an Authorization header in %s, which would be sent in place of a login; remove it",
			server.Name, server.Source)
	case f.Check() != nil:
		return r, errors.New("--callback-port is a port from 1 to 65535")
	case f.secretVariable == "":
		return r, nil
	case r.ClientID == "":
		return r, errors.New("--client-secret-env goes with --client-id")
	case config.EnvName(f.secretVariable).Check() != nil || os.Getenv(f.secretVariable) == "":
		// The value is not repeated, as it may be the secret itself.
		return r, errors.New("--client-secret-env takes the name of a variable that is set, and not the secret")
	}
	r.ClientSecret = os.Getenv(f.secretVariable)
	return r, nil
}

func (a mcpCommands) login(name string, f loginFlags) error {
	k, err := a.load()
	if err != nil {
		return err
	}
	server, err := k.find(name)
	if err != nil {
		return err
	}
	request, err := f.request(server)
	if err != nil {
		return exit.Misused(err)
	}
	login, err := k.newLogin(server)
	if err != nil {
		return exit.Misused(err)
	}
	const patience = 15 * time.Minute
	ctx, cancel := context.WithTimeoutCause(a.Ctx, patience, fmt.Errorf("no answer came within %v", patience))
	defer cancel()
	a.Console.Info(text.Line(fmt.Sprintf("logging in to %s, which %s has at %s", name, server.Source, server.Target())))
	request.Show = func(address string) { a.showPage(address, !f.noBrowser) }
	request.Warn = a.Console.Warn
	request.Pasted = pastedLines(ctx)
	if err := login.Authorize(ctx, request); err != nil {
		return fmt.Errorf("the login to %s failed: %w", name, err)
	}
	a.Console.Info(text.Line(fmt.Sprintf("you are logged in to %s, and its tokens are in %s", name, login.Path)))
	return nil
}

// newLogin returns a login whose connections are under the rules that a session's would be.
// The command is the person's yes, so only a denial or a ceiling stops it.
func (k knownServers) newLogin(server config.MCPServer) (*oauth.Login, error) {
	rules, err := runenv.LoadRules(k.dirs, k.operator, k.project, k.settings)
	if err != nil {
		return nil, err
	}
	gate := &approval.Gate{Policy: rules.Policy, Log: func(...sessionlog.Body) error { return nil }}
	if v := gate.Decide(runenv.ConnectQuestion(server)); v.Decision == policy.Deny {
		return nil, fmt.Errorf("%s denies the MCP server %s", v.Source(), server.Name)
	}
	if !server.Own() {
		if err := k.project.Claim(k.dirs); err != nil { // so that a later repository at this path gets no token
			return nil, err
		}
	}
	return runenv.ServerLogin(k.dirs, k.project, server, proxy.New(gate, nil, toolchain.Host{}))
}

func (a mcpCommands) showPage(address string, open bool) {
	a.Console.Alert("open this address in a browser:")
	a.Console.Paste(address)
	a.Console.Alert("if the browser is on another machine, it ends at a page that does not load; " +
		"paste that page's address here")
	if open && cmp.Or(os.Getenv("DISPLAY"), os.Getenv("WAYLAND_DISPLAY"), os.Getenv("BROWSER")) != "" {
		browser := exec.Command("xdg-open", address)
		browser.Dir = "/" // no file of the project's is the browser's business
		browser.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		_ = browser.Start() // the address is printed in any case
	}
}

// pastedLines passes on the lines of standard input. At their end, the login waits for the browser alone.
func pastedLines(ctx context.Context) <-chan string {
	lines := make(chan string)
	go func() {
		for input := bufio.NewScanner(os.Stdin); input.Scan(); {
			if text.Blank(input.Text()) {
				continue
			}
			select {
			case lines <- input.Text():
			case <-ctx.Done():
				return
			}
		}
	}()
	return lines
}

func (a mcpCommands) logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use: "logout NAME", Short: "Delete a server's tokens", Args: cobra.ExactArgs(1),
		RunE: a.RunE(func(args []string) error { return a.logout(args[0]) }),
	}
}

func (a mcpCommands) logout(name string) error {
	k, err := a.load()
	if err != nil {
		return err
	}
	server, err := k.find(name)
	if err != nil {
		return err
	}
	had, err := a.forgetLogin(k, server)
	if err == nil && had {
		a.Console.Info("the tokens of " + name + " are deleted")
	} else if err == nil {
		a.Console.Info("you were not logged in to " + name)
	}
	return err
}

func (a mcpCommands) forgetLogin(k knownServers, server config.MCPServer) (had bool, _ error) {
	login, err := k.storedLogin(server)
	if login == nil || err != nil {
		return false, err
	}
	return login.Forget(a.Ctx)
}
