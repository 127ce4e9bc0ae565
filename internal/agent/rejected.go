package agent

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"chock/internal/chat"
	"chock/internal/sessionlog"
)

// withoutRejected finds the part of the conversation that a provider has rejected, by asking without it. The part is
// dropped from the context only once a request without it is accepted, so a rejection for another cause loses nothing.
func (a *Agent) withoutRejected(ctx context.Context, rejection error) (chat.Reply, error) {
	for _, drops := range a.State.suspectImages(rejection) {
		command := &State{Setup: a.State.Setup, entries: a.State.entries}
		for _, drop := range drops {
			command.Fold(sessionlog.Event{Body: drop})
		}
		reply, err := a.request(ctx, turnPurpose, command.Request(), a.Screen.Text)
		if errors.Is(err, chat.ErrRejected) {
			continue
		}
		if err == nil {
			err = a.Log(drops...)
		}
		return reply, err
	}
	return chat.Reply{}, rejection
}

// suspectImages lists what to leave out of each further request,
// with the likeliest first and the least loss before more.
func (s *State) suspectImages(rejection error) [][]sessionlog.Body {
	var single []sessionlog.Body
	hasReasoning := slices.ContainsFunc(s.entries,
		func(e entry) bool { return e.Origin == s.Setup.Origin && e.Private() })
	if hasReasoning && (!s.Setup.NeedsReasoning() || errors.Is(rejection, chat.ErrReasoningRejected)) {
		single = append(single, sessionlog.ReasoningDropped{Cause: rejection.Error()})
	}
	if s.Setup.Images && slices.ContainsFunc(s.entries, hasImage) {
		single = append(single, sessionlog.ImagesDropped{Cause: rejection.Error()})
	}
	if errors.Is(rejection, chat.ErrImageRejected) {
		slices.Reverse(single)
	}
	var trials [][]sessionlog.Body
	for _, drop := range single {
		trials = append(trials, []sessionlog.Body{drop})
	}
	if len(single) > 1 {
		trials = append(trials, single)
	}
	return trials
}

func hasImage(e entry) bool { return e.Image != nil }

// withoutReasoning returns the entries without the reasoning of those from the first on.
func withoutReasoning(entries []entry, first int) []entry {
	entries = slices.Clone(entries)
	for i := first; i < len(entries); i++ {
		entries[i].Message = entries[i].Public()
	}
	return entries
}

// historyChanged leaves out the thinking from an entry on. Thinking is bound to all that came before it, and the API
// refuses it after anything else.
func (s *State) historyChanged(first int) {
	if !s.Setup.NeedsReasoning() {
		s.entries = withoutReasoning(s.entries, first)
	}
}

func (s *State) dropImages() {
	first := slices.IndexFunc(s.entries, hasImage)
	if first < 0 {
		return
	}
	s.entries = slices.Clone(s.entries)
	for i, e := range s.entries {
		s.entries[i].Message = e.WithoutImage()
	}
	s.historyChanged(first)
}

// changeSetup takes a new setup. The prompt and the tools come before every message, so a change to them changes the
// history, also that which an undo would bring back.
func (s *State) changeSetup(next chat.Setup) {
	last := s.Setup
	s.Setup = next
	s.uncounted = 0
	if last.System == next.System && last.Images == next.Images && reflect.DeepEqual(last.Tools, next.Tools) ||
		next.NeedsReasoning() {
		return
	}
	s.historyChanged(0)
	for i := range s.marks {
		s.marks[i].oldSetup = true
	}
}
