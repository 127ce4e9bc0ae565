package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/sandbox"
	"chock/internal/session/workbench"
	"chock/internal/workspace"
)

const hooksLog = "hooks.log"

var commitHooks = []string{"pre-commit", "prepare-commit-msg", "commit-msg"}

// hookSetback is the failure of an attempt that a hook refused.
func hookSetback(which string, result grade) *failure {
	s := about(fmt.Sprintf("the project's %s refused the work (exit %d)", which, result.ExitCode),
		"fix what the hook names in the parked work; "+
			"if it cannot run in the sandbox, have CHALK_SETUP_CMD install what it needs", result.Tail)
	s.details = []string{result.Tail}
	s.output = ""
	return s
}

// hookCommit runs the commit hooks on one of Chalk's commits. It returns a *setback if they refuse it.
func (cm committer) hookCommit(ctx context.Context, g *grader, commit string) (hooked workbench.HookResult, _ error) {
	message, err := cm.t.Repo.Here.Run("log", "-1", "--no-show-signature", "--format=%B", commit)
	if err != nil {
		return hooked, err
	}
	messages := []string{message}
	if cm.t.hooks.Has("commit-msg") {
		messages = append(messages, cm.conventional(message))
	}
	cm.t.Repo.Out.Activity("running the project's hooks")
	var refusal *failure
	for _, message := range messages {
		result, err := g.run(ctx, hooksLog,
			func(ctx context.Context, output io.Writer) (status sandbox.Status, err error) {
				hooked, status, err = g.desk.CommitHooks(ctx, g.command(commit, "", false, output), message)
				return status, err
			})
		if err != nil || result.succeeded() {
			hooked.Message = git.WithSessions(hooked.Message, git.Sessions(message)...) // a hook may have dropped them
			return hooked, err
		}
		if refusal == nil {
			refusal = hookSetback("commit hooks", result)
		}
	}
	return hooked, refusal
}

// conventional rewrites a message for a hook that demands Conventional Commits,
// since no agent can change Chalk's subject.
func (cm committer) conventional(message string) string {
	lines := strings.Split(strings.TrimSpace(message), "\n")
	subject := strings.ToLower(strings.TrimPrefix(lines[0], string(cm.t.State.Ticket)+": "))
	rewritten := strings.TrimRight(text.Head(fmt.Sprintf("chore(%s): %s", cm.t.State.Ticket, subject), 72), ". ")
	return strings.TrimSpace(git.WithSessions(rewritten, git.Sessions(message)...))
}

// passHooks returns the commit as the hooks leave it, with the work that it then holds. A *setback means a refusal.
func (r *run) passHooks(ctx context.Context, commit string, work workspace.Capture) (string, workspace.Capture, error) {
	commits := r.ticket.hooks.Has(commitHooks...)
	pushes := r.ticket.State.Shared && r.ticket.hooks.Has("pre-push")
	if !commits && !pushes {
		return commit, work, nil
	}
	result, err := r.grader.setUp(ctx, commit, false)
	if err != nil {
		return commit, work, err
	}
	if !result.succeeded() {
		return commit, work, setUpSetback(result)
	}
	if commits {
		if commit, work, err = r.takeHooksChanges(ctx, commit, work); err != nil {
			return commit, work, err
		}
	}
	if pushes { // a shared ticket's every commit goes to the fleet's remote
		err = r.ticket.committer().hookPush(ctx, r.grader, commit)
	}
	return commit, work, err
}

func (r *run) takeHooksChanges(
	ctx context.Context, commit string, work workspace.Capture,
) (string, workspace.Capture, error) {
	hooked, refusal := r.ticket.committer().hookCommit(ctx, r.grader, commit)
	if hooked.Patch != "" { // a formatter's changes stay in the files even after a refusal, as they would for a person
		err := r.ticket.bench.Amend(ctx, hooked.Patch)
		if err == nil {
			work, err = r.ticket.bench.Capture(ctx)
		}
		if err != nil {
			return commit, work, fmt.Errorf("the changes that a hook made cannot be taken over: %w", err)
		}
	}
	if refusal != nil {
		return commit, work, refusal
	}
	commit, err := r.ticket.bench.Keep(func() (string, error) {
		return r.ticket.Repo.files().signedTree(work.Tree,
			skipsCI.ReplaceAllString(hooked.Message, "($1$2)"), r.ticket.State.Tip)
	})
	return commit, work, err
}

// hookPush runs the pre-push hook on a commit, unless it has passed before. It returns a *setback if the hook refuses.
func (cm committer) hookPush(ctx context.Context, g *grader, commit string) error {
	if slices.Contains(cm.t.pushable, commit) {
		return nil
	}
	remote, _ := cm.t.Repo.Remotes().Remote()
	fork, _ := cm.t.Repo.Remotes().forkPoint(cm.t.State.Base, commit) // with none, the hook looks at all of the history
	p := workbench.Push{
		Remote: cmp.Or(remote, "origin"),
		Ref:    "refs/heads/" + cm.t.State.Ticket.Branch(),
		Before: cm.t.State.Pushed,
		Base:   cm.t.State.Base,
		Fork:   fork,
	}
	cm.t.Repo.Out.Activity("running the pre-push hook")
	result, err := g.run(ctx, hooksLog, func(ctx context.Context, output io.Writer) (sandbox.Status, error) {
		return g.desk.PushHook(ctx, g.command(commit, "", false, output), p)
	})
	if err != nil {
		return err
	}
	if !result.succeeded() {
		return hookSetback("pre-push hook", result)
	}
	cm.t.pushable = append(cm.t.pushable, commit)
	return nil
}

