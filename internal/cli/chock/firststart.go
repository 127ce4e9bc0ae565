package chock

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"chock/internal/base/exit"
	"chock/internal/config"
	"chock/internal/ui/console"
)

// offerProviders walks a person who has no provider through choosing one. Without a terminal it does nothing, and
// choosing the model then says what to do.
func (a runCommands) offerProviders(operator config.Operator, named string) error {
	_, err := operator.Provider(a.Dirs, named)
	if !errors.Is(err, config.ErrNoProvider) || a.Console.JSON || !console.IsTerminal(os.Stdin) ||
		!console.IsTerminal(os.Stderr) {
		return nil
	}
	p, err := a.pickProvider(operator, err)
	if err != nil {
		return exit.Misused(err)
	}
	_, err = p.Credential(a.Dirs)
	if errors.Is(err, config.ErrNoCredential) {
		return a.login(p.Name)
	}
	if err != nil {
		return exit.Misused(err)
	}
	return a.savePick(p)
}

// pickProvider returns noProvider, which names the other ways, if the person picks none.
func (a runCommands) pickProvider(operator config.Operator, noProvider error) (config.Provider, error) {
	usable := operator.Usable(a.Dirs)
	var offered []config.Provider
	lines := []string{"Chock needs a model. Which provider should get your code?"}
	for _, p := range operator.All() {
		hasKey := slices.ContainsFunc(usable, func(u config.Provider) bool { return u.Name == p.Name })
		if p.Cloud != "" && !hasKey {
			continue
		}
		offered = append(offered, p)
		line := fmt.Sprintf("%d  %s", len(offered), p.Name)
		if key, _ := p.Credential(a.Dirs); hasKey {
			line += ", with " + key.String()
		}
		lines = append(lines, line)
	}
	a.Console.Show(append(lines, "For Bedrock, Vertex, Azure or a server of your own, press Enter."))
	terminal := &console.Terminal{Console: a.Console, In: os.Stdin}
	for {
		answer, err := terminal.ReadLine(a.Ctx, "number or name: ")
		answer = strings.TrimSpace(answer)
		if err != nil || answer == "" {
			return config.Provider{}, noProvider
		}
		for i, p := range offered {
			if answer == strconv.Itoa(i+1) || strings.EqualFold(answer, p.Name) {
				return p, nil
			}
		}
		a.Console.Warn(fmt.Sprintf("type a number from 1 to %d, or press Enter for none", len(offered)))
	}
}

func (a runCommands) savePick(p config.Provider) error {
	path, err := a.Dirs.SavePick(p.Name)
	if err != nil {
		return fmt.Errorf("the choice cannot be stored: %w", err)
	}
	a.Console.Info(fmt.Sprintf("%s is now your provider; "+
		"to change that, set .defaults.provider in config.zon, or delete %s", p.Name, path))
	return nil
}
