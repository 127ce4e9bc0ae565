package sessionlog

import (
	"maps"
	"slices"
	"testing"

	"chock/internal/testutil/golden"
)

func TestEventsKeepTheirKeys(t *testing.T) {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(decoders)) {
		body, err := decoders[name]([]byte("{}"))
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, golden.Keys(name, "json", body)...)
	}
	golden.Check(t, "events", lines)
}
