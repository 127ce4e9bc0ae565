package workspace

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"chock/internal/config"
	"chock/internal/sessionlog"
)

// Repository returns the name of the project's memory, trust and saved rules. The name follows a repository that
// is moved or cloned again, and is not that of another repository which had the same path.
func (p *Project) Repository(dirs config.Dirs) (config.Repository, error) {
	if p.repository != "" {
		return p.repository, nil
	}
	repo, err := p.identifier().findRepository(dirs)
	if err != nil {
		return "", err
	}
	// Format 1 of these files was kept by path, for each worktree.
	if byPath := config.Repository(config.ProjectKey(p.Root)); byPath != repo && p.AdminDir != p.CommonDir {
		if owner, _ := dirs.Identity(byPath); owner == nil {
			err = dirs.MoveAnswers(byPath, repo)
		}
	}
	p.repository = repo
	return repo, err
}

// identifier works out which known repository a project is.
type identifier struct {
	p *Project
}

func (p *Project) identifier() identifier { return identifier{p} }

func (idf identifier) findRepository(dirs config.Dirs) (config.Repository, error) {
	path := idf.p.AtMain().Root
	usual := config.Repository(config.ProjectKey(path))
	owner, err := dirs.Identity(usual)
	if err != nil || owner != nil && idf.hasFolderOf(*owner) {
		return usual, err
	}
	known, err := dirs.Repositories()
	if err != nil {
		return "", err
	}
	var again config.Repository
	for _, repo := range known {
		id, err := dirs.Identity(repo)
		switch {
		case err != nil || id == nil: // another project's damaged record is no reason to stop this one
		case idf.hasFolderOf(*id):
			return repo, nil
		case again == "" && (id.Path == path || !exists(id.Path)):
			isCopy, err := idf.isCopyOf(*id, path)
			if err != nil {
				return "", err
			}
			if isCopy {
				again = repo
			}
		}
	}
	if again != "" {
		return again, nil
	}
	free := usual
	for n := 2; owner != nil && err == nil; n++ {
		free = config.Repository(fmt.Sprintf("%s-%d", usual, n))
		owner, err = dirs.Identity(free)
	}
	return free, err
}

// hasFolderOf reports whether the project is the very folder that id describes. It may have been put in git since.
func (idf identifier) hasFolderOf(id config.Identity) bool {
	dir := idf.p.CommonDir
	if id.Plain {
		dir = idf.p.Root
	}
	return id.Folder != "" && dir != "" && id.Folder == birth(dir)
}

// isCopyOf reports whether the project is a new clone, or a restored copy, of the one that id describes.
func (idf identifier) isCopyOf(id config.Identity, path string) (bool, error) {
	switch {
	case id.Origin == "" && id.Commit == "": // such a project has nothing but its folder, or else its path
		return id.Folder == "" && id.Path == path, nil
	case idf.p.plain:
		return false, nil
	}
	origin, err := idf.originHash()
	if err != nil || origin != id.Origin {
		return false, err
	}
	if origin != "" {
		return true, nil
	}
	_, found, err := idf.p.Maybe("rev-parse", "--quiet", "--verify", id.Commit+"^{commit}")
	return found, err
}

func (idf identifier) originHash() (string, error) {
	address, _, err := idf.p.Maybe("config", "remote.origin.url")
	if address == "" {
		return "", err
	}
	address = strings.TrimSuffix(strings.TrimSuffix(address, "/"), ".git")
	return fmt.Sprintf("%x", sha256.Sum256([]byte(address))), nil
}

// FollowMove brings along the sessions of a project that was moved or renamed since its last run.
func (p *Project) FollowMove(dirs config.Dirs) error {
	repo, err := p.Repository(dirs)
	if err != nil {
		return err
	}
	root := p.AtMain().Root
	last, err := dirs.Identity(repo)
	if err != nil || last == nil || last.Path == root {
		return err
	}
	store := sessionlog.Store(dirs.Sessions())
	refs, err := store.List(config.ProjectKey(last.Path))
	if err != nil {
		return err
	}
	for _, ref := range refs {
		// The old path may have had another repository too. A damaged log is taken along.
		run, _ := sessionlog.Last[sessionlog.SessionConfig](ref)
		if run.Repository != "" && run.Repository != string(repo) {
			continue
		}
		if err := store.Move(ref, config.ProjectKey(root), root); err != nil {
			return fmt.Errorf("session %s cannot follow the project from %s: %w; "+
				"if it is running, run: chock stop %[1]s", ref.ID, last.Path, err)
		}
	}
	return nil
}

// Claim records that the name which Repository returns is this repository's. It is for a run that may store
// something under that name. A build cache that another repository left at this path is removed.
func (p *Project) Claim(dirs config.Dirs) error {
	repo, err := p.Repository(dirs)
	if err != nil {
		return err
	}
	now := config.Identity{Path: p.AtMain().Root, Plain: p.plain, Folder: birth(p.Root)}
	if !p.plain {
		now.Folder = birth(p.CommonDir)
	}
	last, err := dirs.Identity(repo)
	if err != nil {
		return err
	}
	if last != nil && last.Path == now.Path && last.Folder == now.Folder && (p.plain || last.Commit != "") {
		return nil
	}
	if err := p.FollowMove(dirs); err != nil {
		return err
	}
	if !p.plain {
		if now.Origin, err = p.identifier().originHash(); err != nil {
			return err
		}
		if now.Commit, _, err = p.Maybe("rev-parse", "--quiet", "--verify", "HEAD"); err != nil {
			return err
		}
	}
	firstHere := string(repo) == config.ProjectKey(now.Path)
	if !firstHere && (last == nil || last.Path != now.Path) {
		if err := RemoveAll(dirs.BuildCache(now.Path)); err != nil {
			return err
		}
	}
	return dirs.SaveIdentity(repo, now)
}
