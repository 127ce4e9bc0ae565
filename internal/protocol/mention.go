package protocol

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var mention = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|\s)@(?:"([^"\n]+)"|(\S+))`) })

// Mentions returns the paths that a message names as @path or @"a path", each once.
func Mentions(message string) []string {
	if !strings.Contains(message, "@") {
		return nil
	}
	var names []string
	for _, match := range mention().FindAllStringSubmatch(message, mostMentions) {
		name := cmp.Or(match[1], strings.TrimRight(match[2], ".,;:!?)"))
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// mostMentions bounds the search through a pasted log, or source code that is full of annotations.
const mostMentions = 1000
