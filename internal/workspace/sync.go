package workspace

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/gitignore"
	"chock/internal/checkout"
)

// common returns the files that the person and the agent last had in common.
// Exchanged is the head that was integrated since, if any.
func (sy Syncer) common(r *review, exchanged string) (string, error) {
	if exchanged == "" || sy.w.Snapshot == "" {
		return r.Tree(cmp.Or(exchanged, sy.w.Snapshot, sy.w.Base))
	}
	dirty, dirtyErr := r.Changed(sy.w.Base, sy.w.Snapshot)
	applied, appliedErr := r.Changed(sy.w.Base, exchanged)
	_, err := r.Run("read-tree", exchanged)
	dirty = among(dirty, applied, false)
	if len(dirty) > 0 && err == nil {
		_, err = r.Input(strings.Join(dirty, "\x00"), "reset", "--quiet", "--pathspec-from-file=-",
			"--pathspec-file-nul", sy.w.Snapshot)
	}
	if err := errors.Join(dirtyErr, appliedErr, err); err != nil {
		return "", err
	}
	return r.Run("write-tree", "--missing-ok")
}

// Synced says what a sync did.
type Synced struct {
	// Changed are the files that the person changed, and Conflicts those among them that the agent changed too,
	// incompatibly.
	Changed, Conflicts []string
	// Uncommitted, if set, is the agent's old head.
	// Its commits did not fit on the person's, so their changes are now uncommitted.
	Uncommitted string
	// Refs names the other branches and tags that were brought up to date.
	Refs []string
	// RefsOnly is set if the agent's files were left alone.
	RefsOnly bool
}

// Run refreshes the workspace's copy of the refs. If the agent is on the user's branch, it also brings in the user's
// commits and edits, and moves the origin to them. It returns nil if there is nothing new. DeniedNow is today's
// deny_read, which may have grown since the run began. The project's files and branches are only read.
func (sy Syncer) Run(ctx context.Context, past Past, deniedNow gitignore.Rules) (done *Synced, err error) {
	agents, err := sy.w.mirror().read(ctx)
	if err != nil {
		return nil, err
	}
	if !sy.w.Apart && sy.w.commits().isOwnBranch(agents.branch) {
		if done, err = sy.bringFiles(ctx, past, deniedNow); err != nil {
			return nil, err
		}
	}
	refs, err := sy.w.mirror().Refresh(ctx, deniedNow)
	if done == nil && len(refs) > 0 {
		done = &Synced{RefsOnly: true}
	}
	if done != nil {
		done.Refs = refs
	}
	return done, err
}

// upstream returns the newest commit of the agent's history that the user's branch has.
func (sy Syncer) upstream(past Past) string {
	for _, a := range slices.Backward(past.Applies) {
		if !a.Elsewhere {
			return a.Head
		}
	}
	return sy.w.Base
}

// bringFiles merges the user's commits and edits with the agent's, in a separate repository.
func (sy Syncer) bringFiles(ctx context.Context, past Past, deniedNow gitignore.Rules) (*Synced, error) {
	theirs := Origin{Branch: sy.w.Branch}
	guarded := *sy.w.Project
	guarded.Deny = slices.Concat(guarded.Deny, deniedNow)
	now, err := sy.w.trees().State(ctx)
	if err == nil {
		err = sy.w.Project.Recover(ctx)
	}
	if err == nil {
		theirs.Base, _, err = sy.w.Project.Head()
	}
	if err == nil {
		theirs.Snapshot, err = sy.w.commits().Keep(func() (string, error) { return guarded.Snapshot(theirs.Base) })
	}
	if err != nil {
		return nil, err
	}
	r, err := sy.w.commits().receive(ctx, strings.TrimSpace(now.Tree+"\n"+now.Head))
	if err != nil {
		return nil, err
	}
	defer r.close()
	if err := sy.checkMergeable(r, now); err != nil {
		return nil, err
	}
	done := &Synced{}
	common, commonErr := sy.common(r, past.Exchanged)
	files, filesErr := r.Tree(cmp.Or(theirs.Snapshot, theirs.Base))
	if done.Changed, err = r.Changed(common, files); cmp.Or(commonErr, filesErr, err) != nil {
		return nil, cmp.Or(commonErr, filesErr, err)
	}
	upstream := sy.upstream(past)
	if len(done.Changed) == 0 && theirs.Base == upstream {
		return nil, nil
	}
	if err := sy.canFollow(done.Changed, guarded.Deny); err != nil {
		return nil, err
	}
	next := State{Head: now.Head}
	if theirs.Base != upstream && theirs.Base != "" {
		if next.Head, done.Uncommitted, err = r.follow(now.Head, upstream, theirs.Base); err != nil {
			return nil, err
		}
	}
	if next.Tree, done.Conflicts, err = r.mergeFiles(common, now.Tree, files); err != nil {
		return nil, err
	}
	if err := sy.w.Lender().lendTo(ctx, sy.w, deniedNow, theirs.Base, theirs.Snapshot); err != nil {
		return nil, err
	}
	return done, sy.moveTo(ctx, r, next, theirs)
}

// checkMergeable refuses work that has moved a denied file, since a merge on the host would hand back its real
// contents.
func (sy Syncer) checkMergeable(r *review, now State) error {
	paths, err := sy.w.Lender().misplacedIn(r.Repo, now.Tree, true)
	if err == nil && now.Head != "" {
		err = sy.w.Lender().checkDenied(sy.w, r.Repo, git.Revisions(now.Head, sy.w.Base), true)
	}
	if committed, refused := errors.AsType[DenialRefusal](err); refused || len(paths) > 0 {
		return checkout.Obstacle(append(paths, committed...).Error() + "; have the agent undo that first")
	}
	return err
}

