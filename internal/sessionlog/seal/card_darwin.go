package seal

import (
	"context"
	"errors"

	"chock/internal/sessionlog"
)

// macOS cannot tie a process's life to its parent's, so a card that was unlocked could stay so after a kill.
var errNoCards = errors.New("Chock uses a card only on Linux") //nolint:staticcheck // it starts with a name

// Card has no values on this system.
type Card struct{}

// FindCard finds none.
func FindCard(context.Context, string) (*Card, error) { return nil, errNoCards }

// Sign is refused.
func (*Card) Sign(context.Context, string, sessionlog.Event, string) (string, error) {
	return "", errNoCards
}

// Remember is refused.
func (*Card) Remember(string) error { return errNoCards }
