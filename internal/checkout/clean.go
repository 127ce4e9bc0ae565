package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"chock/internal/base/fault"
	"chock/internal/base/git"
	"chock/internal/base/text"
)

// Cleaner passes an agent's work through the person's clean filters, as the person's own `git add` would have.
// The sandbox has neither those programs nor their keys, so the agent's git stores files unfiltered.
//
// Only the person's attributes choose a filter to run. Work that changes which filter a file has is refused.
type Cleaner struct {
	*filterRunner
	base  string
	known []string
	// Decoded holds the paths that the agent has in their working form, because it wrote them itself.
	Decoded map[string]bool
	// Refused says, for each file that could not be filtered, which it is and why.
	Refused []string

	// verdicts and commits remember what became of each file and commit, so that a filter runs once for each.
	verdicts map[file]verdict
	commits  map[string]string
}

// verdict is the blob to store for a file, or else why the file is refused.
type verdict struct{ id, refusal string }

// NewCleaner is for work that started from base, and whose objects are in a folder that borrows the checkout's.
// New objects are written there too. Known lists more commits of the person's own. Any commit may be "".
func (c *Checkout) NewCleaner(objects, base string, known ...string) (*Cleaner, error) {
	tree, err := c.Tree(base)
	if err != nil {
		return nil, err
	}
	runner, err := c.newFilterRunner(objects)
	if err != nil {
		return nil, err
	}
	known = slices.DeleteFunc(append([]string{base}, known...), func(id string) bool { return id == "" })
	return &Cleaner{
		filterRunner: runner, base: tree, known: known,
		Decoded: map[string]bool{}, verdicts: map[file]verdict{}, commits: map[string]string{},
	}, nil
}

// Tree returns tree with its changed files filtered. A file that is refused is as the base has it.
func (c *Cleaner) Tree(ctx context.Context, tree string) (string, error) {
	return c.filterTree(ctx, tree, false)
}

// filterTree is Tree. In a tree that stands alone, a file that has no filter gets the one that the person gives its
// path.
func (c *Cleaner) filterTree(ctx context.Context, tree string, alone bool) (string, error) {
	changes, err := diff(c.repo, "diff-tree", c.base, tree)
	if err != nil {
		return "", err
	}
	changed := byPath(changes)
	paths, err := c.affected(tree, changes)
	if err != nil {
		return "", err
	}
	inCheckout, inBase, err := c.personsNames(paths)
	if err != nil {
		return "", err
	}
	inTree := inBase
	if slices.ContainsFunc(changes, isAttributesChange) {
		inTree, err = c.namesIn(tree, paths)
		if err != nil {
			return "", err
		}
	}
	var replacements []file
	for _, name := range paths {
		change, isChanged := changed[name]
		filter := cmp.Or(inCheckout[name], inBase[name])
		reassigned := inTree[name] != inBase[name] && inTree[name] != inCheckout[name] && (!alone || inTree[name] != "")
		var v verdict
		switch {
		case reassigned && !c.mayReassign(filter, inTree[name]):
			v.refusal = reassignment(filter, inTree[name])
		case reassigned || !isChanged || filter == "":
			continue
		default:
			v, err = c.judge(ctx, filter, change)
			if err != nil {
				return "", err
			}
		}
		if v.refusal != "" {
			c.refuse(name + " " + v.refusal)
			replacements = append(replacements, revertedFor(name, reassigned, changes)...)
		} else if v.id != change.after.ID {
			replacements = append(replacements, file{name, entry{change.after.Mode, v.id}})
		}
	}
	return c.replace(tree, replacements)
}

func isAttributesChange(c change) bool { return isAttributesFile(c.path) }

// isAttributesFile ignores letter case, as some filesystems do.
func isAttributesFile(name string) bool { return strings.EqualFold(path.Base(name), attributesFile) }

// affected lists the regular files of tree that changed, or whose attributes may have.
func (c *Cleaner) affected(tree string, changes []change) ([]string, error) {
	if slices.ContainsFunc(changes, isAttributesChange) {
		empty, err := c.repo.Tree("")
		if err != nil {
			return nil, err
		}
		changes, err = diff(c.repo, "diff-tree", empty, tree)
		if err != nil {
			return nil, err
		}
	}
	var paths []string
	for _, change := range changes {
		if change.after.regular() {
			paths = append(paths, change.path)
		}
	}
	return paths, nil
}