func (sy Syncer) canFollow(changed []string, deny gitignore.Rules) error {
	covered := sy.w.Project.surveyor().deniedInGit()
	for _, path := range changed {
		if slices.ContainsFunc(sy.w.Project.submodules, func(sub submodule) bool { return sub.path == path }) {
			return checkout.Obstacle("you moved the submodule " + path +
				", which a workspace cannot follow; apply the agent's work, and start a new session")
		}
		if deny.Covers(path, false) && !slices.Contains(covered, path) {
			return checkout.Obstacle("deny_read covers " + path +
				", and this run's sandbox does not yet; quit, and go on with: chock --continue")
		}
	}
	return nil
}

// follow joins the agent's head with the user's tip, which have both come from upstream.
func (r *review) follow(head, upstream, tip string) (result, unfit string, _ error) {
	if kept, _ := r.Contains(head, upstream); kept || head == "" {
		result, unfit = r.rebase(head, upstream, tip)
		return result, unfit, nil
	}
	// The agent has rewritten upstream, so the user's new commits go on top of the agent's.
	result, unfit = r.rebase(tip, upstream, head)
	if unfit != "" {
		return "", "", checkout.Obstacle(
			"the agent has rewritten the branch, and your new commits do not fit on its own")
	}
	return result, "", nil
}

// rebase puts the commits after upstream on tip. If they do not fit, it returns tip and head.
func (r *review) rebase(head, upstream, tip string) (result, unfit string) {
	if head == "" || head == upstream {
		return tip, ""
	}
	err := runAll(r.Repo, []string{"checkout", "--quiet", "--force", "--detach", head},
		[]string{"rebase", "--quiet", "--onto", tip, cmp.Or(upstream, "--root")})
	result, _ = r.Commit("HEAD")
	if err == nil && result != "" {
		return result, ""
	}
	_, _ = r.Run("rebase", "--abort") // the next step resets the files anyway
	return tip, head
}

// mergeFiles returns one tree with both sides' changes. A conflict keeps both, between markers.
func (r *review) mergeFiles(common, agents, persons string) (tree string, conflicts []string, err error) {
	agentsOwn, err := r.Changed(common, agents)
	if err != nil {
		return "", nil, err
	}
	if len(agentsOwn) == 0 {
		_, err = r.Run("read-tree", "--reset", persons)
	} else if _, err = r.Run("read-tree", "--reset", "-u", agents); err == nil {
		var clean bool
		_, clean, err = r.WithEnv("GITHEAD_"+agents+"=agent", "GITHEAD_"+persons+"=person").Maybe("merge-recursive",
			common, "--", agents, persons)
		if err == nil && !clean {
			out, _ := r.Run("diff-files", "--name-only", "-z", "--diff-filter=U")
			conflicts = slices.Compact(git.SplitZ(out))
			_, err = r.Run(r.addAll("--force")...)
		}
	}
	if err != nil {
		return "", nil, err
	}
	tree, err = r.Run("write-tree", "--missing-ok")
	return tree, conflicts, err
}

func (r *review) addAll(options ...string) []string {
	return append(addAll(r.settings.Partial()), options...)
}

func (sy Syncer) moveTo(ctx context.Context, r *review, next State, origin Origin) error {
	pack := &bounded{limit: MaxParcel}
	if err := r.Stream(strings.NewReader(git.Revisions(strings.TrimSpace(next.Tree+"\n"+next.Head), origin.Base)), pack,
		packArgs...); err != nil {
		return err
	}
	if pinned := cmp.Or(origin.Snapshot, origin.Base); pinned != "" {
		if err := sy.w.Project.Refs().SetRef(sy.w.pin(), pinned); err != nil {
			return err
		}
	}
	if err := sy.w.trees().Unpack(ctx, pack.String()); err != nil {
		return err
	}
	// Once the files begin to change, an interrupt must not leave them half done.
	if err := sy.w.trees().Restore(context.WithoutCancel(ctx), next); err != nil {
		return err
	}
	sy.w.Origin = origin
	return sy.w.mirror().noteBase()
}

// Marked returns those of paths that still hold a conflict's markers.
func (sy Syncer) Marked(ctx context.Context, paths []string) ([]string, error) {
	markers := "^(<<<<<<< agent|>>>>>>> person)"
	if sy.w.Conflict != nil {
		markers = "^(<<<<<<<|>>>>>>>) "
	}
	if len(paths) == 0 {
		return nil, nil
	}
	out, err := agentGit{Workspace: sy.w, extraEnv: []string{"GIT_LITERAL_PATHSPECS=1"}}.run(ctx,
		append([]string{"grep", "--untracked", "-lz", "-E", markers, "--"}, paths...)...)
	if failed, ok := errors.AsType[*git.Error](err); ok && failed.Code == 1 {
		return nil, nil
	}
	return git.SplitZ(out), err
}

// Uncommitted lists the files that differ from HEAD, except the person's own uncommitted files that the agent has not
// changed.
func (sy Syncer) Uncommitted(ctx context.Context) ([]string, error) {
	now, err := sy.w.trees().State(ctx)
	if err != nil {
		return nil, err
	}
	head, err := sy.w.Project.Tree(now.Head)
	if err != nil {
		return nil, err
	}
	paths, err := sy.w.trees().Differences(ctx, State{Tree: head}, now)
	if err != nil || sy.w.Snapshot == "" {
		return paths, err
	}
	touched, err := sy.w.trees().Differences(ctx, State{Tree: sy.w.Snapshot}, now)
	return among(paths, touched, true), err
}

// Syncer brings the user's own commits and edits into the workspace.
type Syncer struct {
	w *Workspace
}
