package ticket

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/chalk/checklist"
	"chock/internal/chalk/requesttext"
	"chock/internal/config"
)

// skipsCI matches what a forge takes, anywhere in a message, as leave to skip the gate.
var skipsCI = regexp.MustCompile(`(?i)\[\s*((?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ ` +
	`_-]skip)\s*\]|(skip-checks):`)

// files reads and commits a ticket's own files, such as its spec.
type files struct {
	r *Repo
}

func (r *Repo) files() files { return files{r} }

// longestSubject is in characters.
const longestSubject = 100

// subject is that of a commit of the ticket's, as CHALK_COMMIT_FORMAT shapes it.
func (t *LockedTicket) subject(does string) string {
	return t.settings.CommitFormat.Subject(string(t.State.Ticket), does, longestSubject)
}

// commitMessage keeps a model's words from skipping CI, closing an issue or naming a session.
func commitMessage(subject, body string) string {
	message := requesttext.WithoutClosing(text.Line(subject) + "\n\n" + text.Escape(text.Cut(body, 4000)))
	message = strings.ReplaceAll(message, "\n"+git.SessionTrailer+":", "\n("+git.SessionTrailer+")")
	return skipsCI.ReplaceAllString(strings.TrimSpace(message), "($1$2)")
}

func (fs files) commit(tree, subject, body string, parents ...string) (string, error) {
	return fs.signedTree(tree, commitMessage(subject, body), parents...)
}

// commitTree makes a commit that is not signed.
func (fs files) commitTree(tree, message string, parents ...string) (string, error) {
	committer, _, err := fs.r.Here.Committer()
	if err != nil {
		return "", err
	}
	return runCommitTree(committer, []string{tree}, message, parents)
}

func runCommitTree(committer git.Repo, args []string, message string, parents []string) (string, error) {
	args = append([]string{"commit-tree"}, args...)
	for _, parent := range parents {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	return committer.Input(message+"\n", args...)
}

// commitFiles commits some files of the worktree, and leaves all else as it is.
func (fs files) commitFiles(ctx context.Context, name Name, subject string, files ...string) error {
	locked, err := fs.r.Here.Lock(ctx)
	if err != nil {
		return err
	}
	defer locked.Unlock()
	backup, err := locked.CommitFiles(subject, name.owner(), files...)
	fs.reportBackup(backup)
	return err
}

// owner names the refs that keep what Chalk replaced in a ticket's worktree.
func (n Name) owner() string { return "chalk-" + string(n) }

func (fs files) reportBackup(ref string) {
	if ref != "" {
		fs.r.Out.Warn("the uncommitted work that was replaced is kept, in the shape of a stash, at " + ref)
	}
}

// uncommitted lists the worktree's changes to tracked files, and the files that git does not know.
func (fs files) uncommitted() (changed, untracked []string, _ error) {
	lines, err := fs.r.Here.Status("--untracked-files=all", "--ignore-submodules=dirty")
	for _, line := range lines {
		if line.Code == "??" {
			untracked = append(untracked, line.Path)
		} else {
			changed = append(changed, line.Path)
		}
	}
	return changed, untracked, err
}

// file returns a plain file of a tree, or nil if there is none.
func (fs files) file(tree, path string, limit int) ([]byte, error) {
	out, err := fs.r.Here.Run("ls-tree", "--long", "-z", tree, "--", path)
	args := strings.Fields(out)
	if err != nil || len(args) < 4 || !strings.HasPrefix(args[0], "100") {
		return nil, err
	}
	if size, _ := strconv.Atoi(args[3]); size > limit {
		return nil, fmt.Errorf("it is larger than the limit of %s", text.Size(int64(limit)))
	}
	var content bytes.Buffer
	err = fs.r.Here.Stream(nil, &content, "cat-file", "blob", args[2])
	return append([]byte{}, content.Bytes()...), err
}

// specIn reads a ticket's spec from a commit or a tree.
func (fs files) specIn(tree string, name Name) (spec checklist.Spec, _ error) {
	data, err := fs.file(tree, name.Spec(), checklist.MaxSize)
	if err == nil && data == nil {
		err = errors.New("there is no such file")
	}
	if err == nil {
		spec, err = checklist.Parse(data)
	}
	if err != nil {
		return spec, fmt.Errorf("%s: %w", name.Spec(), err)
	}
	return spec, nil
}

// specOnDisk reads it from the worktree, and wants it to have checkpoints.
func (fs files) specOnDisk(name Name) (spec checklist.Spec, _ error) {
	path, err := config.ProjectPath(fs.r.Here.Root, name.Spec())
	if path == "" {
		return spec, cmp.Or(notReady(err),
			notReadyf("%s is missing; write it, with a title, ## Context and ## Checkpoints", name.Spec()))
	}
	data, err := text.ReadFile(path, checklist.MaxSize)
	if err != nil {
		return spec, notReady(err)
	}
	if spec, err = checklist.Parse(data); err != nil {
		return spec, notReadyf("%s: %w", path, err)
	}
	if len(spec.Checkpoints) == 0 {
		return spec, notReadyf("%s has no checkpoints; "+
			"under ## Checkpoints, write each as a line such as: - [ ] The parser accepts an empty file", path)
	}
	return spec, nil
}
