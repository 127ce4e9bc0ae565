package internal_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"
)

// hidesASideEffect reports whether the statement before a condition does more than declare
// variables for it, or assign the error of one call.
func hidesASideEffect(init ast.Stmt) bool {
	assignment, ok := init.(*ast.AssignStmt)
	if !ok {
		return init != nil
	}
	if assignment.Tok == token.DEFINE {
		return false
	}
	_, isCall := assignment.Rhs[0].(*ast.CallExpr)
	last := types.ExprString(assignment.Lhs[len(assignment.Lhs)-1])
	return !isCall || len(assignment.Rhs) > 1 || !strings.HasSuffix(strings.ToLower(last), "err")
}

// styleFault names an idiom that golangci-lint cannot see, or returns "".
func styleFault(node ast.Node) string {
	const hidden = "move this statement to its own line, before the condition"
	switch node := node.(type) {
	case *ast.IfStmt:
		if hidesASideEffect(node.Init) {
			return hidden
		}
	case *ast.SwitchStmt:
		if hidesASideEffect(node.Init) {
			return hidden
		}
	case *ast.MapType:
		if types.ExprString(node.Key) == "bool" {
			return "use an if statement in place of a map with bool keys"
		}
	}
	return ""
}

func TestNoLineHidesASecondThought(t *testing.T) {
	const allFiles = `{{range .GoFiles}}{{$.Dir}}/{{.}}
{{end}}{{range .TestGoFiles}}{{$.Dir}}/{{.}}
{{end}}`
	files := token.NewFileSet()
	for line := range strings.Lines(goList(t, "-f", allFiles, "chock/...")) {
		file, err := parser.ParseFile(files, strings.TrimSpace(line), nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if fault := styleFault(node); fault != "" {
				t.Errorf("%s: %s", files.Position(node.Pos()), fault)
			}
		}
	}
}
