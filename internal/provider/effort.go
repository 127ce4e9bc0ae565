package provider

import (
	"slices"

	"chock/internal/config"
)

// fitEffort returns the nearest effort that the model takes, since the APIs refuse any other. Of two as near, it is the lower.
func (f Facts) fitEffort(wanted string, kind config.Kind) string {
	// Anthropic's format has its own way to say these two.
	if wanted == "" || f.Window == 0 || len(f.Efforts) > 0 && kind == config.Anthropic && (wanted == "none" || wanted == "minimal") {
		return wanted
	}
	names := config.Effort("").Names()
	at := slices.Index(names, wanted)
	for distance := range names {
		for _, i := range []int{at - distance, at + distance} {
			if i >= 0 && i < len(names) && slices.Contains(f.Efforts, names[i]) {
				return names[i]
			}
		}
	}
	return ""
}
