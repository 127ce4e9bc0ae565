package zon

import "strings"

// Append adds strings to a list at the top of a document, making the field if need be, and leaves all other text as it is.
func Append(file, source, field string, values []string) (string, error) {
	top, err := (&parser{file: file, src: source}).document()
	if err != nil {
		return "", err
	}
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = Quote(value)
	}
	list := strings.Join(quoted, ", ")
	at, added := top.open, "\n    ."+field+" = .{ "+list+" },"
	for _, n := range top.items {
		if n.name == field && len(n.items) > 0 {
			at, added = n.items[len(n.items)-1].end, ", "+list
		} else if n.name == field {
			at, added = n.open, " "+list+" "
		}
	}
	return source[:at] + added + source[at:], nil
}
