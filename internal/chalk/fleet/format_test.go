package fleet

import (
	"slices"
	"testing"

	"chock/internal/chalk/ticket"
	"chock/internal/testutil/golden"
)

// Temporal keeps these names and values in the history of every running epic.
func TestTemporalNamesAndKeysStayTheSame(t *testing.T) {
	golden.Check(t, "temporal", slices.Concat(
		[]string{workflowName, activityName, boardQuery, resumeSignal},
		golden.Keys("workflow input", "json", EpicInput{}),
		golden.Keys("activity input", "json", TicketInput{}),
		golden.Keys("activity result", "json", ticket.Outcome{}),
		golden.Keys("board", "json", Board{}),
	))
}
