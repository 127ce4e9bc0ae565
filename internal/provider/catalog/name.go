package catalog

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// Canonical removes what clouds, gateways and snapshots add to a model's name. For example,
// us.anthropic.claude-haiku-4-5-20251001-v1:0 and anthropic/claude-haiku-4.5 both give claude-haiku-4-5.
func Canonical(name string) string {
	name = strings.ToLower(name[strings.LastIndexByte(name, '/')+1:])
	name, _, _ = strings.Cut(name, "@")
	if _, rest, ok := strings.Cut(name, "anthropic."); ok {
		name, _, _ = strings.Cut(rest, "-v")
	}
	for _, layout := range []string{"-20060102", "-2006-01-02"} {
		end := max(len(name)-len(layout), 0)
		if !strings.HasPrefix(name[end:], "-2") {
			continue // which is far quicker than a failed parse
		}
		if _, err := time.Parse(layout, name[end:]); err == nil {
			name = name[:end]
		}
	}
	return strings.ReplaceAll(name, ".", "-")
}

// Name is a model's name, taken apart. claude-opus-5-5 has the family claude-opus and the version 5.5.
type Name struct {
	Family  string
	Version Version
}

// Version is a model's generation and revision. It is nil for a name with no number.
type Version []int

// After reports whether v is the newer of the two.
func (v Version) After(other Version) bool { return slices.Compare(v, other) > 0 }

// Parse takes a name apart, in any spelling.
func Parse(name string) Name {
	var parsed Name
	var args []string
	for word := range strings.SplitSeq(Canonical(name), "-") {
		number, err := strconv.Atoi(strings.TrimPrefix(word, "v"))
		switch {
		case err == nil:
			parsed.Version = append(parsed.Version, number)
		case word != "preview" && word != "latest":
			args = append(args, word)
		}
	}
	parsed.Family = strings.Join(args, "-")
	return parsed
}

// Line is the first word of the family, such as claude or gpt.
func (n Name) Line() string {
	line, _, _ := strings.Cut(n.Family, "-")
	return line
}

// IsClaude reports whether the name belongs to a Claude model.
func (n Name) IsClaude() bool { return n.Line() == "claude" }
