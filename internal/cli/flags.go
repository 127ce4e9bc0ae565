package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"chock/internal/console"
	"chock/internal/text"
)

// SubcommandsOnly refuses any argument, and names the nearest command.
func SubcommandsOnly(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	word := text.Brief(args[0], 60)
	return fmt.Errorf("%q is not a command; the nearest is `%s %s`", word, cmd.CommandPath(), text.Nearest(word, names))
}

// choice is a flag with a closed set of values.
type choice[T ~string] struct {
	value *T
	names []string
}

// OneOf is a flag that takes one of names.
func OneOf[T ~string](value *T, names ...string) pflag.Value { return choice[T]{value, names} }

func (c choice[T]) String() string { return string(*c.value) }

func (c choice[T]) Type() string { return strings.Join(c.names, "|") }

func (c choice[T]) Set(s string) error {
	if !slices.Contains(c.names, s) {
		return fmt.Errorf("it must be one of %s", strings.Join(c.names, ", "))
	}
	*c.value = T(s)
	return nil
}

// OutputFlags gives every command --verbose and --color.
func OutputFlags(root *cobra.Command, o *console.Options) {
	o.Color = "auto"
	root.PersistentFlags().BoolVar(&o.Verbose, "verbose", false, "say more: paths, usage and notices")
	root.PersistentFlags().Var(OneOf(&o.Color, "auto", "always", "never"), "color", "when to use colour")
}
