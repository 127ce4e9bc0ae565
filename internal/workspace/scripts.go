package workspace

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"chock/internal/base/text"
)

// shareScript copies a script of the user's to a folder that the sandbox can read and not write, together with the
// files beside it, which it may load. It returns the script's path in the sandbox.
func (w *Workspace) shareScript(path string) (string, error) {
	dir := filepath.Dir(path)
	if filepath.Base(dir) == "_" { // Husky's hooks run the scripts of the folder above
		dir = filepath.Dir(dir)
	}
	inside, err := w.shareFolder(dir)
	return inside + strings.TrimPrefix(path, dir), err
}

// mostSharedFiles bounds a folder of scripts, which may turn out to be a whole project.
const mostSharedFiles = 2000

// shareFolder copies a folder of scripts, without what deny_read hides, and returns its path in the sandbox.
func (w *Workspace) shareFolder(dir string) (string, error) {
	name := filepath.Join("scripts", shortHash(dir))
	to := filepath.Join(w.shared(), name)
	if err := RemoveAll(to); err != nil {
		return "", err
	}
	count := 0
	err := filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		count++
		if count > mostSharedFiles {
			return fmt.Errorf("%s has more than %d files; move the scripts to a folder of their own",
				dir, mostSharedFiles)
		}
		if target := w.shareable(path, dir); target != "" {
			return copyFile(target, to+strings.TrimPrefix(path, dir))
		}
		return nil
	})
	return filepath.Join(sharedInside, name), err
}

// shareable returns the regular file that a path in dir leads to, or "" if the agent is not to see it.
func (w *Workspace) shareable(path, dir string) string {
	p := w.Project
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return ""
	}
	if info, err := os.Stat(target); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	inGit := p.CommonDir != "" && text.Within(dir, p.CommonDir) // the user installed it, so it may lead anywhere
	if inGit || !text.Within(dir, p.Root) {
		return target
	}
	rel, isOwn := strings.CutPrefix(target, p.Root+"/")
	if isOwn && p.MayQuote(rel, rel, target) == nil {
		return target
	}
	return ""
}
