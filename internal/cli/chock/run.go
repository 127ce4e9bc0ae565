package chock

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/cli"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/provider"
	"chock/internal/runenv"
	"chock/internal/session"
	"chock/internal/session/host"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

type runFlags struct {
	session.Options
	provider.Choice
	hostFlags
	newest bool
	id     string
	// bare is set if the command is `chock` itself, and pick that it was given --resume.
	bare, pick bool
	// noModel is set for `chock exec`, which needs no provider.
	noModel bool
	// noInput leaves standard input unread.
	noInput    bool
	schemaFile string
	// attempts is 0 without --attempts, and models holds every --model.
	attempts int
	models   []string
}

func (a runCommands) runCommand(bare bool) *cobra.Command {
	f := runFlags{bare: bare}
	cmd := &cobra.Command{
		Use: "run [TASK]", Short: "Have the agent do a task",
		Long: "Have the agent do a task, given as an argument or on standard input.\n" +
			"If you give both, what is on standard input goes along with the task.\n" +
			"It works on a copy of the project that you are in, and you are asked before its commits come back.",
		RunE: a.RunE(func(args []string) error { return a.run(f, args) }),
	}
	a.runFlags(cmd, &f)
	return cmd
}

// runFlags are those of a run at this terminal.
func (a runCommands) runFlags(cmd *cobra.Command, f *runFlags) {
	flags := cmd.Flags()
	flags.BoolVar(&f.newest, "continue", false, "go on with the project's newest session")
	if f.bare {
		flags.BoolVar(&f.pick, "resume", false, "choose an earlier session to go on with")
	}
	flags.Var(cli.Named(&f.id, "ID"), "session", "go on with this session; any unique start of its id will do")
	flags.BoolVar(&a.Console.JSON, "json", false, "print log events on stdout, one a line")
	flags.Var(cli.Named(&f.Import, "FILE"), "import", "start from a transcript of Claude Code or Codex CLI")
	flags.BoolVarP(&f.noInput, "no-input", "n", false, "leave standard input unread")
	flags.BoolVar(&a.Console.AnswerOnly, "answer", false, "print only the agent's last message on stdout")
	flags.Var(cli.Named(&f.schemaFile, "FILE"), "output-schema",
		"print only the last message, as JSON that matches this JSON Schema")
	attemptsFlag(cmd, &f.attempts)
	f.addHostFlags(cmd)
	a.sessionFlags(cmd, f)
}

// sessionFlags shape a run, whichever client it has.
func (a runCommands) sessionFlags(cmd *cobra.Command, f *runFlags) {
	flags := cmd.Flags()
	flags.Var(cli.Named(&f.Provider, "NAME"), "provider", "the model provider")
	flags.Var(cli.Parsed("ID", func(s string) error {
		err := cli.Named(&f.Choice.Model, "ID").Set(s)
		f.models = append(f.models, f.Choice.Model)
		return err
	}), "model", "the model; with --attempts it may be repeated")
	flags.Var(cli.OneOf(&f.Reasoning, f.Reasoning.Names()...), "reasoning", "how hard the model reasons")
	flags.BoolVar(&f.AllowDirty, "allow-dirty", false, "bring your uncommitted work into the agent's copy")
	flags.Var(cli.Parsed("NAME", func(s string) error {
		f.DevShell = config.NixName(s)
		return f.DevShell.Check()
	}), "dev-shell", "run commands in this shell of the project's flake")
	flags.BoolVar(&f.NoNotices, "no-notices", false, "send the agent no notices of time, budget or repeats")
	flags.Var(cli.Parsed("N", func(s string) (err error) {
		if f.MaxTurns, err = strconv.Atoi(s); err != nil || f.MaxTurns < 1 {
			return errors.New("it must be a whole number, 1 or more")
		}
		return nil
	}), "max-turns", "stop after this many replies")
	flags.Var(cli.Parsed("PORT", func(s string) error {
		port, err := strconv.Atoi(s)
		if err != nil || port < 1 || port > 65535 {
			return errors.New("it must be a port, from 1 to 65535")
		}
		if !slices.Contains(f.Publish, port) {
			f.Publish = append(f.Publish, port)
		}
		return nil
	}), "publish", "let you open this port of the sandbox on 127.0.0.1; may be repeated")
	flags.Var(cli.Repeated(&f.Instructions, "PATH"), "instructions",
		"a file of your own instructions for this run; may be repeated")
	flags.Var(cli.Named(&f.ExportDir, "DIR"), "export-dir", "mirror the log in this folder as it is written")
	flags.Var(cli.Named(&f.ExportSyslog, "SOCKET"), "export-syslog",
		"send each line of the log to this unix datagram socket")
	flags.Var(cli.Named(&f.Delivery.Base, "REF"), "base", "start from this commit in place of HEAD")
	deliveryFlags(cmd, &f.Delivery)
	checkFlags(cmd, &f.Check)
	variableFlags(cmd, &f.Options)
	flags.Var(cli.Parsed("PATH", func(s string) error {
		dir, err := filepath.Abs(text.Resolve(".", s))
		f.Added = append(f.Added, dir)
		return err
	}), "add-dir", "let the agent read this folder too; may be repeated")
	ruleFlag(a.bundleFlag(cmd), &f.Rules)
}

