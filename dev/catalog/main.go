// Catalog regenerates the embedded catalogue of models from LiteLLM's public list of models and prices.
//
//	go generate ./internal/provider/catalog
//
// With -from, it reads a copy of the list, such as the one in LiteLLM's Python package.
package main

import (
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
	to := flag.String("o", "models.tsv", "the file to write")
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
	lines := map[string][]byte{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		model, traits := convert(key, entries[key])
		if traits == nil {
			continue
		}
		encoded, err := json.Marshal(traits)
		if err != nil {
			return err
		}
		lines[string(model.Vendor)+" "+model.ID] = fmt.Appendf(nil, "%s\t%s\t%s\n", model.Vendor, model.ID, encoded)
	}
	for vendor, defaults := range catalog.DefaultsOf {
		for _, id := range []string{defaults.Coding, defaults.Cheap} {
			if vendor != catalog.OpenRouter && lines[string(vendor)+" "+id] == nil {
				return fmt.Errorf("the list no longer has %s; choose another model in catalog.DefaultsOf", id)
			}
		}
	}
	var table []byte
	for _, key := range slices.Sorted(maps.Keys(lines)) {
		table = append(table, lines[key]...)
	}
	return os.WriteFile(to, table, 0o644)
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
