package workspace

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
)

// pathsAtOnce keeps a command line short enough for the kernel.
const pathsAtOnce = 500

// Uncommittable names the agent's finished work that no commit can bring back: its tags and notes, and the files
// that it wrote at paths which git ignores. Written lists the paths that its file tools wrote.
func (w *Workspace) Uncommittable(ctx context.Context, written []string) (extras []string, _ error) {
	if w.Project.plain {
		return nil, nil
	}
	err := w.modules().eachRepository(func(r *Workspace) error {
		g := agentGit{Workspace: r, extraEnv: []string{"GIT_LITERAL_PATHSPECS=1"}}
		var own []string
		for _, file := range written {
			if text.Within(file, r.sub) || r.sub == "" {
				own = append(own, strings.TrimPrefix(file, r.sub+"/"))
			}
		}
		for paths := range slices.Chunk(own, pathsAtOnce) {
			out, err := g.run(ctx,
				append([]string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"}, paths...)...)
			if err != nil {
				return err
			}
			for _, file := range git.SplitZ(out) {
				file = path.Join(r.sub, file)
				if !throwaway(w, file) {
					extras = append(extras, "the ignored file "+file)
				}
			}
		}
		moved, err := r.mirror().moved(ctx)
		for _, ref := range slices.Sorted(maps.Keys(moved.refs)) {
			if !strings.HasPrefix(ref, "refs/tags/") && !strings.HasPrefix(ref, "refs/notes/") {
				continue
			}
			name := strings.NewReplacer("refs/tags/", "the tag ", "refs/notes/", "the notes ").Replace(ref)
			if r.sub != "" {
				name += " in " + r.sub
			}
			extras = append(extras, name)
		}
		return err
	})
	return extras, err
}

// throwaway reports whether a path is a copy of one of the person's, which is known never to come back.
func throwaway(w *Workspace, file string) bool {
	return slices.ContainsFunc(w.boundPaths(), func(dir string) bool { return text.Within(file, dir) })
}

// keepSideRefs stores in the project the agent's tags, its stashes, and the branches that its HEAD lacks.
// It adds their refs there to c.
// Refs lists the agent's, each as an id and a name.
func (ru Reuser) keepSideRefs(ctx context.Context, refs string, c *Capture) error {
	const most = 100
	g := agentGit{Workspace: ru.w}
	copied := ru.w.mirror().Copied()
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(refs)), func(line string) bool {
		id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		return copied[name] == id
	})
	if strings.Contains(refs, " refs/stash") {
		stashes, err := g.run(ctx, "log", "--walk-reflogs", "--skip=1", "--format=%H refs/stash", "refs/stash", "--")
		if err != nil {
			return err
		}
		lines = slices.AppendSeq(lines, strings.Lines(stashes))
	}
	for _, line := range lines[:min(len(lines), most)] {
		id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if !objectID.MatchString(id) || name == "refs/heads/"+ru.w.Branch && len(lines) == 1 {
			continue
		}
		if strings.HasPrefix(name, "refs/heads/") {
			if _, err := g.run(ctx, "merge-base", "--is-ancestor", id, "HEAD"); err == nil || id == ru.w.Base {
				continue
			}
		}
		if err := ru.keepSideRef(ctx, name, id, c); err != nil {
			return err
		}
	}
	return nil
}

func (ru Reuser) keepSideRef(ctx context.Context, name, id string, c *Capture) error {
	in, err := ru.w.commits().receiveFiltered(ctx, id)
	if err != nil {
		return err
	}
	defer in.review.close()
	for _, refused := range in.refused {
		c.Unfit = append(c.Unfit, "in "+name+", "+refused)
	}
	ref := path.Join("refs/chock-kept", ru.w.Branch, git.Short(id), strings.TrimPrefix(path.Clean("/"+name), "/refs/"))
	if _, err := ru.w.Project.Refs().Keep(ref, ru.w.Base,
		func() (string, error) { return in.id, in.copyTo(ru.w) }); err != nil {
		return notReceived("tags and branches", err)
	}
	c.Kept = append(c.Kept, ref)
	return nil
}

// CopyOut copies those of the written files that a captured tree lacks into dir, and returns them.
func (ru Reuser) CopyOut(written []string, tree, dir string) (copied []string, _ error) {
	if len(written) == 0 {
		return nil, nil
	}
	root, err := os.OpenRoot(ru.w.Files()) // so that no link of the agent's leads outside
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var captured []string
	for paths := range slices.Chunk(written, pathsAtOnce) {
		out, err := ru.w.Project.Run(append([]string{"ls-tree", "-z", "--name-only", tree, "--"}, paths...)...)
		if err != nil {
			return nil, err
		}
		captured = append(captured, git.SplitZ(out)...)
	}
	c := comparison{upper: root}
	for _, file := range among(written, captured, false) {
		if info, err := root.Lstat(file); err != nil || !info.Mode().IsRegular() || throwaway(ru.w, file) {
			continue
		}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
		if err := c.carry(dir, file); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		copied = append(copied, file)
	}
	return copied, nil
}