// variableFlags give the sandbox variables of the person's.
func variableFlags(cmd *cobra.Command, o *session.Options) {
	cmd.Flags().Var(cli.Parsed("NAME", func(s string) error {
		name := config.EnvName(s)
		o.Variables = append(o.Variables, name)
		if _, set := os.LookupEnv(s); !set {
			return cmp.Or(name.Check(), errors.New("that variable is not set; export it first"))
		}
		return name.Check()
	}), "env", "give the agent's commands this variable of yours; may be repeated")
	cmd.Flags().Var(cli.Parsed("NAME=HOST", func(s string) error {
		secret, err := config.ParseSecret(s)
		if err != nil {
			return err
		}
		o.Secrets = append(o.Secrets, secret)
		_, err = runenv.SecretValue(secret.Name)
		return err
	}), "secret", "put this variable into requests to that host, and keep it from the agent; may be repeated")
}

// deliveryFlags say how the work comes back.
func deliveryFlags(cmd *cobra.Command, d *session.Delivery) {
	flags := cmd.Flags()
	flags.Var(cli.Named(&d.Branch, "NAME"), "branch", "put the work on this branch, and leave your checkout as it is")
	flags.Var(cli.OneOf(&d.Mode, d.Mode.Names()...), "apply", "how the work comes back; files leaves it uncommitted")
	flags.BoolVar(&d.Request, "pr", false, "push the work, and open a pull request")
}

func (a *app) bundleFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Var(cli.Repeated(&a.bundles, "FILE"), "org-bundle",
		"a file of an organisation's limits, which apply in addition to "+config.MachineBundle)
	return cmd
}

func ruleFlag(cmd *cobra.Command, rules *[]policy.Rule) {
	cmd.Flags().Var(cli.Parsed("ACTION=DECISION", func(s string) error {
		rule, err := policy.ParseRule(s)
		*rules = append(*rules, rule)
		return err
	}), "policy-rule", "a rule for this run, such as workspace.apply=allow; may be repeated")
}

// check refuses flags that do not go together.
func (f runFlags) check(converses bool) error {
	resumes := f.newest || f.id != ""
	switch {
	case f.newest && f.id != "":
		return exit.Misusef("give --continue or --session, not both")
	case f.Import != "" && resumes:
		return exit.Misusef("--import starts a new session, so it goes with neither --continue nor --session")
	case f.attempts > 0 && converses:
		return exit.Misusef(`--attempts does not go with the full screen; give it a task: chock run --attempts %d "TASK"`,
			f.attempts)
	case f.pick && (!converses || resumes || f.Import != ""):
		return exit.Misusef("--resume opens a list, so it needs a terminal and goes with no task or other session; " +
			"or give --session ID")
	}
	return nil
}

func (a runCommands) run(f runFlags, args []string) error {
	if err := a.settleOutput(&f); err != nil {
		return err
	}
	converses := f.bare && len(args) == 0 && !a.Console.AnswerOnly && a.fullScreen()
	if err := f.check(converses); err != nil {
		return err
	}
	o, err := a.projectOptions(f)
	if err != nil {
		return err
	}
	host, err := chooseHost(o, f.hostFlags)
	if err != nil {
		return err
	}
	if host != "" {
		return a.runOn(host, o, f, args, converses)
	}
	if err := a.prepareHere(o, f, converses); err != nil {
		return err
	}
	return a.runHere(o, f, args, converses)
}

