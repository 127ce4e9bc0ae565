package shell

import (
	"path"
	"slices"
	"strings"
)

// wrapper is a command whose job is to start another.
type wrapper struct {
	// valued are its options that take the next word.
	valued []string
	// operands come between its options and the other command.
	operands int
}

var wrappers = map[string]wrapper{
	"builtin": {},
	"command": {},
	"env":     {valued: []string{"-u", "--unset", "-C", "--chdir"}},
	"exec":    {valued: []string{"-a"}},
	"nice":    {valued: []string{"-n", "--adjustment"}},
	"nohup":   {},
	"setsid":  {},
	"stdbuf":  {valued: []string{"-i", "-o", "-e"}},
	"sudo":    {valued: []string{"-u", "--user", "-g", "--group"}},
	"time":    {valued: []string{"-f", "--format", "-o", "--output"}},
	"timeout": {valued: []string{"-k", "--kill-after", "-s", "--signal"}, operands: 1},
	"xargs":   {valued: []string{"-a", "-d", "-E", "-I", "-L", "-n", "-P", "-s"}},
}

// wrapped returns the command that argv is there to start, or nil.
func wrapped(argv []string) []string {
	name := path.Base(argv[0])
	rest := argv[1:]
	if name == "find" {
		return startedByFind(rest)
	}
	w, wraps := wrappers[name]
	if !wraps {
		return nil
	}
	for len(rest) > 0 && (strings.HasPrefix(rest[0], "-") || strings.Contains(rest[0], "=")) {
		if name == "command" && strings.EqualFold(rest[0], "-v") {
			return nil // it only looks the name up
		}
		if len(rest) > 1 && slices.Contains(w.valued, rest[0]) {
			rest = rest[1:]
		}
		rest = rest[1:]
	}
	return rest[min(w.operands, len(rest)):]
}

func startedByFind(args []string) []string {
	at := slices.IndexFunc(args, func(arg string) bool { return arg == "-exec" || arg == "-execdir" })
	if at < 0 {
		return nil
	}
	return args[at+1:]
}

// scriptOf returns the script that argv hands to a shell with -c.
func scriptOf(argv []string) (string, bool) {
	if !slices.Contains([]string{"sh", "bash", "dash", "zsh"}, path.Base(argv[0])) {
		return "", false
	}
	takesScript := false
	for i := 1; i < len(argv); i++ {
		switch arg := argv[i]; {
		case strings.HasPrefix(arg, "--"):
		case strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+"):
			takesScript = takesScript || strings.Contains(arg, "c")
			if strings.HasSuffix(arg, "o") || strings.HasSuffix(arg, "O") {
				i++ // the option's name, as in -euo pipefail
			}
		default:
			return arg, takesScript
		}
	}
	return "", false
}
