package checkout

import (
	"testing"

	"chock/internal/testutil/golden"
)

// A journal that a killed release left behind is finished by the next release.
func TestJournalKeepsItsKeys(t *testing.T) {
	golden.Check(t, "journal", golden.Keys("journal", "gob", journal{}))
}
