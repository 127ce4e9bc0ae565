package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"chock/internal/base/fsutil"
)

// Repository names the memory, trust and saved rules of one repository, wherever it lies.
type Repository string

// Identity tells one repository from another that has, or had, the same path.
type Identity struct {
	// Path is the main checkout's.
	Path string `json:"path"`
	// Folder is the inode and birth time of the git folder, or of a project that is not in git. A move keeps both.
	// It is empty on a file system that records no birth.
	Folder string `json:"folder,omitempty"`
	Plain  bool   `json:"plain,omitempty"`
	// Origin is a hash of the remote's address, which may hold a token.
	Origin string `json:"origin,omitempty"`
	// Commit is one that the repository had.
	Commit string `json:"commit,omitempty"`
}

func (d Dirs) repositories() string { return filepath.Join(d.Data, "repositories") }

// Identity returns what is recorded of a repository, or nil if nothing is.
func (d Dirs) Identity(repo Repository) (*Identity, error) {
	path := filepath.Join(d.repositories(), string(repo)+".json")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var id Identity
	if err == nil {
		err = json.Unmarshal(data, &id)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w; repair or remove it", path, err)
	}
	return &id, nil
}

// Repositories lists those that have an Identity.
func (d Dirs) Repositories() ([]Repository, error) {
	entries, err := os.ReadDir(d.repositories())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var all []Repository
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			all = append(all, Repository(name))
		}
	}
	return all, err
}

// SaveIdentity records which repository a name belongs to.
func (d Dirs) SaveIdentity(repo Repository, id Identity) error {
	data, err := json.Marshal(id)
	if err != nil {
		return err
	}
	return fsutil.WritePrivate(filepath.Join(d.repositories(), string(repo)+".json"), string(data)+"\n")
}

// ForgetIdentity removes a repository's record.
func (d Dirs) ForgetIdentity(repo Repository) {
	for _, path := range []string{filepath.Join(d.repositories(), string(repo)+".json"), d.repositories(), d.Data} {
		_ = os.Remove(path) // the folders go only if they are empty, and a record that stays does no harm
	}
}
