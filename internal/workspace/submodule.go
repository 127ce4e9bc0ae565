package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/git"
)

// submodule is one that the person has checked out. Each gets a workspace of
// its own within the session's, with the same way out and the same way back.
type submodule struct {
	path    string
	project *Project
}

// modules handles a workspace's submodules, each of which is a workspace of its own.
type modules struct {
	w *Workspace
}

// module is where a submodule's repository lies within the session's.
func (ms modules) module() string {
	if ms.w.sub == "" {
		return ""
	}
	return filepath.Join("modules", shortHash(ms.w.sub))
}

func (ms modules) submodules() (subs []*Workspace) {
	for _, s := range ms.w.Project.submodules {
		subs = append(subs, &Workspace{
			Dir:     ms.w.Dir,
			Project: s.project,
			sub:     path.Join(ms.w.sub, s.path),
			Relayed: ms.w.Relayed,
			lock:    ms.w.lock,
			box:     ms.w.box,
			env:     ms.w.env,
		})
	}
	return subs
}

// present returns the submodules that were checked out and are still there, each with the commit that it started at.
func (ms modules) present() []*Workspace {
	if ms.w.Distant != nil {
		return ms.presentOnHost()
	}
	return slices.DeleteFunc(ms.submodules(), func(sub *Workspace) bool {
		sub.Base, _ = sub.Project.Commit(sub.pin())
		return sub.Base == "" || !exists(filepath.Join(sub.Files(), ".git"))
	})
}

// presentOnHost is present for an agent on another machine, which was sent each submodule that is checked out here.
func (ms modules) presentOnHost() []*Workspace {
	return slices.DeleteFunc(ms.submodules(), func(sub *Workspace) bool {
		sub.Distant = &Distant{Source: ms.w.Distant.Source}
		if id := ms.gitlink(ms.w.Project.Repo, cmp.Or(ms.w.Snapshot, ms.w.Base), sub); id != "" {
			sub.Base, _ = sub.Project.Commit(id)
		}
		return sub.Base == ""
	})
}

// Submodules returns the submodules that the person has checked out, at any depth, by their paths.
func (p *Project) Submodules() (map[string]*Project, error) {
	if !exists(filepath.Join(p.Root, ".gitmodules")) {
		return nil, nil
	}
	listed := &Project{Checkout: p.Checkout, Root: p.Root} // a survey may be older than the checkout
	err := listed.surveyor().listIndex()
	return listed.flatSubmodules(), err
}

func (p *Project) flatSubmodules() map[string]*Project {
	all := map[string]*Project{}
	for _, sub := range p.submodules {
		all[sub.path] = sub.project
		for inner, project := range sub.project.flatSubmodules() {
			all[path.Join(sub.path, inner)] = project
		}
	}
	return all
}

func (ms modules) eachRepository(do func(*Workspace) error) error {
	err := do(ms.w)
	for _, sub := range ms.present() {
		err = errors.Join(err, sub.modules().eachRepository(do))
	}
	return err
}

// gitlink returns the commit that a tree records for a submodule, or "".
func (ms modules) gitlink(r git.Repo, tree string, sub *Workspace) string {
	rel, _ := filepath.Rel(ms.w.Files(), sub.Files())
	out, _ := r.Run("ls-tree", "-z", tree, "--", rel)
	if args := strings.Fields(out); len(args) > 2 && args[0] == gitlinkMode {
		return args[2]
	}
	return ""
}

func (ms modules) checkoutSubmodules(r git.Repo) error {
	for _, sub := range ms.submodules() {
		id := ms.gitlink(r, cmp.Or(ms.w.Snapshot, ms.w.Base), sub)
		sub.Base, _ = sub.Project.Commit(id)
		if id == "" || sub.Base == "" {
			continue // the person has not fetched it
		}
		s, err := sub.Project.Settings()
		if err == nil {
			err = sub.filler().populate(s)
		}
		if err != nil {
			return fmt.Errorf("in the submodule %s: %w", sub.sub, err)
		}
		// Relative, so that on the host it leads to no repository of the agent's.
		link := strings.Repeat("../", strings.Count(sub.sub, "/")+1) + ".git/" + sub.modules().module()
		_, err = r.Run("config", "submodule.active", ".")
		if err := errors.Join(err,
			writeFiles(sub.Files(), map[string]string{".git": "gitdir: " + link + "\n"})); err != nil {
			return err
		}
	}
	return nil
}

type nestedOffer struct {
	*Offer
	ws *Workspace
}

// offerSubmodules adds the commits that the offer points to and the person's submodules lack.
func (ms modules) offerSubmodules(ctx context.Context, o *Offer) error {
	for _, sub := range ms.present() {
		nested, err := sub.commits().Offer(ctx, Work{Head: ms.gitlink(o.review.Repo, o.Head, sub)}, Past{})
		if err != nil {
			return fmt.Errorf("in the submodule %s: %w", sub.sub, err)
		} else if nested == nil {
			continue
		}
		o.nested = append(o.nested, nestedOffer{nested, sub})
		rel, _ := filepath.Rel(ms.w.Files(), sub.Files())
		o.IDs = append(o.IDs, nested.IDs...)
		for _, commit := range nested.Commits {
			o.Commits = append(o.Commits, commit+" (in "+rel+")")
		}
		for _, file := range nested.RunsOnHost {
			o.RunsOnHost = append(o.RunsOnHost, rel+"/"+file)
		}
	}
	return nil
}

// nestedLeftovers names the work in submodules, and in repositories that the agent made, that would be lost.
func (ms modules) nestedLeftovers(ctx context.Context) (left []string, _ error) {
	subs := ms.present()
	for _, sub := range subs {
		inner, err := sub.UncommittedPaths(ctx)
		if err != nil {
			return nil, err
		}
		for _, item := range inner {
			left = append(left, item+" in "+sub.sub)
		}
	}
	g := agentGit{Workspace: ms.w}
	from, err := ms.w.Project.Tree(ms.w.Base)
	// With no commit yet this fails, and there is nothing to find.
	raw, _ := g.run(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, "HEAD")
	for change := range slices.Chunk(git.SplitZ(raw), 2) {
		if len(change) < 2 || !strings.Contains(change[0], " "+gitlinkMode+" ") ||
			!exists(filepath.Join(ms.w.Files(), change[1], ".git")) ||
			slices.ContainsFunc(subs, func(sub *Workspace) bool { return sub.sub == path.Join(ms.w.sub, change[1]) }) {
			continue
		}
		if only, err := g.run(ctx, "-C", change[1], "rev-list", "-1", "HEAD", "--not", "--remotes",
			"--tags"); only != "" || err != nil {
			left = append(left, "the repository in "+change[1])
		}
	}
	return left, err
}
