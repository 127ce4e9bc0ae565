// Catalog regenerates the embedded catalogue of models from LiteLLM's public list of models and prices.
//
//	go generate ./internal/provider/catalog
//
// With -from, it reads a copy of the list, such as the one in LiteLLM's Python package.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"os"
	"slices"

	"chock/internal/provider/catalog"
)

const source = "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json"

func main() {
	from := flag.String("from", "", "a copy of the list to read, in place of the newest")
	to := flag.String("o", "models.json", "the file to write")
	flag.Parse()
	if err := generate(*from, *to); err != nil {
		log.Fatal(err)
	}
}

func generate(from, to string) error {
	list, err := read(from)
	if err != nil {
		return err
	}
	var entries map[string]json.RawMessage
	if err := json.Unmarshal(list, &entries); err != nil {
		return err
	}
	// Each model takes one line, so that a change to the catalogue can be reviewed.
	lines := map[string][]byte{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		model, wanted := convert(key, entries[key])
		if !wanted {
			continue
		}
		if lines[string(model.Vendor)+" "+model.ID], err = json.Marshal(model); err != nil {
			return err
		}
	}
	for vendor, defaults := range catalog.DefaultsOf {
		for _, id := range []string{defaults.Coding, defaults.Cheap} {
			if vendor != catalog.OpenRouter && lines[string(vendor)+" "+id] == nil {
				return fmt.Errorf("the list no longer has %s; choose another model in catalog.DefaultsOf", id)
			}
		}
	}
	var sorted [][]byte
	for _, key := range slices.Sorted(maps.Keys(lines)) {
		sorted = append(sorted, lines[key])
	}
	return os.WriteFile(to, fmt.Appendf(nil, "[\n%s\n]\n", bytes.Join(sorted, []byte(",\n"))), 0o644)
}

func read(from string) ([]byte, error) {
	if from != "" {
		return os.ReadFile(from)
	}
	resp, err := http.Get(source)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", source, resp.Status)
	}
	return io.ReadAll(resp.Body)
}
