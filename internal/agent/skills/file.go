package skills

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"chock/internal/base/text"
	"chock/internal/protocol"
)

// Read fills in an item from its file.
func (k Kind) Read(path string, item *Item) error {
	if !protocol.IsCommandName(item.Name) {
		return errors.New("its name must be up to 64 letters, digits, dashes and underscores")
	}
	data, err := text.ReadFile(path, map[Kind]int64{Commands: MaxCommand, Skills: MaxSkill}[k])
	if err != nil {
		return err
	}
	return k.parse(text.Clean(data), item)
}

func (k Kind) parse(content string, item *Item) error {
	if !text.IsText(content) {
		return errors.New("it is not UTF-8 text")
	}
	fields, body, err := frontmatter(content)
	if err != nil {
		return err
	}
	for _, f := range fields {
		switch {
		case f.key == "description":
			item.Description = text.Flatten(f.value(), 1024)
		case f.key == "argument-hint" && k == Commands:
			item.Hint = text.Flatten(f.value(), 200)
		case f.key == "name" && k == Skills:
			if f.value() != item.Name {
				item.Notes = append(item.Notes,
					fmt.Sprintf("it calls itself %q, and goes by its folder's name", text.Flatten(f.value(), 80)))
			}
		case f.key == "allowed-tools":
			item.Notes = append(item.Notes, "the field allowed-tools is not read, and grants nothing")
		default:
			item.Notes = append(item.Notes, fmt.Sprintf("the field %s is not read", text.Truncate(f.key, 80)))
		}
	}
	item.Body = strings.TrimRight(strings.TrimLeft(body, "\n"), " \t\n")
	switch {
	case item.Description == "":
		return errors.New("it has no description; " +
			"start the file with the lines ---, description: WHAT IT DOES, and ---")
	case text.Blank(body):
		return errors.New("it has no text after its frontmatter")
	case k == Commands:
		item.Notes = append(item.Notes, doubtful(item.Body)...)
	}
	return nil
}

// field is a key at the top of the frontmatter, and all up to the next.
type field struct{ key, raw string }

// frontmatter takes each field by itself, since other agents accept much that strict YAML rejects.
func frontmatter(content string) (fields []field, body string, _ error) {
	lines := strings.SplitAfter(strings.TrimLeft(content, "\n"), "\n")
	if strings.TrimSpace(lines[0]) != "---" {
		return nil, content, nil
	}
	for i, line := range lines[1:] {
		key, rest, hasColon := strings.Cut(line, ":")
		key = strings.Trim(strings.TrimRight(key, " "), `"'`)
		switch {
		case strings.TrimRight(line, " \t\n") == "---":
			return fields, strings.Join(lines[i+2:], ""), nil
		case hasColon && protocol.IsCommandName(key):
			fields = append(fields, field{strings.ToLower(key), rest})
		case len(fields) > 0 && !strings.HasPrefix(line, "#"):
			fields[len(fields)-1].raw += line
		}
	}
	return nil, "", errors.New("its frontmatter is not closed; end it with a line of ---")
}

// value leaves only quoted and block text to YAML. Anything else stands as written.
func (f field) value() string {
	raw := strings.TrimSpace(f.raw)
	var parsed struct{ V string }
	if strings.IndexAny(raw, `"'|>`) == 0 && yaml.Unmarshal([]byte("v: "+f.raw), &parsed) == nil {
		return strings.TrimSpace(parsed.V)
	}
	return raw
}
