package workbench

import (
	"context"
	"slices"
	"strings"

	"chock/internal/base/text"
	"chock/internal/sandbox"
)

// HookResult is what the project's hooks made of a commit.
type HookResult struct {
	// Message is the commit's, as the hooks left it, and Patch holds their changes to its files.
	Message, Patch string
}

// commitAgain makes the checked-out commit once more, with hooks. It prints the message, a NUL and the patch.
const commitAgain = `made=$(git rev-parse HEAD) && git reset --quiet --soft HEAD^ || exit
git -c commit.gpgSign=false commit --quiet --allow-empty --cleanup=whitespace --message "$0" >&2
status=$?
git log -1 --no-show-signature --format=%B
printf '\0'
git diff-index --patch --binary --ignore-submodules "$made" --
exit $status`

// CommitHooks runs the hooks of a commit on t.Commit, in a sandbox that the agent has had no hand in.
func (wb *Workbench) CommitHooks(
	ctx context.Context, t TestCommand, message string,
) (HookResult, sandbox.Status, error) {
	const most = 16 << 20
	printed := &text.Last{Limit: most}
	t.Argv = []string{"bash", "-c", commitAgain, message}
	t.Answer = printed
	status, err := wb.hook(ctx, t)
	message, patch, _ := strings.Cut(printed.String(), "\x00")
	return HookResult{strings.TrimSpace(wb.grants.Secrets.Mask(message)), patch}, status, err
}

// pushAgain gives the hook what git would. The remote's address stays outside, since it may hold a token.
const pushAgain = `export GIT_LFS_SKIP_PUSH=1
head=$(git rev-parse HEAD) || exit
[ -z "$3" ] || git update-ref "refs/remotes/$0/$4" "$3" || exit
git cat-file -e "$2" 2>/dev/null || set -- "$1" "${head//?/0}"
hook=$(git rev-parse --git-path hooks/pre-push)
echo "$1 $head $1 $2" | "$hook" "$0" "$0"`

// Push describes a push to the pre-push hook.
type Push struct {
	// Ref is the branch's full name on Remote, and Before its commit there, or "".
	Remote, Ref, Before string
	// Base is the remote's branch that the work is for, and Fork the last commit that both have.
	Base, Fork string
}

// PushHook runs the pre-push hook on t.Commit.
func (wb *Workbench) PushHook(ctx context.Context, t TestCommand, p Push) (sandbox.Status, error) {
	t.Argv = []string{"bash", "-c", pushAgain, p.Remote, p.Ref, p.Before, p.Fork, p.Base}
	return wb.hook(ctx, t)
}

func (wb *Workbench) hook(ctx context.Context, t TestCommand) (sandbox.Status, error) {
	c, err := wb.cleanConfig(t.Commit, wb.testScratch())
	if err != nil {
		return sandbox.Status{}, err
	}
	c.Installed, err = wb.clean.Git().Reuser.WithHooks(slices.Concat(c.Grants.Binds, c.Installed))
	if err != nil {
		return sandbox.Status{}, err
	}
	c.Grants.Binds = nil // they are among the installed files now
	c.Gate = wb.installing()
	return runCommand(ctx, c, t)
}

// Amend applies a hook's changes to the agent's files.
func (wb *Workbench) Amend(ctx context.Context, patch string) error {
	env, err := wb.openAgentSandbox(ctx)
	if err != nil {
		return err
	}
	defer env.Close()
	return wb.agent.Git().Reuser.Patch(ctx, patch)
}
