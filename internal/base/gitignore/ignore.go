// Package gitignore matches paths against patterns written as in a .gitignore.
package gitignore

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"chock/internal/base/text"
)

// rule is one line of a .gitignore.
type rule struct {
	dir      string // of the file that holds it
	glob     string
	negated  bool
	dirOnly  bool
	anchored bool // matched against the path from dir, not against the name
}

// Rules are in rising order of precedence.
type Rules []rule

// With adds the rules in file, which apply from dir down.
func (rules Rules) With(dir, file string) Rules {
	data, _ := text.ReadFile(file, 8<<20) // git also goes on without one it cannot read
	return slices.Concat(rules, New(dir, strings.Split(text.Clean(data), "\n")))
}

// New returns the rules of some lines, which apply from dir down.
func New[S ~string](dir string, lines []S) (rules Rules) {
	for _, line := range lines {
		if r, ok := parse(string(line)); ok {
			r.dir = dir
			rules = append(rules, r)
		}
	}
	return rules
}

// Exactly is the line that matches one path from the top.
func Exactly(file string) string {
	return "/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?").Replace(file)
}

// Covers reports whether the rules match a path, or a folder above it.
func (rules Rules) Covers(file string, isDir bool) bool {
	for ; len(rules) > 0 && file != "." && file != "/"; file, isDir = path.Dir(file), true {
		if rules.Match(file, isDir) {
			return true
		}
	}
	return false
}

// Globs returns a pattern, from the top, for each rule's own matches.
func (rules Rules) Globs() (globs []string) {
	for _, r := range rules {
		if r.anchored {
			globs = append(globs, path.Join(r.dir, r.glob))
		} else {
			globs = append(globs, path.Join(r.dir, "**", r.glob))
		}
	}
	return globs
}

// literalBraces escapes what doublestar reads as alternatives and git does not.
var literalBraces = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)

func parse(line string) (r rule, ok bool) {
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

// Match reports whether the rules match this very path.
func (rules Rules) Match(file string, isDir bool) bool {
	name := path.Base(file)
	for _, r := range slices.Backward(rules) {
		subject := name
		if r.anchored {
			subject = strings.TrimPrefix(file, r.dir+"/")
		}
		if (isDir || !r.dirOnly) && r.matches(subject) {
			return !r.negated
		}
	}
	return false
}

func (r rule) matches(subject string) bool {
	// Most rules end in a plain character, which rules most files out at once.
	if last := r.glob[len(r.glob)-1]; last != '*' && last != '?' && last != ']' && last != subject[len(subject)-1] {
		return false
	}
	return doublestar.MatchUnvalidated(r.glob, subject)
}
