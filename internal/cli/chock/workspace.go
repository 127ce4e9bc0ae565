package chock

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/cli"
	"chock/internal/cli/logs"
	"chock/internal/config"
	"chock/internal/session"
	"chock/internal/session/history"
	"chock/internal/sessionlog"
	"chock/internal/ui/console"
	"chock/internal/workspace"
)

func (a workspaceCommands) workspaceCommand() *cobra.Command {
	var all, yes bool
	var applying session.Options
	cmd := cli.AllFlag(a.Listing(&cobra.Command{
		Use: "workspace", Short: "List the workspaces that were kept, and work with them", Args: cli.SubcommandsOnly,
		RunE: a.RunE(func([]string) error { return a.listWorkspaces(all) }),
	}), &all)
	clear := cli.AllFlag(&cobra.Command{
		Use: "clear [ID...]", Short: "Remove kept workspaces, with any work left in them",
		RunE: a.RunE(func(ids []string) error { return a.clearWorkspaces(ids, all, yes) }),
	}, &all)
	clear.Flags().BoolVar(&yes, "yes", false, "do not ask")
	one := func(use, short string, run func([]string) error) *cobra.Command {
		return &cobra.Command{Use: use + " [ID]", Short: short, Args: cobra.MaximumNArgs(1), RunE: a.RunE(run)}
	}
	apply := one("apply", "Offer a kept workspace's commits again",
		func(args []string) error { return a.applyWorkspace(args, applying) })
	ruleFlag(apply, &applying.Rules)
	deliveryFlags(apply, &applying.Delivery)
	cmd.AddCommand(clear, apply,
		one("adopt", "Copy out the changes to a project that is not in git", a.adoptWorkspace),
		one("diff", "Show all that the agent changed", a.diffWorkspace),
		one("path", "Print where a workspace's files are", a.workspacePath),
		one("shell", "Open a shell in a workspace's sandbox", a.shell))
	return cmd
}

// kept is one row of the listing.
type kept struct {
	ID      string `json:"id"`
	State   string `json:"state"`
	Title   string `json:"title"`
	Project string `json:"project"`
	Path    string `json:"path"`
	Bytes   int64  `json:"bytes"`

	// stateText is State in the words that every listing uses.
	stateText string
}

func (a *app) workspaceOf(id string) *workspace.Workspace {
	return &workspace.Workspace{Dir: filepath.Join(a.Dirs.Workspaces(), id)}
}

func (a workspaceCommands) keptWorkspaces(all bool) ([]kept, error) {
	key, err := a.Scope(all)
	if err != nil {
		return nil, err
	}
	refs, err := a.Store().List(key)
	if err != nil {
		return nil, err
	}
	logs := map[string]sessionlog.Ref{}
	for _, ref := range refs {
		logs[ref.ID] = ref
	}
	entries, err := os.ReadDir(a.Dirs.Workspaces())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	found := []kept{}
	for _, entry := range entries {
		if ref, ok := logs[entry.Name()]; ok {
			found = append(found, a.describe(ref))
		} else if ws := a.workspaceOf(entry.Name()); all && entry.IsDir() {
			found = append(found, kept{
				ID: entry.Name(), State: "no_log", Path: ws.Files(), Bytes: workspace.Size(ws.Dir), stateText: "no log",
			})
		}
	}
	return found, nil
}

func (a workspaceCommands) describe(ref sessionlog.Ref) kept {
	ws := a.workspaceOf(ref.ID)
	summary := ref.Summarize()
	root, _ := projectRoot(ref) // the state says if the log is damaged
	return kept{
		ID:      ref.ID,
		State:   summary.State,
		Title:   summary.Title,
		Project: root,
		Path:    ws.Files(),
		Bytes:   workspace.Size(ws.Dir),

		stateText: summary.StateText(),
	}
}

func (a workspaceCommands) listWorkspaces(all bool) error {
	found, err := a.keptWorkspaces(all)
	switch {
	case err != nil:
		return err
	case a.JSON:
		return cli.PrintJSON(found)
	case len(found) == 0:
		a.Console.Info(logs.None("kept workspaces", all))
		return nil
	}
	rows := [][]string{{"ID", "STATE", "SIZE", "TITLE"}}
	for _, k := range found {
		rows = append(rows, []string{k.ID, k.stateText, text.Size(k.Bytes), k.Title})
	}
	return cli.PrintTable(rows)
}

// findKept is find for a session that has a workspace.
func (a workspaceCommands) findKept(args []string) (sessionlog.Ref, error) {
	ref, err := a.Find(args)
	if err != nil {
		return ref, err
	}
	if err := session.RefuseElsewhere(ref); err != nil {
		return ref, err
	}
	if _, err := os.Stat(a.workspaceOf(ref.ID).Dir); err != nil {
		return ref, exit.Misused(history.NoWorkspace(ref.ID))
	}
	return ref, nil
}

