package internal_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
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

// assignsSeveral reports whether a statement assigns a list of values. A swap has to, and so does not count.
func assignsSeveral(statement ast.Stmt) bool {
	a, ok := statement.(*ast.AssignStmt)
	if !ok || len(a.Rhs) < 2 {
		return false
	}
	return types.ExprString(a.Lhs[0]) != types.ExprString(a.Rhs[1])
}

// makesAnError matches the functions that only build an error, and so are harmless to call early.
var makesAnError = regexp.MustCompile(`^(errors\.New|fmt\.Errorf|context\.Cause|exit\.Misuse[df]|notReadyf?|error)$`)

// callsAfterAnError reports whether a call is cmp.Or(err, f()), which reads as if f ran only after success.
func callsAfterAnError(call *ast.CallExpr) bool {
	if types.ExprString(call.Fun) != "cmp.Or" || types.ExprString(call.Args[0]) != "err" {
		return false
	}
	return slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		inner, isCall := arg.(*ast.CallExpr)
		return isCall && !makesAnError.MatchString(types.ExprString(inner.Fun))
	})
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
	case *ast.BlockStmt:
		if slices.ContainsFunc(node.List, assignsSeveral) {
			return "assign one value a line in this block"
		}
	case *ast.CaseClause:
		if slices.ContainsFunc(node.Body, assignsSeveral) {
			return "assign one value a line in this case"
		}
	case *ast.CallExpr:
		if callsAfterAnError(node) {
			return "cmp.Or makes every call even after an error; use if statements"
		}
	case *ast.MapType:
		if types.ExprString(node.Key) == "bool" {
			return "use an if statement in place of a map with bool keys"
		}
	}
	return ""
}

// wideLines returns the numbers of the lines that are over 120 columns wide. A raw string is exempt,
// because it holds a script or a sample that a line break would change.
func wideLines(source string, file *ast.File, files *token.FileSet) (wide []int) {
	exempt := map[int]bool{}
	for node := range ast.Preorder(file) {
		if literal, ok := node.(*ast.BasicLit); ok && strings.HasPrefix(literal.Value, "`") {
			for n := files.Position(node.Pos()).Line; n <= files.Position(node.End()).Line; n++ {
				exempt[n] = true
			}
		}
	}
	for i, line := range strings.Split(strings.ReplaceAll(source, "\t", "    "), "\n") {
		if utf8.RuneCountInString(line) > 120 && !exempt[i+1] {
			wide = append(wide, i+1)
		}
	}
	return wide
}

func TestNoLineHidesASecondThought(t *testing.T) {
	const allFiles = `{{range .GoFiles}}{{$.Dir}}/{{.}}
{{end}}{{range .TestGoFiles}}{{$.Dir}}/{{.}}
{{end}}`
	files := token.NewFileSet()
	for line := range strings.Lines(goList(t, "-f", allFiles, "chock/...")) {
		path := strings.TrimSpace(line)
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		file, err := parser.ParseFile(files, path, source, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, n := range wideLines(string(source), file, files) {
			t.Errorf("%s:%d: break this line, which is over 120 columns wide", path, n)
		}
		for node := range ast.Preorder(file) {
			if failure := styleFault(node); failure != "" {
				t.Errorf("%s: %s", files.Position(node.Pos()), failure)
			}
		}
	}
}
