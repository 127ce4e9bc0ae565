package checkout

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
)

const (
	// NotesRef holds the proofs, as git notes. Each note is on a tree, so it serves every commit with that tree.
	NotesRef = "refs/notes/chock"
	// fetchedNotes starts the refs that hold each remote's NotesRef, as it was last fetched.
	fetchedNotes = "refs/chock-notes/"
	// MaxNote bounds one note.
	MaxNote = 1 << 20
)

// ErrNoteTooLarge means that a note is past MaxNote.
var ErrNoteTooLarge = errors.New("the note is larger than the limit of " + text.Size(MaxNote))

// Notes reads and writes NotesRef. A note is a set of lines, so two notes on one tree merge without a conflict.
//
// It does not run `git notes`, which loses one of two notes that are written at the same time.
type Notes struct {
	c *Checkout
}

// Notes returns the [Notes].
func (c *Checkout) Notes() Notes { return Notes{c} }

// Read returns the lines that are noted on a tree, here and in the notes that were fetched. They are untrusted.
func (n Notes) Read(tree string) ([]string, error) {
	byTree, err := n.readAll([]string{tree})
	return byTree[tree], err
}

func (n Notes) readAll(trees []string) (map[string][]string, error) {
	tips, err := n.c.Run("for-each-ref", "--format=%(objectname)", NotesRef, fetchedNotes)
	if err != nil {
		return nil, err
	}
	byTree := map[string][]string{}
	for tip := range strings.FieldsSeq(tips) {
		files, err := n.find(tip, trees)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			lines, err := n.lines(file)
			if err != nil {
				return nil, err
			}
			byTree[file.tree] = union(byTree[file.tree], lines)
		}
	}
	return byTree, nil
}

// Add notes one line on a tree. Where the note would pass MaxNote, its oldest lines are left to the ref's history.
func (n Notes) Add(tree, line string) error {
	if len(line) >= MaxNote {
		return ErrNoteTooLarge
	}
	if err := n.c.Refs().claimRef(NotesRef); err != nil {
		return err
	}
	// A writer loses its turn only to one that succeeds, so all of them get through.
	for {
		before, err := n.c.Commit(NotesRef)
		if err != nil {
			return err
		}
		after, err := n.extend(before, map[string][]string{tree: {line}}, newestThatFit)
		if err != nil || after == before {
			return err
		}
		_, err = n.c.Writable().Run("update-ref", "--create-reflog", "-m", "chock", NotesRef, after, before)
		if err == nil {
			return nil
		}
		if now, readErr := n.c.Commit(NotesRef); readErr != nil || now == before {
			return err
		}
	}
}

func newestThatFit(lines []string) []string {
	size := 0
	for i, line := range slices.Backward(lines) {
		size += len(line) + 1
		if size > MaxNote {
			return lines[i+1:]
		}
	}
	return lines
}

// noteFile is where a commit of notes holds the note on a tree.
type noteFile struct {
	tree, path, blob string
	size             int64
}

// notePaths lists where a note may be. Git splits the name into more folders as the notes grow.
func notePaths(tree string) []string {
	const deepest = 3
	paths := []string{tree}
	folders := ""
	for depth := range deepest {
		folders += tree[2*depth:2*depth+2] + "/"
		paths = append(paths, folders+tree[2*depth+2:])
	}
	return paths
}

// find returns the notes that a commit of notes, which may be "", has on some trees.
func (n Notes) find(notes string, trees []string) (found []noteFile, _ error) {
	var candidates []noteFile
	var names strings.Builder
	for _, tree := range trees {
		if len(tree) != 40 && len(tree) != 64 || strings.Trim(tree, "0123456789abcdef") != "" {
			return nil, fmt.Errorf("%q is not the id of a tree", text.Truncate(tree, 80))
		}
		for _, path := range notePaths(tree) {
			candidates = append(candidates, noteFile{tree: tree, path: path})
			names.WriteString(notes + ":" + path + "\n")
		}
	}
	if notes == "" || len(trees) == 0 {
		return nil, nil
	}
	listing, err := n.c.Input(names.String(), "cat-file", "--batch-check")
	if err != nil {
		return nil, err
	}
	for i, answer := range strings.SplitN(listing, "\n", len(candidates)) {
		fields := strings.Fields(answer)
		if len(fields) != 3 || fields[1] != "blob" {
			continue
		}
		file := candidates[i]
		file.blob = fields[0]
		if file.size, err = strconv.ParseInt(fields[2], 10, 64); err != nil {
			return nil, err
		}
		found = append(found, file)
	}
	return found, nil
}

