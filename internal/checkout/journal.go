package checkout

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"chock/internal/base/fault"
)

// journal is on disk from before the first file changes until the move is finished or rolled back. It is gob, because
// JSON would replace the bytes of a name that is not UTF-8.
type journal struct {
	FromBranch, From string
	ToBranch, To     string
	Backup           string
	// HadIndex is false in a repository to which nothing was ever added.
	HadIndex bool
	Swaps    swaps
	// FilesOnly marks a Write, which has no branches or commits here.
	FilesOnly bool
}

// swaps are a move's changes to the files.
type swaps struct {
	// Out are taken out, to the stage, and In are put in.
	Out, In []swapped
	// OldFolders give way to files, and NewFolders do not exist yet. Both list a parent before what is in it.
	OldFolders []folder
	NewFolders []string
	// Emptied are the folders of submodules that go, if they hold nothing.
	Emptied []string
}

// swapped is a file with the id of its exact bytes.
type swapped struct{ Path, Mode, ID string }

type folder struct {
	Path string
	Perm fs.FileMode
}

// displaced is where the stage keeps a file that was taken out.
func (wr writer) displaced(i int) string { return filepath.Join(wr.stage(oldFiles), strconv.Itoa(i)) }

func (wr writer) writeJournal(j *journal) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(j); err != nil {
		return err
	}
	draft := wr.stage(journalFile + ".new")
	if err := writeNewAt(draft, &encoded, 0o666); err != nil {
		return err
	}
	if err := syncFile(draft); err != nil {
		return err
	}
	if err := rename(draft, wr.stage(journalFile)); err != nil {
		return err
	}
	_ = syncFile(wr.stage("")) // not every filesystem can sync a folder
	return nil
}

func syncFile(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

// recover finishes or rolls back the move in the staging folder, if there is one.
func (l *Locked) recover() error {
	encoded, err := os.ReadFile(l.writer().stage(journalFile))
	if errors.Is(err, fs.ErrNotExist) {
		return l.clearStage() // no file had changed
	}
	if err != nil {
		return err
	}
	j := &journal{}
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(j); err != nil {
		return fmt.Errorf("its journal cannot be read (%w); check `git status`, then move %s away",
			err, l.writer().stage(""))
	}
	if j.FilesOnly && exists(l.writer().stage(writtenMark)) {
		return l.finish(j)
	}
	if j.FilesOnly {
		return l.rollBack(j)
	}
	head, branch, err := l.Head()
	if err != nil {
		return err
	}
	// Anywhere else, the move was done, or the person has gone on from what they found.
	if head != j.From || branch != j.FromBranch {
		return l.finish(j)
	}
	return l.rollBack(j)
}

// rollBack may itself be cut short and run again. It leaves alone what the person has changed since.
func (l *Locked) rollBack(j *journal) error {
	if err := l.removeIncoming(j.Swaps); err != nil {
		return err
	}
	for _, dir := range slices.Backward(j.Swaps.NewFolders) {
		l.writer().removeIfEmpty(dir)
	}
	for _, dir := range j.Swaps.OldFolders {
		if found, info, _ := locate(l.Dir, dir.Path); found == dir.Path && info == nil {
			if err := os.MkdirAll(l.path(dir.Path), dir.Perm); err != nil {
				return err
			}
		}
	}
	whole := j.FilesOnly || l.writer().holdsIndex()
	for i, f := range j.Swaps.Out {
		if !exists(l.writer().displaced(i)) {
			continue
		}
		err := l.writer().place(l.writer().displaced(i), f.Path)
		if _, occupied := errors.AsType[Obstacle](err); occupied {
			whole = false
		} else if err != nil {
			return err
		}
	}
	if err := l.restoreIndex(j); err != nil {
		return err
	}
	if whole && j.Backup != "" {
		_ = l.Refs().DeleteRefs(j.Backup) // all that it keeps is back in place, so it is only clutter
	}
	return l.discard(j)
}

func (l *Locked) removeIncoming(s swaps) error {
	// No file comes in until all are out, and none goes back until all that came in are gone.
	for i := range s.Out {
		if !exists(l.writer().displaced(i)) {
			return nil
		}
	}
	for _, f := range s.In {
		info, err := lstat(l.Dir, f.Path)
		if err != nil {
			return err
		}
		if info == nil {
			continue
		}
		if now, _ := l.writer().read(l.path(f.Path)); now.ID != f.ID {
			continue
		}
		if err := fault.Step("remove"); err != nil {
			return err
		}
		if err := os.Remove(l.path(f.Path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (l *Locked) restoreIndex(j *journal) error {
	index := filepath.Join(l.AdminDir, "index")
	switch {
	case exists(l.writer().stage(newIndex)): // it was not put in place
		return nil
	case !l.writer().holdsIndex(): // the person removed the lock, and may have staged more since
		from, err := l.Tree(j.From)
		if err != nil {
			return err
		}
		_, _ = l.Writable().Run("read-tree", "-m", "-i", j.To, from) // git refuses if that would lose anything
		return nil
	case !j.HadIndex:
		return os.RemoveAll(index)
	case exists(l.writer().stage(oldIndex)):
		return rename(l.writer().stage(oldIndex), index)
	}
	return nil
}

// finish removes the folders that a move has emptied, and its stage.
func (l *Locked) finish(j *journal) error {
	if err := l.writer().unlockIndex(); err != nil { // first, so that the person's git works whatever else fails
		return err
	}
	emptied := slices.Clone(j.Swaps.Emptied)
	for _, path := range j.Swaps.Emptied {
		emptied = append(emptied, parents(path)...)
	}
	for _, f := range j.Swaps.Out {
		emptied = append(emptied, parents(f.Path)...)
	}
	slices.Sort(emptied)
	for _, dir := range slices.Backward(slices.Compact(emptied)) {
		if !slices.Contains(j.Swaps.NewFolders, dir) {
			l.writer().removeIfEmpty(dir)
		}
	}
	return l.discard(j)
}

var errRescued = errors.New("a file was written to just as it was replaced")

// discard removes the stage. A file in it that is no longer the one which was shown to be stored is kept, and named.
func (l *Locked) discard(j *journal) error {
	var rescued []string
	for i, f := range j.Swaps.Out {
		if !exists(l.writer().displaced(i)) {
			continue
		}
		if now, _ := l.writer().read(l.writer().displaced(i)); now.ID == f.ID {
			continue
		}
		dir, err := os.MkdirTemp(l.AdminDir, "chock-rescued-")
		if err != nil {
			return err
		}
		kept := filepath.Join(dir, filepath.Base(f.Path))
		if err := rename(l.writer().displaced(i), kept); err != nil {
			return err
		}
		rescued = append(rescued, fmt.Sprintf("your %s is at %s", f.Path, kept))
	}
	if err := fault.Step("remove"); err != nil {
		return err
	}
	if err := os.Remove(l.writer().stage(journalFile)); err != nil {
		return err
	}
	err := l.clearStage()
	if len(rescued) > 0 {
		return fmt.Errorf("%w: %s", errRescued, strings.Join(rescued, ", and "))
	}
	return err
}

func (l *Locked) clearStage() error {
	if !exists(l.writer().stage("")) {
		return nil
	}
	if err := l.writer().unlockIndex(); err != nil {
		return err
	}
	return os.RemoveAll(l.writer().stage(""))
}
