package chock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/cli"
	"chock/internal/config"
	"chock/internal/sessionlog/seal"
)

func (a sessionCommands) sealCommand() *cobra.Command {
	var requireCard bool
	cmd := &cobra.Command{
		Use:   "seal [ID]",
		Short: "Sign a log as it is now, with a smart card if one is present",
		Args:  cobra.MaximumNArgs(1),
		RunE:  a.RunE(func(args []string) error { return a.seal(args, requireCard) }),
	}
	cmd.Flags().BoolVar(&requireCard, "require-card", false, "make no software seal")
	return cmd
}

func (a sessionCommands) seal(args []string, requireCard bool) error {
	ref, err := a.Find(args)
	operator, operatorErr := config.LoadOperator(a.Dirs)
	if err := cmp.Or(err, exit.Misused(operatorErr)); err != nil {
		return err
	}
	report := seal.Verify(ref.Path, a.Dirs.SealKey())
	if report.Status == seal.Broken {
		return fmt.Errorf("the log of session %s is broken, so it was not sealed: %s", ref.ID, report.Detail)
	}
	var key string
	kind := "software"
	switch card, pin, without := a.cardAndPIN(operator.Seal.PKCS11); {
	case a.Ctx.Err() != nil:
		return context.Cause(a.Ctx)
	case without == nil:
		if key, err = card.Sign(a.Ctx, ref.Path, report.Head, pin); err != nil {
			return fmt.Errorf("no seal was made: %w; "+
				"the PIN was not tried again, as a card locks after a few wrong ones", err)
		}
		kind = "card's"
		err = card.Remember(a.Dirs.CardKeys())
	case requireCard:
		return fmt.Errorf("no seal was made, because --require-card was given and %w", without)
	default:
		a.Console.Info("this is a software seal, because " + without.Error())
		key, err = seal.Sign(ref.Path, report.Head, a.Dirs.SealKey())
	}
	if err != nil {
		return err
	}
	a.shipNew(ref, ref)
	return cli.PrintLine(fmt.Sprintf("sealed session %s at event %d with your %s key %s",
		ref.ID, report.Head.ID, kind, key))
}

// cardAndPIN returns an error that says why the card is not to be used.
func (a sessionCommands) cardAndPIN(module string) (*seal.Card, string, error) {
	card, err := seal.FindCard(a.Ctx, module)
	if err != nil {
		return nil, "", fmt.Errorf("there is no card: %w", err)
	}
	person := a.Console.Terminal(os.Stdin)
	if person == nil {
		return nil, "", errors.New("nobody is at a terminal to give the card's PIN")
	}
	pin, err := person.ReadSecret(a.Ctx, "The card's PIN (Enter for none): ")
	if err != nil || pin == "" {
		return nil, "", errors.New("no PIN was given")
	}
	return card, pin, nil
}
