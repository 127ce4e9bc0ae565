package catalog

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestEveryLineIsAModelOfAKnownVendor(t *testing.T) {
	models := slices.Collect(SoldBy(append(slices.Collect(maps.Keys(DefaultsOf)), Bedrock)...))
	if lines := strings.Count(table, "\n"); len(models) != lines || lines == 0 {
		t.Errorf("%d lines hold %d models", lines, len(models))
	}
	for _, m := range models {
		encoded, err := json.Marshal(m.Traits())
		if err != nil || m.ID == "" || string(encoded) != strings.TrimSpace(m.traits) {
			t.Errorf("%s's model %q decodes to %s (%v), from %s", m.Vendor, m.ID, encoded, err, m.traits)
		}
	}
}
