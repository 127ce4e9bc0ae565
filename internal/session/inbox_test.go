package session

import (
	"errors"
	"slices"
	"testing"

	"chock/internal/protocol"
)

func queuedKinds(in *Inbox) (kinds []protocol.InputKind) {
	waiting, _ := in.Queued()
	for _, input := range waiting {
		kinds = append(kinds, input.Kind)
	}
	return kinds
}

func filledInbox(t *testing.T, kinds ...protocol.InputKind) *Inbox {
	t.Helper()
	in := NewInbox()
	for _, kind := range kinds {
		if err := in.Send(protocol.Input{Kind: kind}); err != nil {
			t.Fatal(err)
		}
	}
	return in
}

func TestQuitGoesFirstAndDropsCommandsButNoMessage(t *testing.T) {
	in := filledInbox(t, protocol.UndoInput, protocol.MessageInput, protocol.QuitInput)
	if got, want := queuedKinds(in), []protocol.InputKind{protocol.QuitInput, protocol.MessageInput}; !slices.Equal(got,
		want) {
		t.Errorf("the queue holds %v, want %v", got, want)
	}
}

func TestAMessageDoesNotOvertakeACommand(t *testing.T) {
	in := filledInbox(t, protocol.SyncInput, protocol.MessageInput)
	if input, found := in.take(nil); found {
		t.Errorf("%v was taken while the agent works", input.Kind)
	}
}

func TestAnInboxClosesOnlyWhenEmpty(t *testing.T) {
	in := filledInbox(t, protocol.MessageInput)
	if in.closeIfEmpty() {
		t.Fatal("it closed on a message")
	}
	in.next()
	if !in.closeIfEmpty() || !errors.Is(in.Send(protocol.Input{Kind: protocol.MessageInput}), ErrClosed) {
		t.Error("an empty inbox went on taking input")
	}
}