// runHookCommand runs do at a workbench of its own that is set up for a commit,
// so that the agent's workbench is left as it is.
func (cm committer) runHookCommand(ctx context.Context, commit string, do func(*grader) error) error {
	dir := cm.t.folder.path(deskFolder + "-hooks")
	if err := workspace.RemoveAll(dir); err != nil {
		return err
	}
	bench, err := cm.t.Repo.newBench(ctx, cm.t.settings, dir, cm.t.benchName()+"-hooks",
		workspace.Origin{Base: commit, Branch: cm.t.State.Branch})
	if err != nil {
		return err
	}
	g := newGrader(cm.t)
	g.desk = bench
	result, err := g.setUp(ctx, commit, false)
	if err == nil && !result.succeeded() {
		err = setUpSetback(result)
	} else if err == nil {
		err = do(g)
	}
	return errors.Join(err, bench.Remove())
}

// prePush is the hook as a push asks for it.
func (cm committer) prePush(ctx context.Context, commit string) (refusal string, _ error) {
	if slices.Contains(cm.t.pushable, commit) {
		return "", nil
	}
	err := cm.runHookCommand(ctx, commit, func(g *grader) error { return cm.hookPush(ctx, g, commit) })
	if s, refused := errors.AsType[*failure](err); refused {
		return cmp.Or(s.evidence(), s.reason), nil
	}
	return "", err
}

// hookSpec runs the commit hooks on the spec's commit, which Chalk made before there was a sandbox.
func (cm committer) hookSpec(ctx context.Context) error {
	unhooked := cm.t.State.Unhooked
	if unhooked != cm.t.State.Tip || !cm.t.hooks.Has(commitHooks...) {
		return nil
	}
	var hooked workbench.HookResult
	err := cm.runHookCommand(ctx, unhooked, func(g *grader) (err error) {
		hooked, err = cm.hookCommit(ctx, g, unhooked)
		return err
	})
	if s, refused := errors.AsType[*failure](err); refused {
		return withAdvice{notReadyf("%s, in the commit of %s:\n%s", s.reason, cm.t.State.Ticket.Spec(), s.evidence()),
			"fix that and commit it with `git commit --amend`, then run `chalk run`"}
	}
	if err != nil {
		return err
	}
	commit, err := cm.t.Repo.Here.Refs().Keep(cm.t.State.Ticket.startRef(), unhooked, func() (string, error) {
		return cm.t.Repo.files().signedTree(unhooked+"^{tree}", hooked.Message, unhooked+"^")
	})
	if err != nil {
		return err
	}
	move := checkout.Move{
		Branch: cm.t.State.Branch,
		From:   unhooked,
		To:     commit,
		Owner:  cm.t.State.Ticket.owner(),
		Reason: "chalk: run the hooks on " + git.Short(unhooked),
	}
	if err := cm.t.restorer().changeWorktree(ctx, cm.t.Repo.Here.Root,
		func(l *checkout.Locked) (string, error) { return l.Move(ctx, move) }); err != nil {
		return err
	}
	cm.t.State.Tip = commit
	cm.t.State.Unhooked = ""
	return cm.t.Repo.Here.Refs().DeleteRefs(cm.t.State.Ticket.startRef())
}

// satisfyPushHook gives the agent one round to fix what the pre-push hook refuses.
func (r *run) satisfyPushHook(ctx context.Context) error {
	if !r.ticket.hooks.Has("pre-push") || !r.ticket.settings.AutoRequest {
		return nil
	}
	err := r.ticket.committer().hookPush(ctx, r.grader, r.ticket.State.Tip)
	s, refused := errors.AsType[*failure](err)
	if !refused {
		return err
	}
	r.ticket.infof("%s; the agent gets a round to fix that", s.reason)
	if err := r.workToward(ctx, loopGoal{findings: []string{s.reason + ":\n" + s.evidence()}}); err != nil {
		return err
	}
	if err := r.review(ctx); err != nil {
		return err
	}
	return r.ticket.committer().hookPush(ctx, r.grader, r.ticket.State.Tip)
}

// hookFiles picks the files that say what the project's hooks do, if it has any.
func (cm committer) hookFiles(files []string) []string {
	hooks := cm.t.hooks
	if !hooks.Has(commitHooks...) && !hooks.Has("pre-push") {
		return nil
	}
	return only(files, func(file string) bool {
		named := slices.Contains([]string{".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", "lefthook.yaml"},
			file)
		return named || text.Within(file, ".husky") || text.Within(filepath.Join(cm.t.Repo.Main, file), string(hooks))
	})
}
