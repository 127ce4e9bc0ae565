package host

import (
	"fmt"

	"chock/internal/protocol"
	"chock/internal/session"
	"chock/internal/sessionlog"
)

// Screen is both kinds of a session's screen.
type Screen interface {
	session.Screen
	session.Interactive
}

// Updates returns a screen that passes on all that it is told, as the protocol's updates.
func Updates(send func(protocol.Update)) Screen { return updateSender{send} }

// ReadEvents passes each event of a log to visit, as a client is to get it.
func ReadEvents(ref sessionlog.Ref, visit func(protocol.Event)) error {
	if _, err := sessionlog.ScanFile(ref.Path, func(e sessionlog.Event) { visit(describeEvent("", e)) }); err != nil {
		return fmt.Errorf("the log %s is broken: %w", ref.Path, err)
	}
	return nil
}
