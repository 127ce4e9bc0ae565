package zon

import "strings"

// Append adds values, each written in ZON, to a list at the top of a document, making the field if need be, and leaves
// all other text as it is.
func Append(file, source, field string, values []string) (string, error) {
	top, err := (&parser{file: file, src: source}).document()
	if err != nil {
		return "", err
	}
	before := " "
	after := " "
	if strings.HasPrefix(values[0], ".{") { // each on its own line
		before = "\n        "
		after = ",\n    "
	}
	list := before + strings.Join(values, ","+before)
	at := top.open
	added := "\n    ." + field + " = .{" + list + after + "},"
	for _, n := range top.items {
		if n.name == field && len(n.items) > 0 {
			at = n.items[len(n.items)-1].end
			added = "," + list
		} else if n.name == field {
			at = n.open
			added = list + after
		}
	}
	return source[:at] + added + source[at:], nil
}
