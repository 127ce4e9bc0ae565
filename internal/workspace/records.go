package workspace

import (
	"encoding/json"
	"os"

	"chock/internal/base/fsutil"
)

// readRecord returns a map that a workspace keeps in a file. The map is empty if the file cannot be read.
func readRecord[V any](path string) map[string]V {
	record := map[string]V{}
	if data, err := os.ReadFile(path); err == nil {
		_ = json.Unmarshal(data, &record) // each caller says why it is safe without its record
	}
	return record
}

func writeRecord[V any](path string, record map[string]V) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return fsutil.WritePrivate(path, string(data))
}