// personsNames returns the filters that the checkout gives to paths, and those that the base does.
func (c *Cleaner) personsNames(paths []string) (inCheckout, inBase map[string]string, err error) {
	if len(paths) == 0 {
		return nil, nil, nil
	}
	var asking errgroup.Group
	asking.Go(func() (err error) {
		inCheckout, err = filterNames(c.repo, paths)
		return err
	})
	inBase, err = c.namesIn(c.base, paths)
	err = errors.Join(asking.Wait(), err)
	return inCheckout, inBase, err
}

// mayReassign allows the changes of filter that hide nothing: git-lfs runs in the sandbox too,
// and a filter that the person defined without a clean program stores files as they are.
func (c *Cleaner) mayReassign(from, to string) bool {
	harmless := func(name string) bool {
		return name == "" || name == lfsFilter || c.settings.hasFilter(name) && !c.settings.runsFilter(name, "clean")
	}
	return harmless(from) && harmless(to)
}

func reassignment(from, to string) string {
	if to == "" {
		return "would lose its filter " + from + ", and only you may change that in " + attributesFile
	}
	return "would get the filter " + to + ", and only you may change that in " + attributesFile
}

// revertedFor returns the base's entry for a refused file. If the work changed the file's filter,
// it also returns those of the attributes files above it.
func revertedFor(name string, reassigned bool, changes []change) []file {
	var files []file
	for _, c := range changes {
		above := path.Dir(c.path) == "." || text.Within(name, path.Dir(c.path))
		if c.path == name || reassigned && above && isAttributesChange(c) {
			files = append(files, file{c.path, c.before})
		}
	}
	return files
}

func (c *Cleaner) refuse(reason string) {
	if !slices.Contains(c.Refused, reason) {
		c.Refused = append(c.Refused, reason)
	}
}

func (c *Cleaner) judge(ctx context.Context, filter string, change change) (verdict, error) {
	written := file{change.path, change.after}
	if v, done := c.verdicts[written]; done {
		return v, nil
	}
	v, err := c.filter(ctx, filter, change)
	if failed, ok := errors.AsType[*git.Error](err); ok && !fault.NoSpace(err) {
		reason := fmt.Sprintf("did not pass your filter %s (%s)", filter, text.Truncate(failed.Message(), 300))
		v = verdict{refusal: reason}
		err = nil
	}
	if err == nil {
		c.verdicts[written] = v
	}
	return v, err
}

func (c *Cleaner) filter(ctx context.Context, filter string, change change) (verdict, error) {
	written := file{change.path, change.after}
	stored, err := c.inStoredForm(filter, change)
	if stored || err != nil {
		return verdict{id: written.ID}, err
	}
	if !c.settings.hasFilter(filter) {
		return verdict{refusal: "has the filter " + filter + ", which is not set up in your repository"}, nil
	}
	id, err := c.clean(ctx, filter, written, "-w")
	if id == written.ID || err != nil {
		return verdict{id: id}, err
	}
	if change.before.regular() && !c.Decoded[change.path] {
		opaque, err := c.opaque(ctx, filter, file{change.path, change.before})
		if err != nil {
			return verdict{}, err
		}
		if opaque {
			return verdict{refusal: "was edited as the filter " + filter + " stores it, which would corrupt it"}, nil
		}
	}
	c.Decoded[change.path] = true
	return verdict{id: id}, nil
}

// inStoredForm recognises a blob that must not be filtered again, such as an encrypted file that was renamed.
func (c *Cleaner) inStoredForm(filter string, change change) (bool, error) {
	if change.after.ID == change.before.ID {
		return true, nil
	}
	if filter == lfsFilter {
		return c.isLFSPointer(change.after.ID)
	}
	// This test spares a search of the whole history for nearly every file.
	local := c.checkout.WithEnv("GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	if _, err := local.Run("cat-file", "-e", change.after.ID); err != nil || len(c.known) == 0 {
		return false, nil
	}
	search := []string{"log", "-m", "--root", "-z", "--format=", "--name-only", "--no-renames", "--no-show-signature"}
	out, err := c.checkout.Run(slices.Concat(search, []string{"--find-object=" + change.after.ID}, c.known)...)
	if err != nil {
		return false, err
	}
	paths := git.SplitZ(out)
	inCheckout, inBase, err := c.personsNames(paths)
	filtered := func(name string) bool { return cmp.Or(inCheckout[name], inBase[name]) == filter }
	return slices.ContainsFunc(paths, filtered), err
}

