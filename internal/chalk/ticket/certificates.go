package ticket

import (
	"fmt"

	"chock/internal/base/text"
	"chock/internal/config/trust"
)

// trustAlso adds certificates for the model, the forge and the notice, which share one transport.
func trustAlso(path string) error {
	if path == "" {
		return nil
	}
	data, err := text.ReadFile(path, 16<<20)
	if err != nil {
		return fmt.Errorf("CHALK_EXTRA_CA_CERTS cannot be read: %w", err)
	}
	if err := trust.Also([]byte(text.Clean(data))); err != nil {
		return fmt.Errorf("CHALK_EXTRA_CA_CERTS names %s, which holds %w", path, err)
	}
	return nil
}
