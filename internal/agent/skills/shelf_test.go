package skills

import (
	"strings"
	"testing"

	"chock/internal/base/text"
	"chock/internal/protocol"
)

func TestTheShapesThatPeoplePublish(t *testing.T) {
	for front, want := range map[string]string{
		"description: Review: a file #1\nargument-hint: [a] [b]": "Review: a file " +
			"#1|[a] [b]",
		"allowed-tools: Bash(git add:*), Read\nmodel: x\ndescription: \"Say \\\"hi\\\"\"": `Say "hi"|`,
		"description: >-\n  Folded over\n  two: lines\nargument-hint: '<file>'": "Folded over two: " +
			"lines|<file>",
		"# why\nmetadata:\n  description: no\ntags:\n- a\ndescription:\n  On the next line": "On the next line|",
		"description: \"Quoted\" at first, it's not\nargument-hint: [message]": `"Quoted" at first, ` +
			`it's not|[message]`,
	} {
		whole := "---\n" + front + "\n--- \n\nThe text.\n---\nMore.\n"
		for _, saved := range []string{whole, text.BOM + strings.ReplaceAll(strings.TrimSpace(whole), "\n", "\r\n")} {
			var item Item
			if err := Commands.parse(text.Clean([]byte(saved)), &item); err != nil || item.Description+"|"+
				item.Hint != want || item.Body != "The text.\n---\nMore." {
				t.Errorf("%q gave %+v, %v", saved, item, err)
			}
		}
	}
}

func TestExpand(t *testing.T) {
	for _, c := range [][3]string{
		{"$2 $1: $ARGUMENTS", "a  $1", "$1 a: a  $1"}, {`$$1 \$2 $0 $X`, "", "$1 $2 $0 $X"}, {"$1 $3", "a", "a $3"},
		{"Costs $$5.", "a; $(id)", "Costs $5.\n\na; $(id)"}, {"[$ARGUMENTS]", "", "[]"},
	} {
		if got, err := Expand(c[0], c[1], 100); got != c[2] || err != nil {
			t.Errorf("%q gave %q, %v", c, got, err)
		}
	}
	if _, err := Expand(strings.Repeat("$1", 10), strings.Repeat("x", 20), 100); err == nil {
		t.Error("it grew past the limit")
	}
}

func FuzzParse(f *testing.F) {
	f.Add("---\ndescription: |\n  a\nname: 'b'\n---\n$1 `$2` $ARGUMENTS \\$", "/a b")
	f.Fuzz(func(t *testing.T, content, task string) {
		var item Item
		_, arguments, _ := protocol.SplitCommand(task)
		if out, _ := Expand(content, arguments, 200); len(out) > 200 || Commands.parse(content,
			&item) == nil && (item.Description == "" || strings.Contains(item.Description, "\n")) {
			t.Fatalf("%+v", item)
		}
	})
}
