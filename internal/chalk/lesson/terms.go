package lesson

import (
	"slices"
	"strings"
	"unicode"

	"chock/internal/base/text"
)

// common lists the words that appear in so many errors and specs that sharing one means nothing.
var common = strings.Fields(
	`about add after all and any are assert assertionerror been before but can cannot checkpoint context could does each
	error exit expected fail failed failing failure file fix for from got has have into its line make must need new not only pass passe passing
	run should status test than that the their then there this time tmp use want was were when which will with you`)

// terms returns the first distinct words of s that could tell one failure from another.
func terms(s string, most int) (found []string) {
	for word := range strings.FieldsFuncSeq(s,
		func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		word = text.Head(strings.ToLower(strings.Trim(word, "_")), 64)
		if len(word) > 4 && !strings.HasSuffix(word, "ss") && !slices.Contains(common, word) {
			word = strings.TrimSuffix(word, "s")
		}
		if len(word) < 3 || strings.Trim(word, "0123456789") == "" || slices.Contains(common, word) ||
			slices.Contains(found, word) {
			continue
		}
		found = append(found, word)
		if len(found) == most {
			break
		}
	}
	return found
}

func shared(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(term string) bool { return !slices.Contains(b, term) })
}

// isIdentifier reports whether a word looks like a name from code, which two texts are unlikely to share by chance.
func isIdentifier(term string) bool { return strings.Contains(term, "_") || len(term) >= 14 }
