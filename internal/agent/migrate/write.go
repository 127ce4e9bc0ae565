package migrate

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/text"
	"chock/internal/base/zon"
	"chock/internal/checkout"
	"chock/internal/config"
)

// Write adds to chock.zon what it lacks, and returns that. All else in the file stays as it was.
func (f *Found) Write() (added []Entry, _ error) {
	settings, err := config.LoadProject(f.root)
	if err != nil {
		return nil, err
	}
	have := map[string][]string{
		"instructions": settings.Instructions,
		"commands":     settings.Commands,
		"skills":       settings.Skills,
	}
	for _, pattern := range settings.DenyRead {
		have["deny_read"] = append(have["deny_read"], string(pattern))
	}
	for _, server := range settings.MCP {
		have["mcp"] = append(have["mcp"], server.Name)
	}
	source := cmp.Or(text.Clean(settings.Source), ".{\n}\n")
	for _, field := range []string{"instructions", "commands", "skills", "deny_read", "mcp"} {
		var values []string
		for _, e := range f.Carried {
			if e.Field == field && !slices.Contains(have[field], e.Value) && !slices.Contains(values, e.Value) {
				values = append(values, e.Value)
				added = append(added, e)
			}
		}
		if len(values) == 0 {
			continue
		}
		// Naming any folder replaces this one.
		if usual := f.glob(".chock/" + field); have[field] == nil && field != "mcp" {
			values = append(usual, values...)
		}
		for i, value := range values {
			values[i] = zon.Quote(value)
			if field == "mcp" {
				values[i] = f.servers[value]
			}
		}
		if source, err = zon.Append(config.ProjectFile, source, field, values); err != nil {
			return nil, err
		}
	}
	if len(added) == 0 {
		return nil, nil
	}
	if err := zon.Unmarshal(config.ProjectFile, []byte(source), &config.Project{}); err != nil {
		return nil, fmt.Errorf("the result would not be valid, so nothing was written: %w", err)
	}
	return added, f.save(source, settings.Source)
}

// save keeps the file's endings, mark and mode, and replaces it whole or not at all.
func (f *Found) save(source string, old []byte) error {
	if bytes.Contains(old, []byte("\r\n")) {
		source = strings.ReplaceAll(source, "\n", "\r\n")
	}
	if bytes.HasPrefix(old, []byte(text.BOM)) {
		source = text.BOM + source
	}
	path, _ := config.ProjectPath(f.root, config.ProjectFile) // LoadProject has checked it
	if path == "" {
		return checkout.CreateFile(f.root, config.ProjectFile, strings.NewReader(source), 0o644)
	}
	return checkout.AddToFile(path, []byte(source))
}