func (n Notes) lines(file noteFile) ([]string, error) {
	if file.size > MaxNote {
		return nil, fmt.Errorf("tree %s: %w", git.Short(file.tree), ErrNoteTooLarge)
	}
	content, err := n.c.Run("cat-file", "blob", file.blob)
	return union(nil, strings.Split(text.Clean([]byte(content)), "\n")), err
}

// union appends the lines that are neither blank nor there already.
func union(lines, more []string) []string {
	seen := map[string]bool{}
	for _, line := range lines {
		seen[line] = true
	}
	for _, line := range more {
		if !seen[line] && !text.Blank(line) {
			lines = append(lines, line)
		}
		seen[line] = true
	}
	return lines
}

// extend makes a commit of notes that adds lines to parent's, by tree. It returns parent if that has them all.
// Trim, if it is set, chooses the lines that a note keeps.
func (n Notes) extend(parent string, add map[string][]string, trim func([]string) []string) (string, error) {
	root := parent
	var paths []string
	for tree, more := range add {
		files, err := n.find(parent, []string{tree})
		if err != nil {
			return "", err
		}
		path := notePaths(tree)[1]
		var had []string
		if len(files) > 0 {
			path = files[0].path
			if had, err = n.lines(files[0]); err != nil {
				return "", err
			}
		}
		lines := union(had, more)
		if len(lines) == len(had) {
			continue
		}
		if trim != nil {
			lines = trim(lines)
		}
		content := strings.Join(lines, "\n") + "\n"
		if len(content) > MaxNote {
			return "", fmt.Errorf("tree %s: %w", git.Short(tree), ErrNoteTooLarge)
		}
		blob, err := n.c.Input(content, "hash-object", "-w", "--stdin")
		if err != nil {
			return "", err
		}
		if root, err = n.withFile(root, path, blob); err != nil {
			return "", err
		}
		paths = append(paths, path)
	}
	if root == parent {
		return parent, nil
	}
	// A git gc may have pruned a note before its folder was written, and mktree is told not to mind.
	for _, path := range paths {
		if _, err := n.c.Run("cat-file", "-e", root+":"+path); err != nil {
			return "", fmt.Errorf("a new note was gone before it could be stored: %w", err)
		}
	}
	return n.commit(root, parent)
}

// withFile returns a copy of a folder, which may be "", that has a blob at path.
func (n Notes) withFile(folder, path, blob string) (_ string, err error) {
	var listing string
	if folder != "" {
		if listing, err = n.c.Run("ls-tree", "-z", "--full-tree", folder); err != nil {
			return "", err
		}
	}
	name, rest, nested := strings.Cut(path, "/")
	var entries strings.Builder
	var subfolder string
	for _, entry := range git.SplitZ(listing) {
		about, entryName, _ := strings.Cut(entry, "\t")
		if entryName != name {
			entries.WriteString(entry + "\x00")
		} else {
			subfolder = about[strings.LastIndexByte(about, ' ')+1:]
		}
	}
	about := "100644 blob " + blob
	if nested {
		if subfolder, err = n.withFile(subfolder, rest, blob); err != nil {
			return "", err
		}
		about = "040000 tree " + subfolder
	}
	// A partial clone lacks the other notes' blobs.
	return n.c.Input(entries.String()+about+"\t"+name+"\x00", "mktree", "-z", "--missing")
}

func (n Notes) commit(root, parent string) (string, error) {
	settings, err := n.c.Settings()
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", "--no-gpg-sign", "-m", "Add proofs", root}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	return settings.AsUser(n.c.Repo).Run(args...)
}
