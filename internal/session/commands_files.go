package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"chock/internal/agent/prompt"
	"chock/internal/base/git"
	"chock/internal/base/gitignore"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/policy/approval"
	"chock/internal/protocol"
	"chock/internal/session/history"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// These are the inputs that move files: to the person, and from them.

func (c *conversation) diff(ctx context.Context) error {
	c.Screen.Activity("making the diff")
	patch := &workspace.Patch{}
	if err := c.ready(ctx); err != nil {
		return err
	}
	if err := c.ws.Diff(ctx, c.lastGiven(), patch); err != nil {
		return err
	}
	if patch.String() == "" {
		c.Screen.Info("the agent has changed nothing that you do not have")
	} else {
		c.Interactive.Patch(patch.String())
	}
	return nil
}

// lastGiven returns the agent's commit that /diff compares with, or "" for the workspace's origin.
func (c *conversation) lastGiven() string {
	if a := c.record.Applied; a != nil && a.Elsewhere && c.record.Delivered(a.Head) {
		return a.Head
	}
	return c.record.Exchanged
}

// applyNow offers the work, after offering to commit what is not. Message is for that commit.
func (c *conversation) applyNow(ctx context.Context, message string, quitting bool) error {
	switch err := c.ready(ctx); {
	case err != nil:
		return err
	case c.ws.Git() == nil && quitting:
		return nil
	case c.ws.Git() == nil:
		return fmt.Errorf("the project is not in git, so there is no commit to apply; "+
			"quit, and run: chock workspace adopt %s", c.ID)
	}
	if marked, err := c.ws.Git().Syncer.Marked(ctx, c.record.Conflicts); err != nil {
		return err
	} else if len(marked) > 0 {
		return fmt.Errorf("nothing was applied, as the conflict of a /sync is still marked in %s; "+
			"ask the agent to resolve it", text.Line(text.ListSome(marked)))
	}
	if strings.EqualFold(message, string(config.Files)) {
		c.applier.once = config.Files
		defer func() { c.applier.once = "" }()
	}
	asFiles, err := c.applier.wantsFiles(ctx)
	if err == nil && !asFiles {
		err = c.commitRest(ctx, message)
	}
	if err != nil {
		return err
	}
	before := c.record.Applied
	c.applier.reconsider = !quitting // they may have changed their mind
	defer func() { c.applier.reconsider = false }()
	if err := c.applier.run(ctx); err != nil || c.record.Applied == before || quitting {
		return err
	}
	if !c.record.Applied.Integrated {
		c.Screen.Info("to resolve that in this session, type /sync and then /apply again")
		return nil
	}
	if asFiles {
		return c.log.Append(prompt.Notice("applied", "The person took your changes as uncommitted files."))
	}
	return c.log.Append(prompt.Notice("applied",
		"The person applied your commits up to "+git.Short(c.applier.offered)+
			". Rewrite them only if you are asked to."))
}

// offerNew applies the commits that the person has not been asked about yet, if there are any.
func (c *conversation) offerNew(ctx context.Context) error {
	if err := c.ready(ctx); err != nil || c.ws.Git() == nil {
		return err
	}
	head, err := c.ws.Git().Commits.Head(ctx)
	if err != nil || head == c.applier.offered || head == c.ws.Base || head == c.record.Landed {
		return err
	}
	return c.applyNow(ctx, "", false)
}

// commitScript leaves out whatever else is staged, which may be the person's own. The project's hooks run.
const commitScript = `git reset --quiet && ` +
	`git --literal-pathspecs add --all --force --pathspec-from-file=- --pathspec-file-nul && git commit --message "$0"`

func (c *conversation) commitRest(ctx context.Context, message string) error {
	c.Screen.Activity("looking for uncommitted work")
	paths, err := c.ws.Git().Syncer.Uncommitted(ctx)
	if err != nil || len(paths) == 0 {
		return err
	}
	message = cmp.Or(message, sessionlog.Title(c.state.Task), "Work from a Chock session")
	q := approval.Question{Action: "workspace.commit", Prompt: "Commit first?", Detail: []string{
		fmt.Sprintf("%s not committed: %s", text.Count(len(paths), "file"), text.ListSome(paths)),
		fmt.Sprintf("the message would be %q; /apply MESSAGE gives another", message)}}
	choices := []protocol.Choice{
		{Key: "n", Name: "no", Meaning: "no, leave them"},
		{Key: "y", Name: "yes", Meaning: "yes, commit them"},
	}
	if choice, err := c.gate.Choose(ctx, q, choices); err != nil || choice == choices[0].Name {
		return err
	}
	result, err := c.runUserCommand(ctx, "git commit -m "+text.ShellWord(message), strings.Join(paths, "\x00"), "sh",
		"-c", commitScript, message)
	if err == nil && result.IsError {
		c.notices.add(prompt.Notice("commit",
			"The person tried to commit your changes, and that failed:\n"+result.Text))
		return errors.New("the commit failed, so nothing was applied; the agent will be told why")
	}
	return err
}

