package tool

import (
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/agent/shell"
	"chock/internal/policy"
	"chock/internal/policy/approval"
)

// names gives the policy's name for each program that the command starts. A script can run
// anything under another name, so these catch mistakes and are no boundary.
func (c command) names(root string, inDevShell func(program string) bool) ([]string, error) {
	line, err := c.programs()
	if err != nil {
		return nil, err
	}
	var actions []string
	add := func(action string) {
		if !slices.Contains(actions, action) {
			actions = append(actions, action)
		}
	}
	opaque := line.Opaque
	for _, one := range line.Commands {
		dir := one.Dir
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(c.Cwd, dir)
		}
		opaque = opaque || strings.Contains(dir, shell.Unknown) && strings.Contains(one.Argv[0], "/")
		add(execAction(root, dir, one.Argv[0], inDevShell))
		if filepath.Base(one.Argv[0]) != "git" {
			continue
		}
		if sub := gitSubcommand(one.Argv[1:]); sub == shell.Unknown {
			opaque = true
		} else if sub != "" {
			add("git." + sub)
		}
	}
	// What only a shell can do falls under the rule for the shell.
	if opaque {
		add(execAction(root, "", "bash", inDevShell))
	}
	return actions, nil
}

func (c command) programs() (shell.Line, error) {
	if c.onlyStops() {
		return shell.Line{}, nil
	}
	if c.Line == "" {
		return shell.Line{Commands: []shell.Command{{Argv: c.Argv}}}, nil
	}
	line, err := shell.Parse(c.Line)
	if err != nil {
		return line, callErrorf("The command is not valid bash (%v), %s.", err, notRun)
	}
	return line, nil
}

func execAction(root, dir, program string, inDevShell func(string) bool) string {
	name := filepath.Base(program)
	if inDevShell(program) {
		return "exec.devshell." + name
	}
	if !strings.Contains(program, "/") {
		return "exec.path." + name
	}
	if !filepath.IsAbs(program) {
		program = filepath.Join(dir, program)
	}
	if path, err := inProject(root, program); err == nil && !strings.Contains(path, shell.Unknown) {
		return "exec.workspace." + path
	}
	return "exec.path." + name
}

// isAskedLater reports whether a git action can wait for the session's own question, which names the commits.
func (c command) isAskedLater(b *Executor, action string) bool {
	reachesRemote := action == policy.GitPush || action == policy.GitFetch || action == "git.pull"
	if !reachesRemote || b.AsksForRemote == nil {
		return false
	}
	verdict := b.Gate.Decide(approval.Question{Action: action, Tool: "run_command"})
	// Nothing asks about a pull later, only about its fetch, so any rule for a pull holds now.
	if verdict.Decision == policy.Deny || action == "git.pull" && verdict.Layer != policy.DefaultLayer {
		return false
	}
	line, _ := c.programs() // the line has been parsed once already
	for _, one := range line.Commands {
		if filepath.Base(one.Argv[0]) != "git" || "git."+gitSubcommand(one.Argv[1:]) != action {
			continue
		}
		args := one.Argv[slices.Index(one.Argv, strings.TrimPrefix(action, "git."))+1:]
		remote := ""
		if i := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") }); i >= 0 {
			remote = args[i]
		}
		if !b.AsksForRemote(remote) {
			return false
		}
	}
	return true
}

func gitSubcommand(args []string) string {
	takesValue := []string{
		"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source", "--super-prefix",
	}
	for i := 0; i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") {
			return args[i]
		}
		if slices.Contains(takesValue, args[i]) {
			i++
		}
	}
	return ""
}
