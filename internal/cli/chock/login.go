package chock

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/chat"
	"chock/internal/cli"
	"chock/internal/config"
	"chock/internal/policy/approval"
	"chock/internal/provider"
	"chock/internal/ui/console"
)

func (a *app) loginCommand() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use: "login [PROVIDER]", Short: "Check an API key, and store it", Args: cobra.MaximumNArgs(1),
		Long: "Read an API key without echo, or from standard input, check it, " +
			"and store it in a file that only you can read.\n" +
			"The provider is anthropic, openai, openrouter, gemini, deepseek, xai, mistral, groq, " +
			"or one named in config.zon.",
		RunE: a.RunE(func(args []string) error { return a.login(cmp.Or(strings.Join(args, ""), name)) }),
	}
	cmd.Flags().Var(cli.Named(&name, "NAME"), "provider", "the same as the argument")
	return cmd
}

func (a *app) login(name string) error {
	operator, err := config.LoadOperator(a.Dirs)
	if err == nil && name != "" { // before a key is typed in vain
		_, err = operator.Provider(a.Dirs, name)
	}
	if err != nil {
		return exit.Misused(err)
	}
	key, err := a.readKey()
	if err != nil {
		return exit.Misused(err)
	}
	name = cmp.Or(name, ownerOf(key, operator))
	if name == "" {
		return exit.Misusef("the key does not show which provider it is for, so it was sent nowhere; " +
			"name the provider: chock login anthropic, or chock login openai")
	}
	p, err := operator.Provider(a.Dirs, name)
	if err != nil {
		return exit.Misused(err)
	}
	a.Console.Activity("trying the key at " + p.URL())
	client := provider.NewClient(operator, p, key)
	if err := client.TryKey(a.Ctx, provider.ConfiguredModel(operator, a.Dirs, p)); err != nil {
		if errors.Is(err, chat.ErrSetup) || approval.IsRefusal(err) {
			err = exit.Misused(err)
		}
		return fmt.Errorf("the key was not stored: %w", err)
	}
	path, err := a.Dirs.SaveLogin(p.Name, key)
	if err != nil {
		return fmt.Errorf("the key works, but cannot be stored: %w", err)
	}
	a.Console.Info(fmt.Sprintf("the key for %s works, and is stored in %s", p.Name, path))
	if used, _ := p.Credential(a.Dirs); used.Source != path {
		a.Console.Warn(fmt.Sprintf("runs take this provider's key from %s first; remove that to use the stored one",
			cmp.Or(used.Source, "config.zon")))
	}
	if _, err := operator.Provider(a.Dirs, ""); errors.Is(err, config.ErrNoProvider) {
		return a.forRun().savePick(p) // to store a key is to pick its provider, if there is no other
	}
	return nil
}

func (a *app) readKey() (config.Credential, error) {
	const source = "what you entered"
	if !console.IsTerminal(os.Stdin) {
		raw, err := readInput(a.Ctx, "the key", config.MaxCredential)
		if err != nil {
			return config.Credential{}, err
		}
		return config.NewCredential(raw, "standard input")
	}
	typed, err := (&console.Terminal{Console: a.Console, In: os.Stdin}).ReadSecret(a.Ctx,
		"API key (it will not be shown): ")
	if err != nil && !errors.Is(err, io.EOF) {
		return config.Credential{}, err
	}
	return config.NewCredential([]byte(typed), source)
}

// ownerOf names the provider that a key must be for, or "". Trying a key gives
// it away, so this never guesses between vendors.
func ownerOf(key config.Credential, o config.Operator) string {
	var pointed []config.Provider // those that the user has given an address or a name
	for _, p := range o.All() {
		if !p.Builtin || p.BaseURL != "" && !p.OnlyIfPicked {
			pointed = append(pointed, p)
		}
	}
	var kind config.Kind
	switch {
	case strings.HasPrefix(key.Secret, "sk-ant-"):
		kind = config.Anthropic
	case strings.HasPrefix(key.Secret, "sk-proj-"), strings.HasPrefix(key.Secret, "sk-svcacct-"):
		kind = config.OpenAI
	case strings.HasPrefix(key.Secret, "sk-or-"):
		return openRouterName(o)
	case len(pointed) == 1:
		return pointed[0].Name
	default:
		return o.Defaults.Provider
	}
	for _, p := range pointed {
		if p.Kind == kind && (p.Name == o.Defaults.Provider || len(pointed) == 1) {
			return p.Name
		}
	}
	return string(kind)
}

// openRouterName returns the name that config.zon gives OpenRouter, or the built-in name.
func openRouterName(o config.Operator) string {
	for _, p := range o.Providers {
		if provider.Endpoint(p) == "openrouter.ai" {
			return p.Name
		}
	}
	return "openrouter"
}