// runHere is a run, or a conversation, on this machine.
func (a runCommands) runHere(o session.Options, f runFlags, args []string, converses bool) error {
	readTask := sync.OnceValue(func() error { return exit.Misused(a.readTask(&o, args, f.noInput)) })
	if o.Resume != nil && !converses || f.attempts > 0 { // a message decides which attempts go on
		if err := readTask(); err != nil {
			return err
		}
	}
	group, err := findAttempts(&o, f, converses)
	if err != nil {
		return exit.Misused(err)
	}
	if group != nil && group.Taken() == nil {
		return a.runAttempts(group, o, f)
	}
	if len(f.models) > 1 {
		a.Console.Warn("only --attempts uses several models, so this run has the last: " + text.Line(f.Choice.Model))
	}
	if converses {
		return a.converse(o, f)
	}
	a.Console.Activity("asking the provider about its model")
	if o.Model, err = session.ChooseModel(a.Ctx, o, f.Choice, a.Console.Warn); err != nil {
		return exit.Misused(err)
	}
	if err := readTask(); err != nil {
		return err
	}
	if err := a.do(o); err != nil {
		return err
	}
	if group != nil {
		group.Release(a.Ctx, a.atTerminal(o))
	}
	return nil
}

// settleOutput decides what goes to stdout, and reads the schema that it must match.
func (a runCommands) settleOutput(f *runFlags) (err error) {
	if a.Console.AnswerOnly && a.Console.JSON {
		return exit.Misusef("--answer and --json both use stdout, so give one of them")
	}
	if f.schemaFile != "" {
		a.Console.AnswerOnly = true
		if f.Schema, err = session.LoadSchema(f.schemaFile); err != nil {
			return exit.Misused(err)
		}
	}
	return nil
}

// sessionOptions returns the options of a run on this machine.
func (a runCommands) sessionOptions(f runFlags, converses bool) (session.Options, error) {
	o, err := a.projectOptions(f)
	if err != nil {
		return o, err
	}
	return o, a.prepareHere(o, f, converses)
}

// projectOptions completes the flags with the person's settings, the project, and the session to go on with.
func (a runCommands) projectOptions(f runFlags) (o session.Options, err error) {
	o = f.Options
	o.Dirs = a.Dirs
	if o.Operator, err = config.LoadOperator(a.Dirs, a.bundles...); err != nil {
		return o, exit.Misused(err)
	}
	if o.Project, o.Subdir, err = workspace.Current(); err != nil {
		return o, exit.Misused(err)
	}
	if err := o.Project.FollowMove(a.Dirs); err != nil {
		return o, exit.Misused(err)
	}
	o.Resume, err = a.toResume(f, o.Project)
	return o, exit.Misused(err)
}

func (a runCommands) prepareHere(o session.Options, f runFlags, converses bool) error {
	if err := needsSandbox(); err != nil {
		return err
	}
	if !converses { // its first message may be hours away
		o.Project.SurveyAhead()
	}
	if o.Resume == nil && !f.noModel {
		return a.offerProviders(o.Operator, f.Provider)
	}
	return nil
}

// do takes a session through its steps at this terminal.
func (a runCommands) do(o session.Options) error {
	outcome, err := host.Run(a.Ctx, a.atTerminal(o))
	a.Console.Answer(outcome.Answer)
	return exitWith(outcome, err)
}

// atTerminal makes this terminal the client of a run.
func (a runCommands) atTerminal(o session.Options) session.Options {
	o.Dirs = a.Dirs
	o.Screen = a.Console
	if person := a.Console.Terminal(os.Stdin); person != nil {
		o.Approver = person
	}
	o.Progress = a.Console.Progress
	return o
}

func exitWith(outcome session.Outcome, err error) error {
	if err == nil && outcome.Code != 0 {
		return exit.Code(outcome.Code)
	}
	return err
}

func (a runCommands) toResume(f runFlags, project *workspace.Project) (*sessionlog.Ref, error) {
	if !f.newest && f.id == "" {
		return nil, nil
	}
	key := config.ProjectKey(project.Root)
	if ref, ok := a.findUnarrived(key, f.id); ok {
		return &ref, nil
	}
	ref, err := a.FindIn(key, f.id)
	if err == nil && ref.ProjectKey() != key {
		start, _ := ref.Started()
		err = fmt.Errorf("session %s belongs to the project %s; go on with it from there", ref.ID, start.Project)
	}
	return &ref, err
}
