// Package shell finds the programs that a bash line would start, so that the policy can be asked about each one.
//
// It parses the line and looks behind wrappers such as env, xargs and sh -c, but runs nothing. This catches mistakes,
// and is no boundary: a script can still start anything, and only the sandbox stops that.
package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Unknown stands for a word whose value only the running shell knows. No real argument can hold it.
const Unknown = "\x00"

// Command is one program with its arguments.
type Command struct {
	Argv []string
	// Dir is where the line's cd commands have led by then. It is "" before the first.
	Dir string
}

// Line is what can be told of a line without running it.
type Line struct {
	Commands []Command
	// Opaque is set if the shell itself acts: it writes a file, or works out a program's name.
	Opaque bool
}

// deepest bounds how far one shell inside another is followed.
const deepest = 8

// ownCommands are builtins that no program stands for.
var ownCommands = []string{
	":", "alias", "break", "cd", "continue", "disown", "eval", "exec", "exit", "getopts", "hash", "jobs",
	"mapfile", "popd", "pushd",
	"read", "readarray", "return", "set", "shift", "shopt", "trap", "type", "ulimit", "umask", "unset", "wait",
	"command", "builtin",
}

// Parse reads a bash line.
func Parse(line string) (Line, error) {
	var r reader
	err := r.script(line)
	return r.Line, err
}

type reader struct {
	Line
	dir   string
	depth int
}

func (r *reader) script(line string) error {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(line), "")
	if err != nil {
		return err
	}
	r.walk(file)
	return nil
}

func (r *reader) walk(tree syntax.Node) {
	syntax.Walk(tree, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Subshell:
			r.subshell(node.Stmts)
			return false
		case *syntax.CmdSubst:
			r.subshell(node.Stmts)
			return false
		case *syntax.Redirect:
			r.Opaque = r.Opaque || writesFile(node)
		case *syntax.CallExpr:
			r.simple(values(node.Args))
		}
		return true
	})
}

// subshell reads statements whose cd does not outlast them.
func (r *reader) subshell(statements []*syntax.Stmt) {
	dir := r.dir
	for _, statement := range statements {
		r.walk(statement)
	}
	r.dir = dir
}

// nested reads a script that is an argument. One that cannot be read is left to the rule for the shell.
func (r *reader) nested(script string) {
	r.depth++
	if r.depth > deepest || strings.Contains(script, Unknown) || r.script(script) != nil {
		r.Opaque = true
	}
	r.depth--
}

func (r *reader) simple(argv []string) {
	switch {
	case len(argv) == 0:
	case argv[0] == "source" || argv[0] == ".":
		r.Opaque = true
	case !slices.Contains(ownCommands, argv[0]):
		r.program(argv)
	case argv[0] == "cd" || argv[0] == "pushd":
		r.enter(argv[len(argv)-1])
	case argv[0] == "eval":
		r.nested(strings.Join(argv[1:], " "))
	case argv[0] == "trap" && len(argv) > 2 && !strings.HasPrefix(argv[1], "-"):
		r.nested(argv[1])
	default:
		r.simple(wrapped(argv))
	}
}

func (r *reader) enter(dir string) {
	if path.IsAbs(dir) {
		r.dir = dir
	} else {
		r.dir = path.Join(r.dir, dir)
	}
}

func (r *reader) program(argv []string) {
	for ; len(argv) > 0; argv = wrapped(argv) {
		if argv[0] == Unknown {
			r.Opaque = true
			return
		}
		r.Commands = append(r.Commands, Command{Argv: argv, Dir: r.dir})
		if script, ok := scriptOf(argv); ok {
			dir := r.dir
			r.nested(script)
			r.dir = dir
		}
	}
}

func writesFile(redirect *syntax.Redirect) bool {
	writing := []syntax.RedirOperator{
		syntax.RdrOut, syntax.AppOut, syntax.RdrInOut, syntax.RdrClob, syntax.RdrAll, syntax.AppAll, syntax.DplOut,
	}
	if !slices.Contains(writing, redirect.Op) {
		return false
	}
	target := redirect.Word.Lit()
	if redirect.Op == syntax.DplOut && target != "" && strings.Trim(target, "0123456789-") == "" {
		return false
	}
	return !slices.Contains([]string{"/dev/null", "/dev/stdout", "/dev/stderr"}, target)
}

// values takes the quotes off each word, as the shell would.
func values(args []*syntax.Word) []string {
	argv := make([]string, len(args))
	for i, word := range args {
		argv[i] = Unknown
		if !isFixed(word.Parts) {
			continue
		}
		if fields, err := expand.Fields(&expand.Config{}, word); err == nil && len(fields) == 1 {
			argv[i] = fields[0]
		}
	}
	return argv
}

func isFixed(parts []syntax.WordPart) bool {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.SglQuoted:
		case *syntax.Lit:
			// Braces and patterns stand for any number of words, and a tilde would have the host look up a user.
			if part.Value != "{}" && strings.ContainsAny(part.Value, "{*?") || strings.HasPrefix(part.Value, "~") {
				return false
			}
		case *syntax.DblQuoted:
			if slices.ContainsFunc(part.Parts, isExpansion) {
				return false
			}
		default:
			return false
		}
	}
	return true
}

func isExpansion(part syntax.WordPart) bool {
	_, literal := part.(*syntax.Lit)
	return !literal
}
