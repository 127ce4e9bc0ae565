package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"chock/internal/base/text"
	"chock/internal/ui/console"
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
	word := text.Truncate(args[0], 60)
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
	root.PersistentFlags().BoolVar(&o.ShowVerbose, "verbose", false, "say more: paths, usage and notices")
	root.PersistentFlags().Var(OneOf(&o.Color, "auto", "always", "never"), "color", "when to use colour")
}

// AllFlag gives a command --all.
func AllFlag(cmd *cobra.Command, all *bool) *cobra.Command {
	cmd.Flags().BoolVar(all, "all", false, "cover every project, not only this one")
	return cmd
}

type parsed struct {
	shape string
	set   func(string) error
}

func (p parsed) String() string     { return "" }
func (p parsed) Type() string       { return p.shape }
func (p parsed) Set(s string) error { return p.set(s) }

// Parsed is a flag that is checked as it is read.
func Parsed(shape string, set func(string) error) pflag.Value { return parsed{shape, set} }

// Named is a flag that cannot be empty, as an unset shell variable would make it.
func Named(value *string, shape string) pflag.Value {
	return parsed{shape, func(s string) error {
		*value = strings.TrimSpace(s)
		if *value == "" {
			return errors.New("it cannot be empty")
		}
		return nil
	}}
}

// Repeated is a Named flag that can be given many times.
func Repeated(values *[]string, shape string) pflag.Value {
	var value string
	return parsed{shape, func(s string) error {
		*values = append(*values, s)
		return Named(&value, shape).Set(s)
	}}
}

// JSONFlag gives a command --json.
func JSONFlag(cmd *cobra.Command, json *bool) *cobra.Command {
	cmd.Flags().BoolVar(json, "json", false, "print JSON")
	return cmd
}