// resumable gathers what is needed to open a kept workspace, from any directory.
func (a workspaceCommands) resumable(args []string) (o history.Stored, err error) {
	ref, err := a.findKept(args)
	if err != nil {
		return o, err
	}
	return a.optionsFor(ref)
}

// optionsFor finds a session's project, wherever the person stands.
func (a *app) optionsFor(ref sessionlog.Ref) (o history.Stored, err error) {
	o.Dirs = a.Dirs
	o.Ref = ref
	if o.Operator, err = config.LoadOperator(a.Dirs); err != nil {
		return o, exit.Misused(err)
	}
	if o.Project, _, err = workspace.Current(); err == nil && config.ProjectKey(o.Project.Root) == ref.ProjectKey() {
		return o, nil
	}
	start, err := ref.Started()
	if err != nil {
		return o, fmt.Errorf("the log %s is damaged: %w", ref.Path, err)
	}
	if o.Project, err = workspace.FindProject(start.Project); err != nil || o.Project.Root != start.Project {
		return o, exit.Misusef("the project of session %s is no longer at %s; move it back, or take the files from %s",
			ref.ID, start.Project, a.workspaceOf(ref.ID).Files())
	}
	return o, nil
}

// projectRoot finds a session's project. The log cannot spell a name that is not UTF-8,
// so the folders that the person stands in are tried first.
func projectRoot(ref sessionlog.Ref) (string, error) {
	dir, _ := workspace.WorkingDir() // the log's path then serves
	for ; filepath.Dir(dir) != dir; dir = filepath.Dir(dir) {
		if config.ProjectKey(dir) == ref.ProjectKey() {
			return dir, nil
		}
	}
	start, err := ref.Started()
	return start.Project, err
}

func (a workspaceCommands) applyWorkspace(args []string, options session.Options) error {
	if ref, err := a.Find(args); err == nil && ref.Host() != "" {
		return a.applyOn(ref, options)
	}
	o, err := a.resumable(args)
	if err != nil {
		return err
	}
	options.Operator = o.Operator
	options.Project = o.Project
	options.Resume = &o.Ref
	return a.forRun().do(options)
}

func (a workspaceCommands) adoptWorkspace(args []string) error {
	ref, err := a.findKept(args)
	if err != nil {
		return err
	}
	ws := a.workspaceOf(ref.ID)
	if ws.Overlay() == nil {
		return exit.Misusef("the project of session %s is in git, so its work comes back as commits; "+
			"run: chock workspace apply %[1]s", ref.ID)
	}
	root, err := projectRoot(ref)
	if err != nil {
		return fmt.Errorf("the log %s is damaged: %w; the changed files are in %s", ref.Path, err, ws.Files())
	}
	if _, err := ws.Lock(0); err != nil {
		return exit.Misusef("%w; wait for session %s to end", err, ref.ID)
	}
	defer ws.Unlock()
	if err := a.holdFor(ref); err != nil {
		return err
	}
	ws.Project = workspace.PlainProject(root)
	dir, c, err := ws.Overlay().Adopt()
	if errors.Is(err, workspace.ErrOccupied) {
		return exit.Misused(err)
	} else if err != nil {
		return fmt.Errorf("the work was not adopted, and is still in %s: %w", ws.Files(), err)
	}
	if len(c.Skipped) > 0 {
		a.Console.Warn(fmt.Sprintf("%s could not be carried; the reasons are in %s/skipped",
			text.Count(len(c.Skipped), "change"), dir))
	}
	a.Console.Info(fmt.Sprintf("copied %s and listed %s; your own files are as they were\n"+
		"to put the files in place: cp -R %s %s",
		text.Count(len(c.Written), "file"), text.Count(len(c.Deleted), "deletion"), text.ShellWord(dir+"/files/."),
		text.ShellWord(root)))
	return cli.PrintLine(text.Line(dir))
}

func (a workspaceCommands) visit(args []string) (*history.Visit, error) {
	o, err := a.resumable(args)
	if err != nil {
		return nil, err
	}
	return o.Enter(a.Ctx)
}

func (a workspaceCommands) diffWorkspace(args []string) error {
	visit, err := a.visit(args)
	if err != nil {
		return err
	}
	defer visit.Close()
	var out io.Writer = os.Stdout // a patch for a program must stay exact
	if console.IsTerminal(os.Stdout) {
		out = &escaped{}
	}
	return visit.Workspace.Diff(a.Ctx, "", out)
}

func (a workspaceCommands) workspacePath(args []string) error {
	ref, err := a.findKept(args)
	if err != nil {
		return err
	}
	return cli.PrintLine(a.workspaceOf(ref.ID).Files())
}