func (c *conversation) sync(ctx context.Context) error {
	if c.ws.Git() == nil {
		c.Screen.Info("the project is not in git, so the agent already sees your files, " +
			"but for those that it has changed itself")
		return nil
	}
	if c.Away != nil {
		release, err := c.Away.Refresh(ctx)
		if err != nil {
			return fmt.Errorf("nothing was brought in: %w", err)
		}
		defer release()
	}
	c.Screen.Activity("bringing your changes in")
	if err := c.ensureRecorded(ctx); err != nil {
		return err
	}
	c.notices.reportUnseen(time.Minute)
	c.notices.waiting = slices.DeleteFunc(c.notices.waiting,
		func(n sessionlog.Notice) bool { return n.Kind == "dirty" })
	before := history.StateOf(c.record.Tree)
	today, err := config.LoadProject(c.Project.Root)
	if err != nil {
		return fmt.Errorf("nothing was brought in, as what it may hold is not known: %w", err)
	}
	done, err := c.ws.Git().Syncer.Run(ctx, c.record.Past(), gitignore.New(".", today.DenyRead))
	if err != nil {
		return fmt.Errorf("nothing was brought in: %w",
			errors.Join(err, c.ws.Git().Trees.Restore(context.WithoutCancel(ctx), before)))
	} else if done == nil {
		c.Screen.Info("the agent has all your changes already")
		return nil
	}
	if len(done.Refs) > 0 {
		refs := text.ListSome(done.Refs)
		c.Screen.Info("brought up to date: " + text.Line(refs))
		refreshed := prompt.Notice("sync", "These refs are now as the person has them: "+refs+".")
		if err := c.log.Append(refreshed); err != nil {
			return err
		}
	}
	if done.RefsOnly {
		return nil
	}
	return c.logSync(done)
}

// logSync tells the person and the agent of the files that a sync has brought in.
func (c *conversation) logSync(done *workspace.Synced) error {
	changed := cmp.Or(text.ListSome(done.Changed), "no file")
	message := "The person brought in their own work, which changed " + changed +
		". Read a file again before you edit it, and keep their changes. " +
		"Those that git status shows are uncommitted on their side too: " +
		"commit them only with your own changes to the same file."
	c.Screen.Info("brought in your changes to " + text.Line(changed))
	if done.Uncommitted != "" {
		message += " Your unapplied commits, up to " + done.Uncommitted +
			", did not fit on theirs, so those changes are uncommitted now."
	}
	if len(done.Conflicts) > 0 {
		message += fmt.Sprintf(" These conflict with your work: %s. Both sides are there, between markers; "+
			"for a file with none, theirs is in commit %s. Resolve them, and commit.",
			strings.Join(done.Conflicts, ", "), cmp.Or(c.ws.Snapshot, c.ws.Base))
		c.Screen.Warn(fmt.Sprintf("you and the agent both changed %s; its copy now has both sides, "+
			"and yours is untouched\nask the agent to resolve that", text.Line(text.ListSome(done.Conflicts))))
	}
	if slices.Contains(done.Changed, config.ProjectFile) {
		c.Screen.Info("a change to " + config.ProjectFile + " holds from the next run")
	}
	conflicts := strings.Split(text.Valid(strings.Join(done.Conflicts, "\x00")), "\x00")[:len(done.Conflicts)]
	synced := sessionlog.WorkspaceSync{Base: c.ws.Base, Snapshot: c.ws.Snapshot, Conflicts: conflicts}
	if err := c.log.Append(synced, prompt.Notice("sync", message)); err != nil {
		return err
	}
	return c.trees.recordNow(string(protocol.SyncInput))
}

// ensureRecorded makes sure that the log has the files as they are, before they are replaced.
func (c *conversation) ensureRecorded(ctx context.Context) error {
	if err := c.ready(ctx); err != nil {
		return err
	}
	if err := c.trees.recordNow(""); err != nil {
		return err
	}
	if why := c.record.Tree.Error; why != "" {
		return fmt.Errorf("nothing was changed, as the agent's files cannot be recorded first: %s", why)
	}
	return nil
}
