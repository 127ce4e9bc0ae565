package fileop

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"chock/internal/text"
)

// ignoreRule is one line of a .gitignore.
type ignoreRule struct {
	dir      string // of the file that holds it
	glob     string
	negated  bool
	dirOnly  bool
	anchored bool // matched against the path from dir, not against the name
}

// ignoreRules are in rising order of precedence.
type ignoreRules []ignoreRule

// with adds the rules in file, which apply from dir down.
func (rules ignoreRules) with(dir, file string) ignoreRules {
	data, _ := text.ReadFile(file, 8<<20) // git also goes on without one it cannot read
	rules = slices.Clip(rules)
	for line := range strings.SplitSeq(text.Clean(data), "\n") {
		if rule, ok := parseIgnore(line); ok {
			rule.dir = dir
			rules = append(rules, rule)
		}
	}
	return rules
}

// literalBraces escapes what doublestar reads as alternatives and git does not.
var literalBraces = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)

func parseIgnore(line string) (r ignoreRule, ok bool) {
	for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
		line = line[:len(line)-1]
	}
	if strings.HasPrefix(line, "#") {
		return r, false
	}
	line, r.negated = strings.CutPrefix(line, "!")
	line, r.dirOnly = strings.CutSuffix(line, "/")
	r.anchored = strings.Contains(line, "/")
	r.glob = literalBraces.Replace(strings.TrimPrefix(line, "/"))
	if strings.HasSuffix(r.glob, "/**") {
		r.glob += "/*" // for git, a/** is what a holds and not a itself
	}
	return r, r.glob != "" && doublestar.ValidatePattern(r.glob)
}

func (rules ignoreRules) ignore(file string, isDir bool) bool {
	name := path.Base(file)
	for _, r := range slices.Backward(rules) {
		subject := name
		if r.anchored {
			subject = below(r.dir, file)
		}
		if (isDir || !r.dirOnly) && r.matches(subject) {
			return !r.negated
		}
	}
	return false
}

func (r ignoreRule) matches(subject string) bool {
	// Most rules end in a plain character, which rules most files out at once.
	if last := r.glob[len(r.glob)-1]; last != '*' && last != '?' && last != ']' && last != subject[len(subject)-1] {
		return false
	}
	return doublestar.MatchUnvalidated(r.glob, subject)
}
