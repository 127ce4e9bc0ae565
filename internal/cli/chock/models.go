package chock

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/chat"
	"chock/internal/cli"
	"chock/internal/config"
	"chock/internal/policy/approval"
	"chock/internal/provider"
	"chock/internal/provider/catalog"
)

type modelRow struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	// Default marks the model of a run that names none.
	Default bool           `json:"default"`
	Window  int            `json:"context_tokens,omitempty"`
	Billing chat.Billing   `json:"billing"`
	Price   *catalog.Price `json:"price,omitempty"`
}

func (a *app) modelsCommand() *cobra.Command {
	var name string
	cmd := a.Listing(&cobra.Command{
		Use: "models", Short: "List the models that you can use", Args: cobra.NoArgs,
		RunE: a.RunE(func([]string) error { return a.models(name) }),
	})
	cmd.Flags().Var(cli.Named(&name, "NAME"), "provider", "list only this provider's")
	return cmd
}

func (a *app) models(only string) error {
	operator, err := config.LoadOperator(a.Dirs)
	if err != nil {
		return exit.Misused(err)
	}
	chosen, err := operator.Provider(a.Dirs, only)
	providers := operator.Usable(a.Dirs)
	if unpicked := errors.Is(err, config.ErrNoProvider) && len(providers) > 0; err != nil && !unpicked {
		return exit.Misused(err)
	}
	if only != "" {
		providers = []config.Provider{chosen}
	}
	found := []modelRow{}
	var failed error
	for _, p := range providers {
		a.Console.Activity("asking " + p.Name + " for its models")
		rows, err := a.modelsOf(p, operator)
		if err == nil && len(rows) == 0 {
			a.Console.Warn("provider " + p.Name + " lists no models; name one with --model")
		}
		found = append(found, rows...)
		if err != nil && len(providers) == 1 {
			return err
		} else if err != nil {
			a.Console.Warn(err.Error())
			failed = errors.New("no provider listed its models")
		}
	}
	a.Console.Activity("")
	if len(found) == 0 && failed != nil {
		return failed
	}
	if a.JSON {
		return cli.PrintJSON(found)
	}
	rows := [][]string{{"PROVIDER", "MODEL", "WINDOW", "USD PER MILLION IN/OUT"}}
	for _, m := range found {
		rows = append(rows, m.cells())
	}
	return cli.PrintTable(rows)
}

func (m modelRow) cells() []string {
	cells := []string{m.Provider, m.Model, "unknown", string(m.Billing)}
	if m.Window > 0 {
		cells[2] = strconv.Itoa(m.Window)
	}
	if m.Price != nil {
		cells[3] = fmt.Sprintf("%g/%g", m.Price.Input, m.Price.Output)
	}
	if m.Default {
		cells[1] += " (default)"
	}
	return cells
}

func (a *app) modelsOf(p config.Provider, operator config.Operator) ([]modelRow, error) {
	credential, err := p.Credential(a.Dirs)
	if err := cmp.Or(p.Check(), err); err != nil {
		return nil, exit.Misused(err)
	}
	client := provider.NewClient(operator, p, credential)
	listed, err := client.Models(a.Ctx)
	if errors.Is(err, chat.ErrSetup) || approval.IsRefusal(err) {
		return nil, exit.Misused(err)
	} else if err != nil && !errors.Is(err, provider.ErrNoList) {
		return nil, err
	}
	configured := provider.ConfiguredModel(operator, a.Dirs, p)
	if configured != "" && !slices.ContainsFunc(listed, func(l provider.Listed) bool { return l.ID == configured }) {
		listed = append(listed, provider.Listed{ID: configured})
	}
	listed = slices.DeleteFunc(listed, func(l provider.Listed) bool { return client.Permit(l.ID) != nil })
	usual, _ := operator.Provider(a.Dirs, "")
	main := configured
	if len(listed) == 1 {
		main = listed[0].ID
	}
	server := client.Inspect(a.Ctx, main)
	rows := make([]modelRow, len(listed))
	for i, l := range listed {
		facts := provider.Lookup(operator, p, l.ID, l.Traits).On(server.Runtime(l.ID))
		rows[i] = modelRow{
			Provider: p.Name,
			Model:    l.ID,
			Billing:  facts.Billing,
			Window:   facts.Window,
			Default:  p.Name == usual.Name && l.ID == main,
		}
		if running := server.Window(l.ID); l.ID == main && running > 0 {
			rows[i].Window = min(running, cmp.Or(p.ContextTokens, running))
		}
		if facts.Billing == chat.Priced {
			rows[i].Price = facts.Price
		}
	}
	return rows, nil
}