// opaque reports whether a stored blob is no valid working file, as with ciphertext. The agent sees stored blobs.
func (c *Cleaner) opaque(ctx context.Context, filter string, stored file) (bool, error) {
	again, err := c.clean(ctx, filter, stored)
	if again == stored.ID || err != nil {
		return false, err
	}
	return c.decodes(ctx, filter, stored)
}

func (c *Cleaner) replace(tree string, files []file) (string, error) {
	if len(files) == 0 {
		return tree, nil
	}
	index, err := c.emptyIndex()
	if err != nil {
		return "", err
	}
	if _, err := index.Run("read-tree", tree); err != nil {
		return "", err
	}
	if err := c.checkout.writer().setEntries(index, files); err != nil {
		return "", err
	}
	return index.Run("write-tree", "--missing-ok")
}

// Commit returns head with every commit of the work filtered, since a file that a later commit removes is kept in
// the history all the same. A commit that needs no change keeps its id, and the others keep their authors and dates.
func (c *Cleaner) Commit(ctx context.Context, head string) (string, error) {
	listing, err := c.repo.Input(git.Revisions(head, c.known...), "rev-list", "--topo-order", "--reverse", "--stdin")
	if err != nil || listing == "" {
		return head, err
	}
	involved, err := c.involvesFilters(listing)
	if !involved || err != nil {
		return head, err
	}
	for _, id := range strings.Fields(listing) {
		if c.commits[id] != "" {
			continue
		}
		rewritten, err := c.rewrite(ctx, id)
		if err != nil {
			return "", err
		}
		c.commits[id] = rewritten
	}
	return c.Rewritten(head), nil
}

// Rewritten returns the commit that Commit made of another, or else that one.
func (c *Cleaner) Rewritten(commit string) string { return cmp.Or(c.commits[commit], commit) }

// involvesFilters looks at all the commits at once, because most work has nothing to do with a filter.
func (c *Cleaner) involvesFilters(commits string) (bool, error) {
	out, err := c.repo.Input(commits+"\n",
		"diff-tree", "--stdin", "-r", "-z", "-m", "--root", "--no-commit-id", "--name-only", "--no-renames")
	if err != nil {
		return false, err
	}
	paths := git.SplitZ(out)
	if slices.ContainsFunc(paths, isAttributesFile) {
		return true, nil
	}
	inCheckout, inBase, err := c.personsNames(paths)
	return len(inCheckout)+len(inBase) > 0, err
}

func (c *Cleaner) rewrite(ctx context.Context, commit string) (string, error) {
	var raw strings.Builder
	if err := c.repo.Stream(nil, &raw, "cat-file", "commit", commit); err != nil {
		return "", err
	}
	header, message, _ := strings.Cut(raw.String(), "\n\n")
	var lines []string
	changed := false
	inSignature := false
	for line := range strings.SplitSeq(header, "\n") {
		key, value, _ := strings.Cut(line, " ")
		if key != "" { // a line that starts with a space continues the one before
			inSignature = strings.HasPrefix(key, "gpgsig")
		}
		replacement := value
		switch key {
		case "tree":
			// A stash keeps untracked files in a commit of their own, which has no parent and lacks the attributes.
			tree, err := c.filterTree(ctx, value, !strings.Contains(header, "\nparent "))
			if err != nil {
				return "", err
			}
			replacement = tree
		case "parent":
			replacement = c.Rewritten(value)
		}
		changed = changed || replacement != value
		if !inSignature { // it would not match the new commit
			lines = append(lines, key+" "+replacement)
		}
	}
	if !changed {
		return commit, nil
	}
	return c.repo.Input(strings.Join(lines, "\n")+"\n\n"+message, "hash-object", "-t", "commit", "-w", "--stdin")
}
