package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Offers holds what a shell may put for a word of a usage line, such as ID, or after a flag, such as --session.
type Offers map[string]func() []cobra.Completion

// Complete has shells complete the arguments and flags of cmd and all below it.
func (o Offers) Complete(cmd *cobra.Command) {
	args := strings.FieldsFunc(cmd.Use, func(r rune) bool { return strings.ContainsRune(" [].|", r) })[1:]
	if flags := slices.IndexFunc(args, func(word string) bool { return word[0] == '-' }); flags >= 0 {
		args = args[:flags]
	}
	if len(args) == 0 || o[args[0]] != nil {
		cmd.ValidArgsFunction = o.anyOf(args...)
	}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) { // each exists and is met once, so registering cannot fail
		if shape := f.Value.Type(); strings.Contains(shape, "|") {
			_ = cmd.RegisterFlagCompletionFunc(f.Name,
				cobra.FixedCompletions(strings.Split(shape, "|"), cobra.ShellCompDirectiveNoFileComp))
		} else if o["--"+f.Name] != nil {
			_ = cmd.RegisterFlagCompletionFunc(f.Name, o.anyOf("--"+f.Name))
		}
	})
	for _, sub := range cmd.Commands() {
		o.Complete(sub)
	}
}

// anyOf completes any of the arguments. If one of them is a file, it lets the shell complete file names too.
func (o Offers) anyOf(args ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (found []cobra.Completion, _ cobra.ShellCompDirective) {
		for _, word := range args {
			if offer := o[word]; offer != nil {
				found = append(found, offer()...)
			}
		}
		found = slices.DeleteFunc(found, func(c cobra.Completion) bool { return !strings.HasPrefix(c, typed) })
		if len(found) == 0 && slices.Contains(args, "FILE") {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return found, cobra.ShellCompDirectiveNoFileComp
	}
}
